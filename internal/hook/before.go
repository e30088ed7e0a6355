package hook

import (
	"bytes"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/sandbox/world"
)

const (
	helpBlocked = "the user's hook forbids this; do as it says, and do not reach the same end by other means"
	helpFailed  = "only the user can mend their hook; tell them"
	remedyFail  = "mend the hook in your config; `on-failure: 'continue'` lets its failures pass"
)

// Allow asks the guards about a use that cannot be altered. The error is a *world.Denial.
func (a *Agent) Allow(ctx context.Context, use Use) error {
	if a == nil {
		return nil
	}
	_, err := a.ask(ctx, use)
	return err
}

// ask asks the guards about a use. For a program it returns the arguments to run it with, which a guard may change.
func (a *Agent) ask(ctx context.Context, use Use) (argv []string, err error) {
	if !a.set.has(PreToolUse, use.Tool) {
		return use.argv, nil
	}
	resume := a.Pause(ctx)
	defer resume()
	replies, err := a.consult(ctx, use)
	if err != nil {
		return nil, err
	}
	shown := a.inSessionsProject(use)
	argv = use.argv
	for _, r := range replies {
		if r.alters(shown) {
			argv, err = a.rewrite(use, r)
			if err != nil {
				return nil, err
			}
			use.Effect.Target = commandLine(argv)
		}
	}
	return argv, a.confirm(ctx, use, replies)
}

// consult runs the guards, and refuses a use if one objects. The caller has paused the clock.
func (a *Agent) consult(ctx context.Context, use Use) ([]reply, error) {
	replies := a.fireGuards(ctx, use)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	a.listen(replies)

	objections := objectionsOf(replies)
	switch {
	case objections == "":
		return replies, nil
	case slices.ContainsFunc(replies, func(r reply) bool { return r.blocks || r.halts }):
		return nil, a.deny(use, objections, helpBlocked, "")
	}
	return nil, a.deny(use, objections, helpFailed, remedyFail)
}

func (a *Agent) fireGuards(ctx context.Context, use Use) []reply {
	o := a.toolOccasion(PreToolUse, a.inSessionsProject(use), nil)
	o.project = ""
	return a.set.fire(ctx, o)
}

// inSessionsProject moves a use from an agent's own copy of the project to the session's. Guards run there,
// because only there are their scripts protected, and they compare paths with their own directory.
func (a *Agent) inSessionsProject(use Use) Use {
	move := func(path string) string {
		if rel, err := filepath.Rel(a.Root, path); err == nil && filepath.IsLocal(rel) {
			return filepath.Join(a.set.Project, rel)
		}
		return path
	}
	use.Dir = move(use.Dir)
	if use.file() != "" {
		return use.at(move(use.file()))
	}
	return use
}

// alters reports whether a hook wants a use's input to be other than it is.
func (r reply) alters(use Use) bool {
	for name, wanted := range r.updated {
		given, isKnown := use.Input[name]
		matters := name != "description" && (isKnown || use.Effect.Kind == world.Call)
		if matters && !bytes.Equal(encode(given), encode(wanted)) {
			return true
		}
	}
	return false
}

// rewrite returns the command that a hook wants run in place of the model's. Only a plain command can be swapped in,
// since the grant must judge it as it would have judged the model's. Any other change is left to the model.
func (a *Agent) rewrite(use Use, r reply) (argv []string, err error) {
	line, _ := r.updated["command"].(string)
	argv = plainCommand(line)
	if use.Tool != toolBash || argv == nil {
		wanted := a.set.shorten(string(bytes.TrimSpace(encode(r.updated))))
		return nil, a.deny(use, fmt.Sprintf("%s wants this instead: %s", r.hook, wanted), "do it that way", "")
	}
	news := fmt.Sprintf("%s changed `%s` to `%s`", r.hook, use.Effect.Target, line)
	a.owner.Record(&event.Notice{Text: news})
	a.mu.Lock()
	defer a.mu.Unlock()
	a.note(a.set.shorten(news))
	return argv, nil
}

// confirm asks the user about a use, if any guard wants that.
func (a *Agent) confirm(ctx context.Context, use Use, replies []reply) error {
	i := slices.IndexFunc(replies, func(r reply) bool { return r.asks })
	if i < 0 {
		return nil
	}
	reason := fmt.Sprintf("%s wants the user's yes", replies[i].hook)
	if replies[i].reason != "" {
		reason += ": " + replies[i].reason
	}
	if a.set.Host.ConfirmEachTime(ctx, world.Item{Effect: use.Effect, Reason: reason}) {
		return nil
	}
	return a.deny(use, reason+"; it did not get one", "do without it, or tell the user what you need and why", "")
}

// deny records a refusal, and returns it.
func (a *Agent) deny(use Use, why, help, remedy string) error {
	const longest = 300
	formats := map[world.EffectKind]string{
		world.Exec:    "command '%s'",
		world.Read:    "reading '%s'",
		world.Write:   "writing '%s'",
		world.Connect: "fetching '%s'",
		world.Call:    "calling '%s'",
	}
	target := diag.Clip(a.set.Redact(use.Effect.Target), longest)
	subject := fmt.Sprintf(formats[use.Effect.Kind], target)
	denial := &world.Denial{Effect: use.Effect, Message: subject + " denied: " + why, Help: help}
	a.owner.Record(&event.Decision{
		Outcome: event.Denied,
		Effect:  use.Effect.Kind.String(),
		Target:  target,
		Message: denial.Message,
		Layer:   "hooks",
		Subject: subject,
		Detail:  ": " + why,
		Remedy:  remedy,
	})
	return denial
}
