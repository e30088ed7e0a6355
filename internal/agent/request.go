package agent

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/budget"
	"github.com/exarch-go/exarch/internal/provider"
	"github.com/exarch-go/exarch/internal/record"
)

// A modelAsker makes an agent's requests, and charges them to one account.
type modelAsker struct {
	agent   *Agent
	account *budget.Account
	// byUser says that the user has asked for a summary, and no task needs one.
	byUser bool
}

// repairs counts how a conversation has been edited to get one reply.
type repairs struct {
	unbound     bool
	imagesGone  bool
	compactions int
}

// nextReply gets the model's next reply into the conversation. If the provider
// finds fault with the conversation, that is mended and the request made again.
func (m *modelAsker) nextReply(ctx context.Context) (*provider.Reply, error) {
	a := m.agent
	if last := a.journal.now().lastModel; last != "" && last != a.model.Model().Name() {
		if err := m.keepAll(event.EpochModel); err != nil {
			return nil, err
		}
	}
	if err := m.compactIfFull(ctx); err != nil {
		return nil, err
	}

	var made repairs
	for {
		reply, err := m.ask(ctx, a.model, "", m.turnRequest)
		if err == nil {
			return reply, a.journal.Record(&event.Reply{Message: reply.Message, Stop: reply.Stop})
		}
		if err := m.repair(ctx, err, &made); err != nil {
			return nil, err
		}
	}
}

func (m *modelAsker) turnRequest() provider.Request {
	talk := m.agent.journal.now().talk
	return provider.Request{
		System:   talk.System,
		Tools:    talk.Tools,
		Messages: talk.Messages,
		CacheKey: m.agent.team.opts.CacheKey,
		Search:   maySearch(m.agent),
	}
}

// repair edits the conversation so that the provider may accept it. It returns the refusal if nothing is left to try.
func (m *modelAsker) repair(ctx context.Context, refusal error, made *repairs) error {
	switch {
	case errors.Is(refusal, provider.ErrBoundReasoning) && !made.unbound:
		made.unbound = true
		return m.keepAll(event.EpochUnbound)
	case errors.Is(refusal, provider.ErrImage) && !made.imagesGone:
		made.imagesGone = true
		return m.keepAll(event.EpochImages)
	case errors.Is(refusal, provider.ErrOverflow) && made.compactions < 2:
		made.compactions++
		return m.compactAfterOverflow(ctx, refusal, made.compactions == 1)
	}
	return refusal
}

// keepAll begins an epoch with the same messages, less whatever ties them to one model.
func (m *modelAsker) keepAll(reason string) error {
	count := len(m.agent.journal.now().talk.Messages)
	return m.agent.beginEpoch(&event.Epoch{Reason: reason, Keep: [2]int{0, count}})
}

// ask is the one way to a model. It records the request, and what each attempt cost. The request is
// built after it is recorded, since that is when waiting prompts join the conversation.
func (m *modelAsker) ask(
	ctx context.Context, model provider.Client, purpose string, build func() provider.Request,
) (*provider.Reply, error) {
	team := m.agent.team
	select {
	case team.requests <- struct{}{}:
		defer func() { <-team.requests }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}

	watcher := replyWatcher{journal: m.agent.journal}
	if purpose == "" {
		watcher.draft = team.log.Draft(m.agent.name)
		m.agent.journal.setWorkerEnded(false)
	}
	if err := m.agent.journal.Record(&event.Request{Model: model.Model().Name(), Purpose: purpose}); err != nil {
		return nil, err
	}
	team.opts.AfterRequest()
	request := build()
	request.Budget = m.account

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	reply, err := model.Stream(ctx, request, func(e provider.Event) {
		team.opts.BeforeReply()
		if err := watcher.observe(e); err != nil {
			cancel(err)
		}
	})
	if err == nil && watcher.draft != nil {
		watcher.draft.Flush()
	}
	return reply, err
}

// A replyWatcher turns the progress of one request into events.
type replyWatcher struct {
	journal *journal
	draft   *record.Draft // nil unless the request is a turn of the conversation
}

func (w replyWatcher) observe(e provider.Event) error {
	switch e.Kind {
	case provider.Wrote, provider.Thought:
		if w.draft != nil {
			w.draft.Add(e.Text, e.Kind == provider.Thought)
		}
	case provider.WroteCall:
		if w.draft != nil {
			w.draft.AddToCall(len(e.Text))
		}
	case provider.Charged:
		charge := &event.Charge{Usage: e.Usage}
		if e.Priced {
			charge.Cost = &e.Cost
		}
		return w.journal.Record(charge)
	case provider.Retrying:
		err := w.journal.notify(fmt.Sprintf("retrying in %v: %v", e.Wait.Round(100*time.Millisecond), e.Err))
		if w.draft != nil {
			w.draft.Restart()
		}
		return err
	}
	return nil
}
