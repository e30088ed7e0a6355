package exarch

import (
	"context"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/session"
)

// ErrNoVerify is for a verification in a project that has no verify commands.
var ErrNoVerify = session.ErrNoVerify

// VerifyOptions say what a verification compares the project with.
type VerifyOptions struct {
	// Revision is a git revision. If it is empty, it is HEAD, or nothing in a project that has no commit.
	Revision string
	// Watch, which may be nil, is called with each event, in order, on a goroutine of its own.
	Watch func(event.Event)
}

// Verify runs the verify commands of a trusted project, with no model, and judges its files as if a task had changed
// them from the revision. It returns the End that the task would have had, and leaves no record.
func (s *Setup) Verify(ctx context.Context, o VerifyOptions) (*event.End, error) {
	if !initWasCalled.Load() {
		return nil, errNoInit
	}
	end, err := s.inner.VerifyNow(ctx, o.Revision, orIgnore(o.Watch))
	return end, s.redacted(err)
}

// Verify is Setup.Verify with the session's commands and grant. The runs are in its record.
// It needs the agent to itself.
func (s *Session) Verify(ctx context.Context, revision string) (end *event.End, err error) {
	err = s.exclusively(ctx, func(ctx context.Context) (err error) {
		end, err = s.inner.VerifyNow(ctx, revision)
		return err
	})
	return end, err
}
