package agent

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/provider"
)

// turn gets the model's next reply into the conversation, mending the
// conversation once for each fault that the provider finds with it.
func (t *task) turn(ctx context.Context) (*provider.Reply, error) {
	if t.lastModel != "" && t.lastModel != t.model.Model().Name() {
		if err := t.append(&event.Epoch{Reason: event.EpochModel, Keep: [2]int{0, len(t.talk.Messages)}}); err != nil {
			return nil, err
		}
	}
	if err := t.compactIfFull(ctx); err != nil {
		return nil, err
	}
	for unbound, blind, compacted := false, false, 0; ; {
		reply, err := t.ask(ctx, t.model, "", func() provider.Request {
			return provider.Request{
				System:   t.talk.System,
				Tools:    t.talk.Tools,
				Messages: t.talk.Messages,
				CacheKey: t.opts.CacheKey,
				Search:   t.searches(),
			}
		})
		switch {
		case err == nil:
			t.turns++
			return reply, t.append(&event.Reply{Message: reply.Message, Stop: reply.Stop})
		case errors.Is(err, provider.ErrBoundReasoning) && !unbound:
			unbound = true
			err = t.append(&event.Epoch{Reason: event.EpochUnbound, Keep: [2]int{0, len(t.talk.Messages)}})
		case errors.Is(err, provider.ErrImage) && !blind:
			blind = true
			err = t.append(&event.Epoch{Reason: event.EpochImages, Keep: [2]int{0, len(t.talk.Messages)}})
		case errors.Is(err, provider.ErrOverflow) && compacted < 2:
			compacted++
			err = t.compactAfterOverflow(ctx, err, compacted == 1)
		}
		if err != nil {
			return nil, err
		}
	}
}

// ask is the one way to a model. It records the request, and what each attempt
// cost. The request is built after that, which is when waiting prompts join.
func (t *task) ask(ctx context.Context, model provider.Client, purpose string, build func() provider.Request) (*provider.Reply, error) {
	select {
	case t.requests <- struct{}{}:
		defer func() { <-t.requests }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if err := t.append(&event.Request{Model: model.Model().Name(), Purpose: purpose}); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	request := build()
	request.Budget = t.account
	return model.Stream(ctx, request, func(e provider.Event) {
		var err error
		switch e.Kind {
		case provider.Charged:
			charge := &event.Charge{Usage: e.Usage}
			if e.Priced {
				charge.Cost = &e.Cost
			}
			err = t.append(charge)
		case provider.Retrying:
			err = t.notify(fmt.Sprintf("retrying in %v: %v", e.Wait.Round(100*time.Millisecond), e.Err))
		}
		if err != nil {
			cancel(err)
		}
		if t.opts.Observe != nil && purpose == "" {
			t.opts.Observe(t.name, e)
		}
	})
}
