package workspace

import (
	"context"
	"io/fs"
	"os"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/sandbox/world"
)

// A callerWorld is the world of an agent's shell. It refuses to overwrite a change that the agent has not seen,
// keeps text to its file's line endings and encoding, and reports each write.
type callerWorld struct {
	world.World
	caller *Caller
	// forHost says that the host does the writing, so the agent does not come to know the files.
	forHost bool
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

// Run gives the files that a program names the care that those of builtins get.
func (w callerWorld) Run(ctx context.Context, cmd world.Command) (world.Exit, error) {
	for _, path := range overwrittenPaths(cmd) {
		if err := w.caller.views.checkOverwrite(path); err != nil {
			return world.Exit{}, err
		}
	}
	exit, err := w.World.Run(ctx, cmd)
	if err != nil {
		return exit, err
	}
	known := inPart
	_, isDiverted := cmd.Stdout.(*os.File)
	if programName(cmd) == "cat" && exit.Code == 0 && !isDiverted {
		known = shown
	}
	for _, path := range namedPaths(cmd) {
		w.caller.views.note(path, known)
		w.caller.findInstructions(ctx, path)
	}
	w.caller.findInstructions(ctx, cmd.Dir)
	return exit, nil
}

// Excludes makes this a [world.Excluder].
func (w callerWorld) Excludes(dir string, entry fs.DirEntry) error {
	return world.Excludes(w.World, dir, entry)
}

// NoteInput makes this a [world.InputNoter].
func (w callerWorld) NoteInput(path string) {
	w.caller.views.note(path, inPart)
	w.caller.findInstructions(context.Background(), path)
}

// Create opens a file for a redirect.
func (w callerWorld) Create(ctx context.Context, path string, mode world.WriteMode) (world.Draft, error) {
	known := inPart
	if mode != world.Append {
		known = written
		if err := w.caller.views.checkOverwrite(path); err != nil {
			return nil, err
		}
	}
	text := w.newTextDraft(ctx, path, mode) // first, since Create may empty the file
	draft, err := w.World.Create(ctx, path, mode)
	if err != nil {
		return nil, err
	}
	report := func() {
		if !w.forHost {
			w.caller.views.note(path, known)
		}
		w.caller.wrote(ctx, path, "")
	}
	draft = reportedDraft{Draft: draft, report: report}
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
