package exarch

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/session"
)

var (
	// ErrBusy is for a call that needs the agent to itself, while another has it.
	ErrBusy = errors.New("the session is working; wait for it, or cancel")
	// ErrClosed is for a call after Close.
	ErrClosed = errors.New("the session is closed")
	// ErrFinished is for an empty Message to an unattended session that has nothing left to do.
	ErrFinished = session.ErrFinished
	// ErrNoPlan is for accepting a plan outside plan mode.
	ErrNoPlan = session.ErrNoPlan
)

// A ModelError is what Open returns for want of a model that works.
type ModelError = session.ModelError

// A Session is one conversation with the agent in a project, and its record.
//
// It is safe for concurrent use. Run, AcceptPlan, SetPlanning, Undo, Rewind, Compact, Clear, Verify, Review and
// SwitchModel each need the agent to themselves, and return ErrBusy while another of them runs.
type Session struct {
	setup *Setup
	inner *session.Session

	// lifetime ends when Close is called.
	lifetime context.Context
	end      context.CancelFunc
	busy     sync.Mutex
	// taskLimit is the limit that SetLimit has given each task, or is nil.
	taskLimit atomic.Pointer[float64]
}

// Open starts or resumes a session. The caller must close it. Until the project is trusted,
// Open evaluates nothing from it and opens no connection, and the error is an *UntrustedError.
func (s *Setup) Open(ctx context.Context) (*Session, error) {
	if !initWasCalled.Load() {
		return nil, errNoInit
	}
	inner, err := s.inner.Open(ctx)
	if err != nil {
		return nil, s.redacted(err)
	}
	lifetime, end := context.WithCancel(context.Background())
	return &Session{setup: s, inner: inner, lifetime: lifetime, end: end}, nil
}

// ID names the session, for Options.Resume and for `exarch audit`.
func (s *Session) ID() string { return s.inner.ID }

// Rename gives the session a name, which Options.Resume and Setup.FindSession take in place of its id.
// Spaces become hyphens. If several of a project's sessions have one name, it means the one last written.
func (s *Session) Rename(name string) error { return s.setup.redacted(s.inner.Rename(name)) }

// Place says where the session works. That is not the setup's place if it is in a worktree.
func (s *Session) Place() Place { return placeOf(s.inner.Place) }

// exclusively gives work the agent to itself, with a context that also ends at Close.
func (s *Session) exclusively(ctx context.Context, work func(context.Context) error) error {
	if !s.busy.TryLock() {
		return ErrBusy
	}
	defer s.busy.Unlock()
	if s.lifetime.Err() != nil {
		return ErrClosed
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stop := context.AfterFunc(s.lifetime, cancel)
	defer stop()
	return s.setup.redacted(work(ctx))
}

// Run works on one task until the model is done and its work is verified, or something stops it.
// An empty message goes on with the last task. Ending ctx interrupts it.
//
// How the task ended is in the End, whose Stop is event.StopDone only if all went well.
// The error is for a task that could not start, or a record that could not be written.
func (s *Session) Run(ctx context.Context, m Message) (end *event.End, err error) {
	err = s.exclusively(ctx, func(ctx context.Context) (err error) {
		end, err = s.inner.Tasks.Run(ctx, m)
		return err
	})
	return end, err
}

// Steer adds to the task that is running. The model reads the message at its next step.
// If no task is running, the message waits for the next Run.
func (s *Session) Steer(ctx context.Context, m Message) error {
	if s.lifetime.Err() != nil {
		return ErrClosed
	}
	return s.setup.redacted(s.inner.Tasks.Steer(ctx, m))
}

// Unfinished reports whether the last task was cut short, so that Run with an empty message would go on with it.
func (s *Session) Unfinished() bool { return s.inner.Tasks.Agent().Unfinished() }

// A Wake is a reason for an idle session to run again.
type Wake int

// The reasons that AwaitWork gives.
const (
	// WorkerEnded says that a background worker has ended since the model last looked.
	WorkerEnded Wake = iota + 1
	// MessageWaits says that a message from Steer came too late for its task.
	MessageWaits
)

// AwaitWork waits until a session whose last task ended well has more to do. The caller should then
// call Run with an empty message. A session with no Asker has no need of this: its tasks wait for their workers.
func (s *Session) AwaitWork(ctx context.Context) (Wake, error) {
	root := s.inner.Tasks.Agent()
	if err := root.AwaitWork(ctx); err != nil {
		return 0, err
	}
	if root.HasUnsentWork() {
		return MessageWaits, nil
	}
	return WorkerEnded, nil
}

// Planning reports whether the session is in plan mode. Each task then ends with a plan, and End.Plan says so.
func (s *Session) Planning() bool { return s.inner.Tasks.Agent().Planning() }

// SetPlanning enters plan mode, or leaves it with no plan accepted. A change cancels the background workers.
func (s *Session) SetPlanning(ctx context.Context, on bool) error {
	return s.exclusively(ctx, func(context.Context) error {
		if on {
			return s.inner.Tasks.Agent().EnterPlanMode()
		}
		return s.inner.Tasks.Agent().DropPlan()
	})
}

// AcceptPlan leaves plan mode, and has the agent carry out its plan as Run would.
func (s *Session) AcceptPlan(ctx context.Context) (end *event.End, err error) {
	err = s.exclusively(ctx, func(ctx context.Context) (err error) {
		if err := s.inner.Tasks.AcceptPlan(); err != nil {
			return err
		}
		end, err = s.inner.Tasks.Run(ctx, session.Message{})
		return err
	})
	return end, err
}

// Compact summarises the conversation now, to make room in the model's window.
func (s *Session) Compact(ctx context.Context) error {
	return s.exclusively(ctx, s.inner.Tasks.Compact)
}

// Clear has the model forget the conversation. Its shell stays as it is.
func (s *Session) Clear(ctx context.Context) error {
	return s.exclusively(ctx, func(context.Context) error { return s.inner.Tasks.Agent().Clear() })
}

// Close interrupts any task, ends every program that the session started, and finishes the record.
// Events can still be read afterwards. A second call does nothing.
func (s *Session) Close() error { return s.shutDown(s.inner.Close) }

// Kept reports whether Leave would keep the session: it has had a task, or was resumed, or has a worktree.
func (s *Session) Kept() bool { return s.inner.Kept() }

// Leave is Close for a front end that opens a session before it has a task. It removes the record of one
// that is not Kept, which would otherwise be taken for the newest when the user resumes.
func (s *Session) Leave() error { return s.shutDown(s.inner.Leave) }

func (s *Session) shutDown(closer func() error) error {
	s.end()
	s.busy.Lock()
	defer s.busy.Unlock()
	return s.setup.redacted(closer())
}
