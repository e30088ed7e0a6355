package exarch

import (
	"context"
	"time"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/checkpoint"
	"github.com/exarch-go/exarch/internal/session"
)

var (
	// ErrNoProject is for an undo outside any project.
	ErrNoProject = session.ErrNoProject
	// ErrTooFarBack is for a rewind past the session's start.
	ErrTooFarBack = session.ErrTooFarBack
)

// UndoOptions say which way an undo goes, and whether it is only a preview.
type UndoOptions struct {
	// Redo takes back the last undo, and not the last task.
	Redo bool
	// DryRun changes nothing, and only says what would change.
	DryRun bool
	// Force also takes back the changes that may be the user's (see [Outcome.Unclear]), and goes on though the user has
	// switched to another branch since the task.
	Force bool
}

// An Outcome is what an undo did, or would do.
type Outcome struct {
	// Task is the title of the task that was taken back.
	Task string
	// Files is what becomes of each file that the task changed, in order of path. It leaves out build output and
	// git's own files, unless they could not be put back. A directory that moves back is one entry.
	Files []RestoredFile
	// Unclear says that some files are left because there is no telling who changed them. Force takes
	// them back too.
	Unclear bool
	// Description says all of it in words for the user.
	Description string
}

// A RestoredFile is one file in an Outcome.
type RestoredFile struct {
	// Path has slashes. It starts from the project's root, unless it is outside the project.
	Path string
	// Merged says that someone else's later change to the file is kept.
	Merged bool
	// Left, if it is not empty, says why the file is left as it is.
	Left string
}

// A Checkpoint is a task that can be undone or redone.
type Checkpoint struct {
	Title   string
	Started time.Time
	Files   int // how many it changed
	Undone  bool
}

// Undo takes back what the project's last task did to files and to git, and tells the model.
// If only some files could be put back, it returns both an outcome and an error.
func (s *Session) Undo(ctx context.Context, o UndoOptions) (*Outcome, error) {
	var outcome *checkpoint.Outcome
	err := s.exclusively(ctx, func(ctx context.Context) (err error) {
		outcome, err = s.inner.Tasks.Undo(ctx, session.UndoOptions(o))
		return err
	})
	return s.setup.outcomeOf(outcome), err
}

// Rewind takes files, bindings and conversation back to before the session's last count tasks.
func (s *Session) Rewind(ctx context.Context, count int) error {
	return s.exclusively(ctx, func(ctx context.Context) error { return s.inner.Tasks.Rewind(ctx, count) })
}

// Diff returns the changes that are still in effect: those of the session's last task that changed
// anything or, with all, those of all its tasks.
func (s *Session) Diff(ctx context.Context, all bool) ([]event.Change, error) {
	changes, err := s.inner.Files.Diff(ctx, s.inner.Log.Events(), all)
	return changes, s.setup.redacted(err)
}

// Undo is Session.Undo with no session open. It needs no trust.
func (s *Setup) Undo(ctx context.Context, o UndoOptions) (*Outcome, error) {
	outcome, err := s.inner.Undo(ctx, session.UndoOptions(o))
	return s.outcomeOf(outcome), s.redacted(err)
}

// Checkpoints lists the project's tasks that can be undone or redone.
func (s *Setup) Checkpoints(ctx context.Context) ([]Checkpoint, error) {
	tasks, err := s.inner.Checkpoints(ctx)
	var checkpoints []Checkpoint
	for _, task := range tasks {
		checkpoints = append(checkpoints, Checkpoint{
			Title:   s.Redact(task.Title),
			Started: task.Started,
			Files:   task.Files,
			Undone:  task.Undone,
		})
	}
	return checkpoints, s.redacted(err)
}

// ForgetCheckpoints frees the room that undo takes for the project. None of its tasks can then be undone or redone.
func (s *Setup) ForgetCheckpoints(ctx context.Context) error {
	return s.redacted(s.inner.ForgetCheckpoints(ctx))
}

func (s *Setup) outcomeOf(inner *checkpoint.Outcome) *Outcome {
	if inner == nil {
		return nil
	}
	outcome := &Outcome{Task: s.Redact(inner.Task.Title), Description: s.Redact(inner.Describe())}
	outcome.Unclear = inner.HasUnclear()
	for _, step := range inner.Files() {
		file := RestoredFile{Path: string(step.Path), Merged: step.Merged, Left: s.Redact(step.Left)}
		outcome.Files = append(outcome.Files, file)
	}
	return outcome
}
