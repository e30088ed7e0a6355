package session

import (
	"context"
	"encoding/json"
	"path/filepath"
	"slices"
	"time"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/agent"
	"github.com/exarch-go/exarch/internal/hook"
	"github.com/exarch-go/exarch/internal/record"
	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/ral/value"
	"github.com/exarch-go/exarch/sandbox/world"
)

// idleAfter is how long the user has been away from a finished task when hooks hear of it. It is Claude Code's.
const idleAfter = time.Minute

// fitRequestToHooks lets the sandbox read the hooks' scripts, keeps the agent from changing them,
// and has the hooks hear of questions.
func (s *Session) fitRequestToHooks(request *authorityRequest) {
	if request.asker != nil && len(s.settings.Hooks) > 0 {
		request.asker = hookedAsker{Asker: request.asker, session: s}
	}
	root := s.Place.Root()
	for _, h := range s.settings.Hooks {
		for _, script := range h.Scripts(root, s.Place.Home) {
			request.runLater = append(request.runLater, script)
			real := grant.RealPath(script)
			// A link in the project opens nothing, since the repository chooses where it leads.
			if h.Outside || grant.Within(script, root) || grant.Within(real, root) {
				continue
			}
			// Scripts in a folder of hooks load one another. Any other folder may hold anything.
			if dir := filepath.Dir(real); filepath.Base(dir) == "hooks" {
				real = dir
			}
			request.flags.AddDirs = append(slices.Clip(request.flags.AddDirs), real+":ro")
		}
	}
}

// openHooks needs the grant. It runs no hook.
func (s *Session) openHooks(ctx context.Context, gate *record.Gate) error {
	if len(s.settings.Hooks) == 0 {
		return nil
	}
	host, err := s.Authority.HookWorld(ctx)
	if err != nil {
		return err
	}
	s.hooks = hook.NewSet(hook.Options{
		Hooks:   s.settings.Hooks,
		Host:    host,
		Env:     s.Authority.Env,
		Project: s.Place.Root(),
		Home:    s.Place.Home,
		Session: s.ID,
		Resumed: s.setup.Resume,
		Report:  func(body event.Body) { s.recorder.report(event.Root, body) },
		Redact:  gate.Text,

		Unignored: s.Files.workspace.Unignored,
	})
	s.onClose(s.hooks.Close)
	return nil
}

// A hookedAsker shows the hooks each question first.
type hookedAsker struct {
	world.Asker
	session *Session
}

func (a hookedAsker) Ask(ctx context.Context, question world.Question) world.Answer {
	resume := a.session.Tasks.pauseClocks()
	shouldAsk := a.session.hooks.Asking(ctx, question)
	resume()
	if !shouldAsk {
		return world.No
	}
	return a.Asker.Ask(ctx, question)
}

// admit runs the hooks that come before the agent is given a prompt, which may be nil, and tells it their context.
func (t *Tasks) admit(ctx context.Context, prompt *event.Prompt) error {
	s := t.session
	root := t.Agent()
	for _, news := range s.hooks.Start(ctx, s.Models.Current().Name()) {
		root.Tell(news)
	}
	if prompt == nil {
		return nil
	}
	added, err := s.hooks.Prompt(ctx, prompt.Said(), root.Tell)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err != nil {
		return MessageError{err}
	}
	for _, news := range added {
		root.Tell(news)
	}
	return nil
}

// awaitUser tells the hooks that the work has stopped. Nobody watches a background task, so there it is at once.
func (t *Tasks) awaitUser() {
	s := t.session
	if s.setup.Task != nil {
		s.hooks.Idle(0)
	} else if s.setup.Asker != nil {
		s.hooks.Idle(idleAfter)
	}
}

// watchTool lets the hooks watch a call of an MCP server's tool.
func watchTool(
	call *ral.Call, function string, effect world.Effect, arguments json.RawMessage,
) (done func(result any, err error), err error) {
	hooks := agent.HooksOf(call)
	if hooks == nil {
		return func(any, error) {}, nil
	}
	use := hook.Call(function, effect, arguments)
	return func(result any, err error) { hooks.Done(use, result, err) }, hooks.Allow(call.Context(), use)
}

// watchedFetch lets the hooks watch the function that gets a web page.
func watchedFetch(fetch ral.Function) ral.Function {
	run := fetch.Run
	fetch.Run = func(call *ral.Call, args []value.Value) (value.Value, error) {
		hooks := agent.HooksOf(call)
		use := hook.Fetch(value.Text(args[0]))
		if err := hooks.Allow(call.Context(), use); err != nil {
			return nil, err
		}
		page, err := run(call, args)
		hooks.Done(use, map[string]any{"url": use.Effect.Target, "result": value.Text(page)}, err)
		return page, err
	}
	return fetch
}
