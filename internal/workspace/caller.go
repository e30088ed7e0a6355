package workspace

import (
	"context"
	"io/fs"
	"sync/atomic"

	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/sandbox/world"
)

// A Caller is one agent, as the workspace knows it. Its loop brackets each call:
//
//	caller.BeginCall(ctx)
//	shell.Run(ctx, unit)
//	caller.Changes(false)
//	caller.EndCall(workersRunning)
//
// It is safe for concurrent use, since the agent's workers go on between calls.
type Caller struct {
	*CallState
	world world.World // nil for the workspace's anonymous caller
	root  string      // see WorkIn

	// knownUTF8 is the last file that a redirect has read through and found to be UTF-8, as it then left it.
	knownUTF8 atomic.Pointer[fs.FileInfo]
}

// NewCaller returns the caller for one more agent, which acts in w.
func (ws *Workspace) NewCaller(w world.World) *Caller {
	return &Caller{CallState: ws.newCallState(w), world: w}
}

// Attach makes a shell the caller's: workspace functions act for the caller, and its redirects are checked and
// reported. w is the caller's own world, or a narrower one.
func (c *Caller) Attach(options *ral.Options, w world.World) {
	options.World = callerWorld{World: w, caller: c}
	options.Caller = c
}

// World is for files that the host writes on the agent's behalf. They are treated as the agent's redirects are.
func (c *Caller) World() world.World { return callerWorld{World: c.world, caller: c, forHost: true} }

// BeginCall takes a checkpoint, after which changes are the agent's. If it fails, nothing may run.
func (c *Caller) BeginCall(ctx context.Context) error {
	if err := c.takeCheckpoint(ctx); err != nil {
		return err
	}
	c.views.markOthersChanges()
	return nil
}

// EndCall ends a call. Later changes stay the agent's if it has workers running. Call Changes first.
func (c *Caller) EndCall(workersRunning bool) {
	c.views.acceptOwnChanges()
	c.yieldTurn()
	if !workersRunning {
		c.Rest()
	}
}

// Pause is for a call that is about to wait for other agents, so that they can use atomically meanwhile.
func (c *Caller) Pause() (resume func(context.Context) error) {
	c.yieldTurn()
	return c.takeCheckpoint
}

func (c *Caller) isAnonymous() bool { return c.world == nil }

// viewed records that the agent has seen a file's content.
func (c *Caller) viewed(ctx context.Context, doc *document) {
	if c.isAnonymous() {
		return
	}
	c.views.add(doc.real, doc.content)
	c.findInstructions(ctx, doc.real)
}

// wrote records that an edit, which has a diff, or a redirect, which has none, has written a file.
func (c *Caller) wrote(ctx context.Context, path, diff string) {
	if c.isAnonymous() {
		return
	}
	if real, err := c.world.RealPath(path); err == nil {
		c.noteWrite(Write{Path: real, Diff: diff})
	}
	c.findInstructions(ctx, path)
}

// A call is a call of a workspace function, and the agent that makes it.
type call struct {
	*ral.Call
	caller *Caller
}

type inCopyKey struct{}

// InCopy marks the context of a program that works in a copy of the project, which may be at the project's own path.
// What it views and edits there is nothing to its agent.
func InCopy(ctx context.Context) context.Context { return context.WithValue(ctx, inCopyKey{}, true) }

func isInCopy(ctx context.Context) bool { return ctx.Value(inCopyKey{}) != nil }

// newCall takes the caller from the shell that is running. A function cannot be bound to one caller when it is
// defined, because a child agent inherits its parent's blocks, with the functions in them.
func (ws *Workspace) newCall(c *ral.Call) call {
	caller, ok := c.Host().Caller.(*Caller)
	if !ok || isInCopy(c.Context()) {
		caller = ws.anonymous
	}
	return call{Call: c, caller: caller}
}
