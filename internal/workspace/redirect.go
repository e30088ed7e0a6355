package workspace

import (
	"context"
	"fmt"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/sandbox/world"
)

// A callerWorld is the world of an agent's shell. It refuses to overwrite a change that the agent has not seen,
// keeps text to its file's line endings and encoding, and reports each write.
type callerWorld struct {
	world.World
	caller *Caller
}

// Inner returns the world that was given to [Caller.Attach], as far as the shell has narrowed it since.
// It returns any other world as it is.
func Inner(w world.World) world.World {
	if outer, ok := w.(callerWorld); ok {
		return outer.World
	}
	return w
}

// Narrow keeps the checks in place inside a grant block.
func (w callerWorld) Narrow(layer grant.Spec, dir string) (world.World, error) {
	narrowed, err := w.World.Narrow(layer, dir)
	if err != nil {
		return nil, err
	}
	return callerWorld{World: narrowed, caller: w.caller}, nil
}

// Create opens a file for a redirect.
func (w callerWorld) Create(ctx context.Context, path string, mode world.WriteMode) (world.Draft, error) {
	if mode != world.Append && w.caller.views.isStale(path) {
		return nil, fmt.Errorf("%s was changed by someone else after you viewed it; "+
			"read it again with view-text, and keep their change", path)
	}
	text := w.newTextDraft(ctx, path, mode) // first, since Create may empty the file
	draft, err := w.World.Create(ctx, path, mode)
	if err != nil {
		return nil, err
	}
	draft = reportedDraft{Draft: draft, report: func() { w.caller.wrote(ctx, path, "") }}
	if text == nil {
		return draft, nil
	}
	text.Draft = draft
	return text, nil
}

// A reportedDraft reports a write once it has taken effect.
type reportedDraft struct {
	world.Draft
	report func()
}

// Commit reports the write if it succeeds.
func (d reportedDraft) Commit(ctx context.Context) error {
	err := d.Draft.Commit(ctx)
	if err == nil {
		d.report()
	}
	return err
}

// Abort reports the write if it could not be discarded, as an append cannot.
func (d reportedDraft) Abort() bool {
	discarded := d.Draft.Abort()
	if !discarded {
		d.report()
	}
	return discarded
}
