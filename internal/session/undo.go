package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/checkpoint"
)

var (
	// ErrNoProject is for an undo outside any project.
	ErrNoProject = errors.New("there is no project here; change to the one whose task you want to undo")
	// ErrTooFarBack is for a rewind past the session's start.
	ErrTooFarBack = errors.New("the session does not go back that far")
)

// UndoOptions say which way to go. exarch.UndoOptions explains the fields.
type UndoOptions struct {
	Redo   bool
	DryRun bool
	Force  bool
}

func (o UndoOptions) request() checkpoint.Request {
	return checkpoint.Request{Redo: o.Redo, Preview: o.DryRun, Force: o.Force}
}

// Undo takes back the files of the project's last task, with no session.
func (s *Setup) Undo(ctx context.Context, options UndoOptions) (outcome *checkpoint.Outcome, err error) {
	if err := s.FinishLanding(ctx); err != nil {
		return nil, err
	}
	err = s.withCheckpoints(func(checkpoints *checkpoint.Tracker) (err error) {
		outcome, err = checkpoints.Undo(ctx, options.request())
		return errors.Join(err, noteUndo(ctx, s.Place, checkpoints, outcome))
	})
	return outcome, err
}

// Checkpoints lists the project's tasks that can be undone or redone.
func (s *Setup) Checkpoints(ctx context.Context) (tasks []checkpoint.Summary, err error) {
	err = s.withCheckpoints(func(checkpoints *checkpoint.Tracker) (err error) {
		tasks, err = checkpoints.Tasks(ctx)
		return err
	})
	return tasks, err
}

// ForgetCheckpoints drops all of them.
func (s *Setup) ForgetCheckpoints(ctx context.Context) error {
	return s.withCheckpoints(func(checkpoints *checkpoint.Tracker) error { return checkpoints.Forget(ctx) })
}

// withCheckpoints opens the project's checkpoints with the user's own authority.
func (s *Setup) withCheckpoints(use func(*checkpoint.Tracker) error) error {
	if s.Place.Project == "" {
		return ErrNoProject
	}
	return s.withOwnCheckpoints(func(checkpoints *checkpoint.Tracker) error {
		if !checkpoints.HasTasks() {
			return errors.New("no task has changed this project, so there is nothing to undo or redo")
		}
		return use(checkpoints)
	})
}

// Undo takes back the files of the project's last task, and tells the model.
func (t *Tasks) Undo(ctx context.Context, options UndoOptions) (*checkpoint.Outcome, error) {
	request := options.request()
	request.Own = true
	outcome, err := t.session.Files.undo(ctx, request)
	if outcome != nil && !options.DryRun {
		description := outcome.Describe()
		t.session.reporter().notef("%s", description)
		t.Agent().Tell(fmt.Sprintf("The user has put files back. Look at them again before you rely on them.\n%.4000s",
			description))
	}
	return outcome, err
}

// undo has what it writes taken for the user's own change, though a program may be running.
func (f *Files) undo(ctx context.Context, request checkpoint.Request) (outcome *checkpoint.Outcome, err error) {
	if f.workspace.Checkpoints == nil {
		return nil, errNoCheckpoints
	}
	err = f.world.Watch.Accept(f.place.Project, func() (err error) {
		outcome, err = f.workspace.Checkpoints.Undo(ctx, request)
		return err
	})
	return outcome, errors.Join(err, noteUndo(ctx, f.place, f.workspace.Checkpoints, outcome))
}

// discardTrees clears away children's trees, but lets undo keep those that a rewind would bring back.
func (s *Session) discardTrees(trees []string) {
	if checkpoints := s.Files.workspace.Checkpoints; checkpoints != nil {
		trees = slices.DeleteFunc(trees, checkpoints.SetAside)
	}
	s.Authority.Discard(trees)
}

// A pastTask is one of the root agent's tasks, as Rewind needs to know it.
type pastTask struct {
	seq          int
	checkpoint   string
	changedFiles bool
}

func pastTasks(events []event.Event) (tasks []pastTask) {
	for _, e := range event.InEffect(events) {
		switch body := e.Data.(type) {
		case *event.Task:
			if e.Agent == event.Root {
				tasks = append(tasks, pastTask{seq: e.Seq, checkpoint: body.Checkpoint})
			}
		case *event.Change:
			if len(tasks) > 0 {
				tasks[len(tasks)-1].changedFiles = true
			}
		}
	}
	return tasks
}

// Rewind takes files, bindings and conversation back to before the last count tasks.
func (t *Tasks) Rewind(ctx context.Context, count int) error {
	s := t.session
	s.announcing.Wait()
	tasks := pastTasks(s.Log.Events())
	if count < 1 || count > len(tasks) {
		return fmt.Errorf("%w: the number of its tasks is %d", ErrTooFarBack, len(tasks))
	}
	notice := &event.Notice{Text: fmt.Sprintf("taking back %d of the session's tasks", count)}
	if _, err := s.Log.Append(event.Root, notice); err != nil {
		return err
	}

	t.Agent().Close()
	rewindErr := t.takeBack(ctx, tasks[len(tasks)-count:])
	// The old agent is closed, so a new one is needed whether or not that worked.
	t.newAgent(ctx, s.Log.Events())
	resumeErr := t.resumeAgent(ctx, "")
	return cmp.Or(rewindErr, resumeErr)
}

// takeBack does the files first, so that if it is cut short, doing it again finishes it.
func (t *Tasks) takeBack(ctx context.Context, tasks []pastTask) error {
	for _, task := range slices.Backward(tasks) {
		if err := t.session.Files.undoTask(ctx, task); err != nil {
			return err
		}
	}
	_, err := t.session.Log.Append(event.Root, &event.Rewind{To: tasks[0].seq})
	return err
}

// undoTask puts back the files of one task, and tells the user of each that it could not.
func (f *Files) undoTask(ctx context.Context, task pastTask) error {
	var outcome *checkpoint.Outcome
	err := checkpoint.ErrNothingToUndo
	if task.checkpoint != "" && f.workspace.Checkpoints != nil {
		outcome, err = f.undo(ctx, checkpoint.Request{TaskID: task.checkpoint})
	}
	if errors.Is(err, checkpoint.ErrNothingToUndo) {
		if task.changedFiles {
			f.report.warnf("a task's files were left as they are: it was undone already, or has no checkpoint")
		}
		return nil
	}
	if outcome == nil {
		return err
	}

	for _, step := range outcome.Files() {
		path := filepath.FromSlash(string(step.Path))
		if step.Left != "" {
			f.report.warnf("%s was left as it is: %s", path, step.Left)
		} else {
			f.report.notef("put back %s", path)
		}
	}
	for _, step := range outcome.Git {
		if step.Left != "" {
			f.report.warnf("git: cannot %s: %s", outcome.DescribeGit(step), step.Left)
		} else {
			f.report.notef("git: %s", outcome.DescribeGit(step))
		}
	}
	// What someone else has changed since is theirs to keep, and no reason to stop.
	if !outcome.HasFailed() {
		return nil
	}
	return err
}
