package exarch

import (
	"context"

	"github.com/exarch-go/exarch/event"
)

// This file starts background tasks that are like a session which is open already.

// Tasks returns the project's background tasks. Those that it starts have the session's options, with the model,
// the grant, the mode and the limit for a task that it has now. They start from the user's own tree.
func (s *Session) Tasks(ctx context.Context) (*Tasks, error) {
	options := s.setup.options
	options.Resume = ""
	options.Branch = false
	options.AcceptPlan = false
	options.Worktree = false
	options.WholeTasks = false
	if limit := s.taskLimit.Load(); limit != nil {
		options.MaxCost = limit
	}
	isResumed := s.Earlier() > 0
	if isResumed {
		// The flags of its earlier runs still hold, and only the record has them.
		options.Offline = lastRun(s.inner.Log.Events()).Offline
		options.Verify = s.inner.RequiredVerify()
	}

	setup, err := resolveLike(ctx, options, s.Model(), s.Planning())
	if err != nil {
		return nil, s.setup.redacted(err)
	}
	if isResumed {
		setup.inner.Before = s.inner.Authority.Terms()
	}
	return setup.Tasks(), nil
}

// Tasks is [Session.Tasks], with the options that the attached task was started with.
func (a *Attachment) Tasks(ctx context.Context) (*Tasks, error) {
	started, err := a.tasks.setupFor(ctx, a.folder)
	if err != nil {
		return nil, a.tasks.setup.redacted(err)
	}
	setup, err := resolveLike(ctx, started.options, a.Model(), a.Planning())
	if err != nil {
		return nil, a.tasks.setup.redacted(err)
	}
	setup.inner.Before = started.inner.Before
	return setup.Tasks(), nil
}

func resolveLike(ctx context.Context, options Options, model Model, isPlanning bool) (*Setup, error) {
	options.Provider = ""
	options.Model = model.Name()
	options.Plan = isPlanning
	return Resolve(ctx, options)
}

// lastRun is for the events of an open session, which has had a run.
func lastRun(events []event.Event) (run *event.Run) {
	for _, e := range events {
		if body, isRun := e.Data.(*event.Run); isRun {
			run = body
		}
	}
	return run
}
