package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/exarch-go/exarch/internal/state"
)

// An Outcome is what an undo does, or would do.
type Outcome struct {
	Task  Task
	Steps []Step // in order of path
	// Head is the commit now checked out, if that is not the one that the task began with.
	Head string
	// LeftOut are the files and trees whose content is not kept.
	LeftOut []Path

	request undoRequest
}

// A Step is what becomes of one path: it goes from Before to After, unless Left says why it is left as it is.
type Step struct {
	Change
	Merged bool // someone else's change to the file is kept
	Left   string
	Failed bool // it was left through a fault, so another try may do better
}

var (
	// ErrNothingToUndo says that no task has changes in effect.
	ErrNothingToUndo = errors.New("there is nothing to undo in this project")
	// ErrNothingToRedo says that no task has been undone.
	ErrNothingToRedo = errors.New("there is nothing to redo in this project")
)

// An undoRequest says what to take back.
type undoRequest struct {
	taskID  string // "" for the newest task
	redo    bool   // take back the last undo, and not a task
	preview bool   // change nothing
}

// Undo takes back the newest task that has changes in effect. With preview it only says what it would do.
func (t *Tracker) Undo(ctx context.Context, preview bool) (*Outcome, error) {
	return t.takeBack(ctx, undoRequest{preview: preview})
}

// UndoTask takes back the task with an ID. Later changes to its files are kept, as the user's are.
func (t *Tracker) UndoTask(ctx context.Context, id string) (*Outcome, error) {
	return t.takeBack(ctx, undoRequest{taskID: id})
}

// Redo takes back the last undo.
func (t *Tracker) Redo(ctx context.Context, preview bool) (*Outcome, error) {
	return t.takeBack(ctx, undoRequest{redo: true, preview: preview})
}

func (t *Tracker) takeBack(ctx context.Context, request undoRequest) (*Outcome, error) {
	if err := t.Wait(ctx, nil); err != nil {
		return nil, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	lease, err := t.store.lock()
	if err != nil {
		return nil, err
	}
	defer lease.Release()
	if t.activity.working > 0 || slices.ContainsFunc(t.live.otherLocks(t.store.dir), hasAgentAtWork) {
		return nil, errors.New("an agent is at work in this project; stop it, or wait until it has finished")
	}

	// The look saves the present contents, so that they can be brought back.
	if err := t.lookEverywhere(); err != nil {
		return nil, err
	}
	if err := t.store.blobs.load(); err != nil {
		return nil, err
	}
	journals, err := t.store.readJournals()
	if err != nil {
		return nil, err
	}
	task, changes, err := request.choose(journals)
	if err != nil {
		return nil, err
	}

	out := &Outcome{
		Task:    task,
		Steps:   planUndo(changes, t.scanner.tree, t.store.blobs),
		LeftOut: t.scanner.tree.leftOutPaths(),
		request: request,
	}
	if head := t.opts.Head(); head != task.Head {
		out.Head = cmp.Or(head, "nothing")
	}
	if request.preview {
		return out, nil
	}
	return out, out.carryOut(t.opts.Root, t.store)
}

// hasAgentAtWork reports whether the process with a lock file in live/ is alive and has an agent at work.
func hasAgentAtWork(lock string) bool {
	if !state.Held(lock) {
		return false
	}
	_, task := liveFilesOf(lock).readLog()
	return task != nil
}

// choose returns the task that a request is about, and the changes to take back.
func (r undoRequest) choose(newestFirst []*journal) (Task, []Change, error) {
	if r.redo {
		return lastUndo(newestFirst)
	}
	for _, j := range newestFirst {
		wanted := r.taskID == "" || r.taskID == j.ID
		if wanted && worthUndoing(j.inEffect) {
			return j.Task, j.inEffect, nil
		}
	}
	return Task{}, nil, ErrNothingToUndo
}

// lastUndo returns the task that was undone last, and what that undo did. An undo that did not finish is the last.
func lastUndo(journals []*journal) (Task, []Change, error) {
	var last *journal
	for _, j := range journals {
		finished := !j.undoneAt.IsZero()
		if !finished && len(j.undoSteps) > 0 {
			return j.Task, j.undoSteps, nil
		}
		if finished && (last == nil || j.undoneAt.After(last.undoneAt)) {
			last = j
		}
	}
	if last == nil {
		return Task{}, nil, ErrNothingToRedo
	}
	return last.Task, last.undoSteps, nil
}

// carryOut changes the files. What they hold, and the intent to change them, reach the disk first.
func (out *Outcome) carryOut(root string, s *store) error {
	var intended []Change
	for i := range out.Steps {
		step := &out.Steps[i]
		saveLeftOut(step, root, s.blobs)
		if step.Left == "" {
			intended = append(intended, step.Change)
		}
	}
	if err := s.blobs.sync(); err != nil {
		return s.explain(err)
	}
	if !out.request.redo {
		if err := s.addToJournal(&out.Task, entry{Undoing: intended}); err != nil {
			return s.explain(err)
		}
	}

	restore(out.Steps, root, s.blobs)
	if slices.ContainsFunc(out.Steps, func(step Step) bool { return step.Failed }) {
		return errors.New("some files could not be put back; mend the cause and run the same command again")
	}
	if out.request.redo {
		return s.addToJournal(&out.Task, entry{Redone: true})
	}
	return s.addToJournal(&out.Task, entry{Undone: time.Now()})
}
