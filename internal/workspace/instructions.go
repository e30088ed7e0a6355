package workspace

import (
	"cmp"
	"context"
	"path/filepath"

	"github.com/exarch-go/exarch/internal/instruction"
	"github.com/exarch-go/exarch/internal/state"
)

func newShelf(opts Options) *instruction.Shelf {
	return instruction.NewShelf(instruction.Options{
		Dirs:    state.Dirs{Home: opts.Home, Config: opts.Config, Claude: opts.Claude, Codex: opts.Codex},
		World:   opts.World,
		Project: opts.Project,
		Redact:  opts.Redact,
	})
}

// newInstructionReader passes over the directories that git ignores, which are dependencies.
func (ws *Workspace) newInstructionReader() *instruction.Reader {
	return ws.shelf.NewReader(func(dir string) bool { return ws.ignoreRules().Ignores(dir, true) })
}

// Instructions gathers the user's instructions, and the project's from its root down to dir.
// Window is the model's, in tokens. The warnings are for the user.
func (ws *Workspace) Instructions(ctx context.Context, dir string, window int) (text string, warnings []string) {
	rel, inProject := ws.relative(dir)
	if !inProject {
		rel = "."
	}
	return ws.shelf.Opening(ctx, rel, window)
}

// WorkIn gives the root of the agent's files. If those are a copy of the project, they stand for the project's.
func (c *Caller) WorkIn(root string) { c.root = root }

// findInstructions queues what the agent has not yet had of the instructions for a path, if that exists.
func (c *Caller) findInstructions(ctx context.Context, path string) {
	if c.isAnonymous() || c.ws.opts.Project == "" {
		return
	}
	real, err := c.world.RealPath(path)
	if err != nil {
		return
	}
	rel, err := filepath.Rel(cmp.Or(c.root, c.ws.opts.Project), real)
	if err != nil || rel == "." || !filepath.IsLocal(rel) {
		return
	}
	if info, err := c.world.Stat(real); err == nil {
		c.instructions.Touch(ctx, filepath.ToSlash(rel), info.IsDir())
	}
}

// TakeInstructions returns the instruction files that calls have come upon since it was last called,
// and the warnings for the user.
func (s *CallState) TakeInstructions() (text string, warnings []string) { return s.instructions.Take() }

// ForgetInstructions has deeper directories' instructions given again, as when they have been summarised away.
func (s *CallState) ForgetInstructions() { s.instructions.Forget() }
