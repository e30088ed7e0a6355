package agent

import (
	"cmp"
	"context"
	"sync"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/policy"
	"github.com/exarch-go/exarch/internal/rules"
	"github.com/exarch-go/exarch/sandbox/guard"
	"github.com/exarch-go/exarch/sandbox/world"
)

// This file holds agents to lists of tools: the root to that of the user's last command, and a child to its kind's.

// underUsersCommand puts the root's world under whichever list came with the user's last message.
// The layer stays in place, so that a new command costs the shell none of its workers.
func (a *Agent) underUsersCommand(w *guard.World) *guard.World {
	opts := a.team.opts
	if !opts.HasToolLists && a.journal.tools.Load() == nil {
		return w
	}
	var mu sync.Mutex
	var tools *event.Tools
	var list *rules.List
	return w.UnderRules("the tools of the user's command", rules.Current(func() *rules.List {
		mu.Lock()
		defer mu.Unlock()
		now := a.journal.tools.Load()
		if now == nil {
			return nil
		}
		if now != tools {
			tools = now
			list = rules.NewList(now, w.Frame, cmp.Or(opts.Runner.Project, opts.Runner.Dir))
		}
		return list
	}))
}

// underKind puts a child's world under the list of its kind. Root is the directory of its files.
func underKind(w *guard.World, tools *event.Tools, root string) *guard.World {
	if tools == nil {
		return w
	}
	list := rules.NewList(tools, w.Frame, root)
	return w.UnderRules(tools.Of, rules.Current(func() *rules.List { return list }))
}

// completePrompt lets a request run the snippets of the user's command, as work that undo covers.
func (t *task) completePrompt(ctx context.Context, request Request) error {
	if request.Complete == nil {
		return nil
	}
	w, err := t.agent.SnippetWorld(!t.agent.Planning())
	if err != nil {
		return err
	}
	return t.agent.runner.Work(ctx, func() { request.Complete(ctx, w) })
}

// SnippetWorld is where the snippets of the user's command run. No list of tools binds them.
func (a *Agent) SnippetWorld(mayWrite bool) (world.World, error) {
	w := a.team.opts.World
	if mayWrite {
		return w, nil
	}
	return w.Under("a command's snippets, while a task runs or in plan mode", policy.WritingNothing(), "")
}
