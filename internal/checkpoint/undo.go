package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// An Outcome is what an undo does, or would do.
type Outcome struct {
	Task  Task
	Steps []Step // in order of path
	// Head is the commit now checked out, if that is not the one that the task began with.
	Head string
	// LeftOut are the files and trees whose content is not kept.
	LeftOut []Path

	redo, preview bool
}

// A Step is what becomes of one path: it goes from Before to After, unless Left says why it is left as it is.
type Step struct {
	Change
	Merged bool // someone else's change to the file is kept
	Left   string
	Failed bool // it was left through a fault, so another try may do better
}

// The errors of having nothing to do.
var (
	ErrNothingToUndo = errors.New("there is nothing to undo in this project")
	ErrNothingToRedo = errors.New("there is nothing to redo in this project")
)

// A Summary is a stored task.
type Summary struct {
	Task
	Files  int
	Undone bool
}

// HasTasks reports whether any task may have changed the project. It takes no checkpoint.
func (t *Tracker) HasTasks() bool {
	files, _ := os.ReadDir(filepath.Join(t.opts.Store, "tasks"))
	return len(files)+len(others(t.opts.Store, nil)) > 0
}

// Tasks lists the tasks that changed something, the newest first.
func (t *Tracker) Tasks(ctx context.Context) (list []Summary, err error) {
	if err := t.Wait(ctx, nil); err != nil {
		return nil, err
	}
	journals, err := t.journals()
	for _, j := range journals {
		if changes := slices.Concat(j.hidden, j.changes); matters(changes) {
			files := slices.DeleteFunc(net(changes), func(c Change) bool { return !c.IsFile() })
			list = append(list, Summary{j.Task, len(files), len(j.changes) == 0})
		}
	}
	return list, err
}

// ChangesOf sums the changes in effect of some tasks: all of them, or the newest that has any.
func (t *Tracker) ChangesOf(ctx context.Context, ids []string, all bool) ([]Change, error) {
	if err := t.Wait(ctx, nil); err != nil {
		return nil, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := t.blobs.load(); err != nil {
		return nil, err
	}
	journals, err := t.journals()
	var changes []Change
	for _, j := range journals {
		if slices.Contains(ids, j.ID) && matters(j.changes) && (all || changes == nil) {
			changes = slices.Concat(j.changes, changes)
		}
	}
	return net(changes), err
}

// Undo takes back the newest task that has changes in effect. With preview it only says what it would do.
func (t *Tracker) Undo(ctx context.Context, preview bool) (*Outcome, error) {
	return t.undo(ctx, "", preview)
}

// UndoTask takes back the task with an ID. Later changes to its files are kept, as the user's are.
func (t *Tracker) UndoTask(ctx context.Context, id string) (*Outcome, error) {
	return t.undo(ctx, id, false)
}

func (t *Tracker) undo(ctx context.Context, id string, preview bool) (*Outcome, error) {
	return t.travel(ctx, preview, func(journals []*journal) (*journal, []Change, error) {
		i := slices.IndexFunc(journals, func(j *journal) bool { return (id == "" || id == j.ID) && matters(j.changes) })
		if i < 0 {
			return nil, nil, ErrNothingToUndo
		}
		return journals[i], journals[i].changes, nil
	}, false)
}

// matters is false for a task that changed nothing in the end, or only had a tool fill a cache.
func matters(changes []Change) bool {
	return slices.ContainsFunc(net(changes), func(c Change) bool { return c.Before.Kind != "" || c.After.Kind != Dir || !c.After.LeftOut })
}

// Redo takes back the last undo.
func (t *Tracker) Redo(ctx context.Context, preview bool) (*Outcome, error) {
	return t.travel(ctx, preview, func(journals []*journal) (*journal, []Change, error) {
		journals = slices.DeleteFunc(journals, func(j *journal) bool { return j.undone.IsZero() && len(j.undoing) == 0 })
		if len(journals) == 0 {
			return nil, nil, ErrNothingToRedo
		}
		now := time.Now() // an undo that did not finish is the last
		last := slices.MaxFunc(journals, func(a, b *journal) int { return cmp.Or(a.undone, now).Compare(cmp.Or(b.undone, now)) })
		return last, last.undoing, nil
	}, true)
}

func (t *Tracker) travel(ctx context.Context, preview bool, choose func([]*journal) (*journal, []Change, error), redo bool) (out *Outcome, err error) {
	if err := t.Wait(ctx, nil); err != nil {
		return nil, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	err = t.exclusively(func() error {
		busy := func(other *live) bool { return other.isAlive() && other.replay(func(Change) {}) != nil }
		if t.working > 0 || slices.ContainsFunc(others(t.opts.Store, t.live), busy) {
			return errors.New("an agent is at work in this project; stop it, or wait until it has finished")
		}
		// The present contents are saved by the look, and so can be brought back.
		if err := cmp.Or(t.sweep(), t.blobs.load()); err != nil {
			return err
		}
		journals, err := t.journals()
		if err != nil {
			return err
		}
		j, changes, err := choose(journals)
		if err != nil {
			return err
		}
		out = t.plan(changes)
		out.Task = j.Task
		out.LeftOut = t.leftOutPaths()
		out.redo = redo
		out.preview = preview
		if head := t.opts.Head(); head != j.Head {
			out.Head = cmp.Or(head, "nothing")
		}
		if preview {
			return nil
		}
		return t.carryOut(out)
	})
	return out, err
}

func (t *Tracker) carryOut(out *Outcome) error {
	var undoing []Change
	for i := range out.Steps {
		if step := &out.Steps[i]; step.Left == "" {
			t.saveLeftOut(step)
			if step.Left == "" {
				undoing = append(undoing, step.Change)
			}
		}
	}
	err := t.blobs.sync()
	if err == nil && !out.redo {
		err = out.Task.note(t.opts.Store, entry{Undoing: undoing})
	}
	if err != nil {
		return t.failure(err)
	}
	t.apply(out)
	if slices.ContainsFunc(out.Steps, func(s Step) bool { return s.Failed }) {
		return errors.New("some files could not be put back; mend the cause and run the same command again")
	}
	done := entry{Redone: true}
	if !out.redo {
		done = entry{Undone: time.Now()}
	}
	return out.Task.note(t.opts.Store, done)
}
