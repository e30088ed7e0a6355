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

// HasTasks reports whether any task may have changed the project. It takes no checkpoint.
func (t *Tracker) HasTasks() bool {
	// A process that was killed may have left changes that are in no journal yet.
	return len(t.store.journalFiles()) > 0 || len(liveLocks(t.store.dir)) > 0
}

// Tasks lists the tasks that changed something, the newest first.
func (t *Tracker) Tasks(ctx context.Context) (list []Summary, err error) {
	if err := t.Wait(ctx, nil); err != nil {
		return nil, err
	}
	journals, err := t.store.readJournals()
	for _, j := range journals {
		changes := slices.Concat(j.undone, j.inEffect)
		if !worthUndoing(changes) {
			continue
		}
		files := slices.DeleteFunc(netChanges(changes), func(c Change) bool { return !c.IsFile() })
		list = append(list, Summary{Task: j.Task, Files: len(files), Undone: len(j.inEffect) == 0})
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
	if err := t.store.blobs.load(); err != nil { // another process may have added the contents
		return nil, err
	}
	journals, err := t.store.readJournals()
	var changes []Change
	for _, j := range journals {
		if !slices.Contains(ids, j.ID) || !worthUndoing(j.inEffect) {
			continue
		}
		changes = slices.Concat(j.inEffect, changes)
		if !all {
			break
		}
	}
	return netChanges(changes), err
}

// worthUndoing is false for a task that changed nothing in the end, or only had a tool fill a cache.
func worthUndoing(changes []Change) bool {
	return slices.ContainsFunc(netChanges(changes), func(c Change) bool {
		isNewCache := c.Before.Kind == "" && c.After.Kind == Dir && c.After.LeftOut
		return !isNewCache
	})
}
