package session

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/budget"
	"github.com/exarch-go/exarch/internal/checkpoint"
	"github.com/exarch-go/exarch/internal/provider"
	"github.com/exarch-go/exarch/internal/provider/route"
	"github.com/exarch-go/exarch/internal/record"
)

// These are what a user can do to a session besides giving it tasks.
// SwitchModel, Compact and Undo may not overlap a task.

// A ModelError says that a session could not start for want of a model that works.
type ModelError struct{ error }

func (e ModelError) Unwrap() error { return e.error }

// Place is where the work is done.
func (s *Session) Place() Place { return s.place }

// Router knows the providers, and their models.
func (s *Session) Router() *route.Router { return s.router }

// Model is the root agent's.
func (s *Session) Model() provider.Model { return s.model.Model() }

// SwitchModel has another model take over the conversation.
func (s *Session) SwitchModel(ctx context.Context, name string) error {
	model, err := s.router.Switch(ctx, name)
	if err != nil {
		return err
	}
	s.model = model
	s.Agent.SetModel(model)
	s.report(&event.Notice{Text: "the model is now " + model.Model().Name()})
	return nil
}

// Compact summarises the conversation now.
func (s *Session) Compact(ctx context.Context) error {
	return s.Agent.Compact(ctx, s.governor.StartTask())
}

// Policy lays out the grant, and what enforces it.
func (s *Session) Policy() string { return s.authority.Show() }

// Expose lets the user's own programs reach a port in the sandbox until ctx ends, at the address that it returns.
func (s *Session) Expose(ctx context.Context, port int) (string, error) {
	address, err := s.authority.World.Expose(ctx, port)
	if err == nil {
		s.report(&event.Notice{Text: fmt.Sprintf("port %d is open to you at http://%s", port, address)})
	}
	return address, err
}

// Spend gives the last task's, the session's and the day's.
func (s *Session) Spend() ([]budget.Standing, error) { return s.governor.Standings() }

// SetLimit changes a limit until the session is closed.
func (s *Session) SetLimit(scope budget.Scope, dollars float64) {
	s.governor.SetLimit(scope, dollars)
	s.report(&event.Notice{Text: fmt.Sprintf("the %s limit is now %s", scope, budget.Dollars(dollars))})
}

var errNoCheckpoints = errors.New("this session takes no checkpoints, since it has no project or was started with --no-undo")

// Undo takes back the files of the project's last task, or with redo its last
// undo, and tells the model. With preview it only says what it would do.
func (s *Session) Undo(ctx context.Context, redo, preview bool) (*checkpoint.Outcome, error) {
	checkpoints := s.workspace.Checkpoints
	if checkpoints == nil {
		return nil, errNoCheckpoints
	}
	travel := checkpoints.Undo
	if redo {
		travel = checkpoints.Redo
	}
	outcome, err := travel(ctx, preview)
	if outcome != nil && !preview {
		s.report(&event.Notice{Text: s.redact(outcome.Describe())})
		s.Agent.Tell(fmt.Sprintf("The user has put files back. Look at them again before you rely on them.\n%.4000s", outcome.Describe()))
	}
	return outcome, err
}

// Diff gives what this session's tasks have changed and not had undone: all of them, or the last that changed anything.
func (s *Session) Diff(ctx context.Context, all bool) ([]event.Change, error) {
	if s.workspace.Checkpoints == nil {
		return nil, errNoCheckpoints
	}
	events, err := s.History()
	if err != nil {
		return nil, err
	}
	var ids []string
	for _, e := range events {
		if task, ok := e.Data.(*event.Task); ok && task.Checkpoint != "" {
			ids = append(ids, task.Checkpoint)
		}
	}
	changes, err := s.workspace.Diff(ctx, ids, all)
	for i := range changes {
		changes[i].Diff = s.redact(changes[i].Diff)
	}
	return changes, err
}

// Record reads the session back.
func (s *Session) Record() (*record.Record, error) {
	return record.Read(s.opts.Place.Sessions().Dir(s.ID))
}

// Kept reports whether the session outlives Leave. One that was only opened
// does not, or it would stand in the way of the last real one at --resume.
func (s *Session) Kept() bool { return s.opts.Resume || s.opts.Worktree || s.worked.Load() }

// Leave closes the session, and reports whether it is kept.
func (s *Session) Leave() (kept bool, err error) {
	kept = s.Kept()
	err = s.Close()
	if !kept && err == nil {
		err = os.RemoveAll(s.opts.Place.Sessions().Dir(s.ID))
	}
	return kept, err
}

// lastModel is the model that a record's root agent last ran with.
func lastModel(events []event.Event) string {
	for _, e := range slices.Backward(events) {
		if run, ok := e.Data.(*event.Run); ok {
			return run.Model
		} else if request, ok := e.Data.(*event.Request); ok && e.Agent == event.Root && request.Purpose == "" {
			return request.Model
		}
	}
	return ""
}
