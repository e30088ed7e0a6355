package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/exarch-go/exarch/internal/gitundo"
)

var (
	// ErrNothingToUndo says that no task has changes in effect.
	ErrNothingToUndo = errors.New("there is nothing to undo in this project")
	// ErrNothingToRedo says that no task has been undone.
	ErrNothingToRedo = errors.New("there is nothing to redo in this project")
	// ErrIncomplete says that some of the changes are still there. It comes with an Outcome, which names them.
	ErrIncomplete = errors.New("not everything could be put back")
)

// A Request says what to take back. The zero value is for the newest task that has changes in effect.
type Request struct {
	// TaskID names the task. Later changes to its files are kept, as the user's are.
	TaskID string
	// Own passes over the tasks of other sessions that are running, and puts this tracker's first.
	Own bool
	// Redo takes back the last undo, and not a task.
	Redo bool
	// Force also takes back the changes whose author is unclear, and goes on though another branch is checked out.
	Force bool
	// Preview changes nothing.
	Preview bool
}

// Undo takes back what a request names. If an earlier undo or redo was interrupted, it finishes that instead.
func (t *Tracker) Undo(ctx context.Context, request Request) (*Outcome, error) {
	if err := t.lockWhenOpen(ctx); err != nil {
		return nil, err
	}
	defer t.mu.Unlock()
	ctx = context.WithoutCancel(ctx)
	if err := recoverKilled(t.opts, t.store, t.live); err != nil {
		return nil, t.store.explain(err)
	}
	lease, err := t.store.lock()
	if err != nil {
		return nil, err
	}
	defer lease.Release()

	t.cut()
	defer t.afterUndo()
	if err := errors.Join(t.flush(), t.store.blobs.load()); err != nil {
		return nil, t.store.explain(err)
	}
	out, err := t.finishInterrupted(ctx, request)
	if out != nil || err != nil {
		return out, err
	}
	j, err := t.choose(ctx, request)
	if err != nil {
		return nil, err
	}
	return t.newUndoing(j, request).run(ctx)
}

// afterUndo keeps what an undo has done from being taken for the work of a program that is still running.
func (t *Tracker) afterUndo() {
	t.recorder.doors.shut()
	t.unseen.skip()
	t.store.fillReserve()
}

// finishInterrupted returns nil if there is still a request to see to.
func (t *Tracker) finishInterrupted(ctx context.Context, request Request) (*Outcome, error) {
	taskID, _ := os.ReadFile(t.store.path("undoing"))
	if len(taskID) == 0 {
		return nil, nil
	}
	j, err := t.store.readJournal(string(taskID))
	if err != nil {
		os.Remove(t.store.path("undoing"))
		return nil, nil
	}
	wasRedo := j.undoneAt.IsZero()
	if j.plan != nil {
		wasRedo = j.plan.Redo
	}
	out, err := t.newUndoing(j, Request{Redo: wasRedo, Preview: request.Preview}).resume(ctx)
	isSameRequest := wasRedo == request.Redo && (request.TaskID == "" || request.TaskID == j.ID)
	if isSameRequest || request.Preview || (err != nil && !errors.Is(err, ErrIncomplete)) {
		return out, err
	}
	return nil, nil
}

// choose returns the journal of the task that a request is about.
func (t *Tracker) choose(ctx context.Context, request Request) (chosen *journal, err error) {
	others := t.live.others(t.store.dir)
	tasks := t.store.tasks()
	if request.Own {
		tasks = t.preferOwn(tasks, others)
	}
	if request.Redo {
		chosen, err = t.store.lastUndone(tasks)
	} else {
		chosen, err = t.store.firstInEffect(ctx, tasks, request)
	}
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(others, func(other liveState) bool { return other.isAtWorkOn(chosen.ID) }) {
		return nil, errAtWork(chosen.Task)
	}
	return chosen, chosen.checkBranch(request)
}

func errAtWork(task Task) error {
	return fmt.Errorf("an agent is at work on the task %q in another session; stop it, or wait until it has finished",
		task.Title)
}

// checkBranch keeps a task's changes from being taken out of files that are another branch's.
func (j *journal) checkBranch(request Request) error {
	left := j.checkout
	if request.Force || left.Branch == "" || !gitundo.HasLeft(left.GitDir.native(), string(left.Branch)) {
		return nil
	}
	return fmt.Errorf("the task %q left the branch %s checked out, and these files are another commit's; "+
		"switch back to it, or use 'exarch undo --force' to change them all the same", j.Title, left.Branch)
}

func (t *Tracker) preferOwn(tasks []Task, others []liveState) []Task {
	own, rest := take(tasks, len(tasks), func(task Task) bool { return slices.Contains(t.ownTasks, task.ID) })
	rest = slices.DeleteFunc(rest, func(task Task) bool {
		return slices.ContainsFunc(others, func(other liveState) bool { return other.hasBegun(task.ID) })
	})
	return append(own, rest...)
}

func (s *store) firstInEffect(ctx context.Context, tasks []Task, request Request) (*journal, error) {
	for _, task := range tasks {
		if request.TaskID != "" && request.TaskID != task.ID {
			continue
		}
		j, err := s.readJournal(task.ID)
		if err != nil {
			return nil, err
		}
		// An undo has named the unclear changes once, and that is enough.
		if s.isInEffect(ctx, j, request.Force || !j.wasUndone) || (request.TaskID != "" && j.hasChangedChildren()) {
			return j, nil
		}
	}
	return nil, ErrNothingToUndo
}

func (s *store) lastUndone(tasks []Task) (last *journal, err error) {
	var lastAt time.Time
	for _, task := range tasks {
		info, err := os.Stat(s.journalPath(task.ID))
		if err != nil || info.ModTime().Add(time.Minute).Before(lastAt) {
			continue
		}
		j, err := s.readJournal(task.ID)
		if err != nil {
			return nil, err
		}
		if j.undoneAt.After(lastAt) {
			last = j
			lastAt = j.undoneAt
		}
	}
	if last == nil {
		return nil, ErrNothingToRedo
	}
	return last, nil
}
