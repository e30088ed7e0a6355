package checkpoint

import (
	"context"
	"errors"
	"io/fs"
)

// A Standing says how much of a task's work is still in effect.
type Standing int

// The standings of a task.
const (
	// Unknown is for a task that has no journal: it changed nothing, or has been dropped.
	Unknown Standing = iota
	InEffect
	PartlyUndone
	Undone
)

// StandingOf says whether a task has been undone.
func (t *Tracker) StandingOf(ctx context.Context, id string) (Standing, error) {
	if err := t.Wait(ctx); err != nil {
		return Unknown, err
	}
	j, err := t.store.readJournal(id)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return Unknown, nil
	case err != nil:
		return Unknown, err
	case j.undoneAt.IsZero() && len(j.undone.changes) == 0:
		return InEffect, nil
	case len(netChanges(reportedChanges(j.inEffect.changes, j.root))) > 0:
		return PartlyUndone, nil
	}
	return Undone, nil
}
