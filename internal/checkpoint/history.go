package checkpoint

import (
	"context"
	"slices"
)

// A Summary is a stored task.
type Summary struct {
	Task
	Files  int
	Undone bool
}

// HasTasks reports whether any task may have changed the project. It does not open the store.
func (t *Tracker) HasTasks() bool {
	// A process that was killed may have left changes that are in no journal yet.
	return len(t.store.journalFiles()) > 0 || len(liveLocks(t.store.dir)) > 0
}

// Tasks lists the tasks that changed something, the newest first.
func (t *Tracker) Tasks(ctx context.Context) (list []Summary, err error) {
	if err := t.Wait(ctx); err != nil {
		return nil, err
	}
	for _, task := range t.store.tasks() {
		j, err := t.store.readJournal(task.ID)
		if err != nil {
			return nil, err
		}
		inEffect := t.store.isInEffect(ctx, j, !j.wasUndone)
		if !inEffect && j.undoneAt.IsZero() {
			continue
		}
		changes := slices.DeleteFunc(slices.Concat(j.undone.changes, j.inEffect.changes), func(c Change) bool {
			return c.Class != Source
		})
		files := slices.DeleteFunc(netChanges(changes), func(c Change) bool { return !c.IsFile() })
		list = append(list, Summary{Task: j.Task, Files: len(files), Undone: !inEffect})
	}
	return list, nil
}

// ChangesOf sums the changes in effect to source files by some tasks: all of them, or the newest that has any.
func (t *Tracker) ChangesOf(ctx context.Context, ids []string, all bool) (sum []Change, err error) {
	if err := t.lockWhenOpen(ctx); err != nil {
		return nil, err
	}
	defer t.mu.Unlock()
	t.catchUp()
	if err := t.store.blobs.load(); err != nil { // another process may have added the contents
		return nil, err
	}
	var changes []Change
	for _, task := range t.store.tasks() {
		if !slices.Contains(ids, task.ID) {
			continue
		}
		j, err := t.store.readJournal(task.ID)
		if err != nil {
			return nil, err
		}
		changes = slices.Concat(reportedChanges(j.inEffect.changes, j.root), changes)
		if !all && len(netChanges(changes)) > 0 {
			break
		}
	}
	for _, change := range netChanges(changes) {
		if change.Path.isWithin(t.store.root) {
			sum = append(sum, change.relative(t.store.root))
		}
	}
	return sum, nil
}

func (j *journal) hasChangedChildren() bool {
	return slices.ContainsFunc(j.inEffect.changes, func(c Change) bool { return c.Class == ChildTree })
}

// isInEffect is false for a task that changed nothing in the end, or only had a tool fill a cache or refresh an index.
func (s *store) isInEffect(ctx context.Context, j *journal, withUnclear bool) bool {
	if j.plan != nil || len(j.gitToUndo) > 0 {
		return true
	}
	changes := slices.DeleteFunc(slices.Clone(j.inEffect.changes), func(c Change) bool {
		isNewCache := c.Before.Kind == "" && c.After.Kind == Dir && c.After.LeftOut
		return isNewCache || c.Class == ToolCache || c.Class == ChildTree || (c.Unclear && !withUnclear)
	})
	if len(netChanges(forFiles(changes, fatesOf(changes)))) > 0 {
		return true
	}
	windows := slices.DeleteFunc(slices.Clone(j.inEffect.windows), func(w window) bool {
		return w.Unclear && !withUnclear
	})
	steps, err := s.planGit(ctx, windows, nil)
	return err != nil || len(steps) > 0
}
