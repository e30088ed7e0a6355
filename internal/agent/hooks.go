package agent

// This file is where the user's hooks meet an agent. With no hooks, each method here only passes its call on.

import (
	"cmp"
	"context"
	"os"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/hook"
	"github.com/exarch-go/exarch/internal/workspace"
	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/sandbox/guard"
	"github.com/exarch-go/exarch/sandbox/world"
)

// maxHookRounds is how often in one task hooks may send the model back to work.
const maxHookRounds = 8

// Run lets the hooks watch a program of the model's.
func (c caller) Run(ctx context.Context, cmd world.Command) (world.Exit, error) {
	return c.agent.runner.Hooks().Run(ctx, c.World, cmd)
}

// Detach does too.
func (c caller) Detach(ctx context.Context, cmd world.Command) (int, error) {
	return c.agent.runner.Hooks().Detach(ctx, c.World, cmd)
}

// Open lets the hooks watch what the model reads.
func (c caller) Open(ctx context.Context, path string) (*os.File, error) {
	return c.agent.runner.Hooks().Open(ctx, c.World, path)
}

// Create lets the hooks watch what the model writes.
func (c caller) Create(ctx context.Context, path string, mode world.WriteMode) (world.Draft, error) {
	return c.agent.runner.Hooks().Create(ctx, c.World, path, mode)
}

// HooksOf returns the hooks that watch a call of a function. It is nil unless a model made the call.
func HooksOf(call *ral.Call) *hook.Agent {
	switch w := workspace.Inner(call.World()).(type) {
	case caller:
		return w.agent.runner.Hooks()
	case guardedCopy:
		return w.hooks
	}
	return nil
}

// A guardedCopy is the world of a `baseline` block. Its writes are thrown away, but its programs
// reach as far as any, and its files are as private, so guards watch those.
type guardedCopy struct {
	*guard.World
	hooks *hook.Agent
}

func (g guardedCopy) Run(ctx context.Context, cmd world.Command) (world.Exit, error) {
	return g.hooks.Run(ctx, g.World, cmd)
}

func (g guardedCopy) Detach(ctx context.Context, cmd world.Command) (int, error) {
	return g.hooks.Detach(ctx, g.World, cmd)
}

func (g guardedCopy) Open(ctx context.Context, path string) (*os.File, error) {
	return g.hooks.Open(ctx, g.World, path)
}

func (g guardedCopy) Narrow(spec grant.Spec, dir string) (world.World, error) {
	narrowed, err := g.Under("", spec, dir)
	if err != nil {
		return nil, err
	}
	return guardedCopy{World: narrowed, hooks: g.hooks}, nil
}

func (a *Agent) identity(root string) hook.Identity {
	identity := hook.Identity{Root: root, Planning: a.Planning, Pause: a.runner.Clock.PauseFor}
	if !a.isRoot() {
		identity.Name = a.name
		identity.Kind = cmp.Or(a.node.spawn.Kind, "general-purpose")
	}
	return identity
}

// haltIfHooksWant ends the task if a hook has asked for that.
func (t *task) haltIfHooksWant() error {
	if reason := t.agent.runner.Hooks().TakeHalt(); reason != "" {
		return stopf(event.StopHook, "stopped, because %s", reason)
	}
	return nil
}

// hooksLetItEnd runs the hooks for the end of a task. If they object, the model is told why.
func (t *task) hooksLetItEnd(ctx context.Context) (bool, error) {
	objections, err := t.agent.runner.Stopping(ctx, t.prose, t.hookRounds > 0)
	if err != nil || objections == "" {
		return err == nil, err
	}
	t.hookRounds++
	if t.hookRounds > maxHookRounds {
		return false, stopf(event.StopHook, "stopped after %d tries to satisfy a hook; %s", maxHookRounds, objections)
	}
	return false, t.journal.nudge("You cannot stop yet, because " + t.journal.log.Sanitize(objections))
}
