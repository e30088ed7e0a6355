package checkpoint

import (
	"context"
	"slices"
)

// A Feed tells which paths of a project have changed.
type Feed interface {
	// Since lists the paths that anyone has changed since a mark, and gives the
	// next mark. If it cannot tell, as for the mark 0, known is false.
	Since(ctx context.Context, mark int) (paths []Path, next int, known bool)
	Close() error
}

// NewFeed makes a feed for where no checkpoints are taken. It reads no file and stores nothing.
func NewFeed(opts Options) Feed {
	t := New(opts)
	t.feedOnly = true
	return t
}

// Started reports whether the baseline has been begun.
func (t *Tracker) Started() bool { return t.started.Load() }

// Since makes a Tracker a Feed.
func (t *Tracker) Since(ctx context.Context, mark int) (paths []Path, next int, known bool) {
	if t.Wait(ctx, nil) != nil {
		return nil, 0, false
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closing.Load() || t.look() != nil {
		return nil, 0, false
	}
	next = 1 + t.forgot + len(t.touched)
	if mark <= t.forgot {
		return nil, next, false
	}
	return slices.Clone(t.touched[mark-1-t.forgot:]), next, true
}
