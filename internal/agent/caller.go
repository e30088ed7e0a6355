package agent

import (
	"errors"
	"slices"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/rules"
	"github.com/exarch-go/exarch/internal/workspace"
	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/sandbox/guard"
	"github.com/exarch-go/exarch/sandbox/world"
)

// A caller is the world of an agent's shell. It remembers whose it is, and the `grant` blocks
// that have narrowed it, so that a child started inside such a block inherits it.
type caller struct {
	*guard.World
	agent  *Agent
	blocks []event.Layer
}

// callerOf returns the agent that makes a call, in the world that it makes it in.
func callerOf(call *ral.Call) (caller, error) {
	c, ok := workspace.Inner(call.World()).(caller)
	if !ok {
		return c, errors.New("only an agent can call this")
	}
	return c, nil
}

// Narrow is called by a `grant` block.
func (c caller) Narrow(spec grant.Spec, dir string) (world.World, error) {
	return c.under(event.Layer{Spec: spec, Dir: dir})
}

// under returns the caller with more layers of grant.
func (c caller) under(layers ...event.Layer) (caller, error) {
	for _, layer := range layers {
		narrowed, err := c.Under(layer.Name, layer.Spec, layer.Dir)
		if err != nil {
			return caller{}, err
		}
		c.World = narrowed
		c.blocks = append(slices.Clip(c.blocks), layer)
	}
	return c, nil
}

// childWorld returns the caller's world with a scratch directory of its own, under a child's layers.
func (c caller) childWorld(name string, spawn *event.Spawn) (*guard.World, error) {
	w, err := c.ForAgent()
	if err != nil {
		return nil, err
	}
	layers := spawn.Layers
	if !spawn.Lent {
		nothing := &grant.NameSpec{Allow: []string{}}
		closed := event.Layer{Name: "the grant of the agent " + name, Spec: grant.Spec{Push: nothing, Outside: nothing}}
		layers = append(slices.Clip(layers), closed)
	}
	narrowed, err := caller{World: w.Named(name)}.under(layers...)
	return narrowed.World, err
}

// maySearch reports whether the provider may search the web for an agent, which it may not for one that is offline.
func maySearch(a *Agent) bool {
	if !a.team.opts.Search {
		return false
	}
	if !a.isRoot() && !a.node.spawn.Search {
		return false
	}
	anyHost := grant.Request{Kind: grant.Connect, Target: "search.invalid:443"}
	stack := a.runner.World().Stack()
	// The provider cannot stop to ask.
	isRuledOut := stack.Verdict(grant.Tool, rules.Searching().Target) != grant.Allow
	return !isRuledOut && stack.Decide(anyHost).Verdict != grant.Deny
}
