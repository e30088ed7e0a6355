package exarch

import (
	"context"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/session"
)

// A Tool is the ral tool alone, for a model that the calling program runs itself. Its calls get the same
// grant, redaction, checkpoints and record as those of exarch's own agent.
type Tool struct {
	setup *Setup
	guest *session.Guest
}

// Tool opens the tool, which the caller must close. It needs no trust, since it asks no model
// and evaluates nothing of the project's.
func (s *Setup) Tool(ctx context.Context) (*Tool, error) {
	guest, err := s.inner.OpenGuest(ctx)
	if err != nil {
		return nil, s.redacted(err)
	}
	return &Tool{setup: s, guest: guest}, nil
}

// Describe returns the name, description and schema to offer the model.
func (t *Tool) Describe() event.Tool { return t.guest.Tool() }

// Call runs the tool on its arguments, given as JSON. Calls run one at a time, and Setup.Undo takes each back.
func (t *Tool) Call(ctx context.Context, arguments string) (*event.Result, error) {
	result, err := t.guest.Call(ctx, arguments)
	return result, t.setup.redacted(err)
}

// Watch is Session.Watch for the tool's record.
func (t *Tool) Watch(after int, show func(event.Event)) *Watcher {
	return watch(t.guest.Log.Follow(after), show)
}

// Close ends every program that the calls started.
func (t *Tool) Close() error { return t.setup.redacted(t.guest.Close()) }
