package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/workspace"
	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/ral/value"
)

const agentsDoc = "exarch-agents VERB: sub-agents, which start with a copy of your bindings and run in the background. " +
	"`start [prompt, name] with optional type (`amnemon, or `mnemon to have your conversation), " +
	"grant (`inherit, a profile such as `read-only, or `restrict GRANT; see `explain grant`), model (`inherit, `role NAME, `named 'provider/model'), " +
	"budget (dollars), search, and tree (`own, for a copy of the git project with its uncommitted changes, removed once merged); " +
	"`wait [NAMES] for them to end ([] is all); `read NAME for [name, reply]; `merge NAME to take a copy's changes, all or none, which gives their paths; " +
	"`message [to, text], to a child, which then goes on, or to 'parent'; `cancel NAME; `list; " +
	"`reply VALUE to give your own answer and end your work."

func agentsFunction(profiles []string) ral.Function {
	const roster = "[[name: String, state: String, error: String]]"
	grants := "`inherit | `restrict " + ral.GrantOptions()
	for _, profile := range profiles {
		grants += " | `" + profile
	}
	return ral.Function{
		Name: "exarch-agents",
		Doc:  agentsDoc,
		Run:  runAgentsVerb,
		Type: "`start [prompt: String, name: String, type?: `amnemon | `mnemon, grant?: " + grants + ", search?: Bool, " +
			"model?: `inherit | `role String | `named String, budget?: Float, tree?: `own | `shared] -> Unit; " +
			"`wait [String] -> " + roster + "; `list -> " + roster + "; `read String -> [name: String, reply: _a]; " +
			"`merge String -> [String]; `message [to: String, text: String] -> Unit; `cancel String -> Unit; `reply a:data -> Unit",
	}
}

func runAgentsVerb(c *ral.Call, args []value.Value) (value.Value, error) {
	caller, err := callerOf(c)
	if err != nil {
		return nil, err
	}
	a, verb := caller.agent, args[0].(*value.Variant)
	switch verb.Tag {
	case "start":
		return nil, a.start(c, caller, verb.Payload.(*value.Map))
	case "reply":
		return nil, a.reply(verb.Payload)
	case "list":
		return roster(a.kids()), nil
	case "wait":
		return a.wait(c.Context(), verb.Payload.(*value.List).Strings())
	case "message":
		return nil, a.message(field(verb.Payload.(*value.Map), "to"), field(verb.Payload.(*value.Map), "text"))
	}
	child, err := a.child(value.Text(verb.Payload))
	if err != nil {
		return nil, err
	}
	switch verb.Tag {
	case "read":
		return child.read()
	case "merge":
		return a.merge(c, child)
	}
	stop(errCancelled, child)
	child.heard()
	return nil, nil
}

func (a *Agent) reply(v value.Value) error {
	encoded, err := ral.Encode(v)
	if err != nil {
		return err
	}
	id, err := a.opts.Log.Store().Put(encoded)
	if err != nil {
		return err
	}
	// Redacted with room to spare, so that the cut leaves no half of a secret.
	preview := a.opts.Redact(value.Source(v, 10_000))
	if len(preview) > 200 {
		preview = strings.ToValidUTF8(preview[:200], "") + "…"
	}
	return a.append(&event.Answer{Value: id, Preview: preview})
}

func (a *Agent) answerValue() (value.Value, error) {
	encoded, err := a.opts.Log.Store().Get(a.look().answer.Value)
	if err != nil {
		return nil, fmt.Errorf("cannot read the reply: %w", err)
	}
	return ral.Decode(encoded)
}

// read gives a child's reply to the last thing that it was asked.
func (a *Agent) read() (value.Value, error) {
	state, _ := a.status()
	if state == stateRunning {
		return nil, ral.Errorf("the agent %q has not replied yet", a.shortName()).WithHelp("wait for it first: exarch-agents `wait [%s]", value.Quote(a.shortName()))
	}
	a.heard()
	if state != stateReplied || a.look().answer == nil {
		return nil, ral.Errorf("%s", a.statusLine()).WithHelp("a `message sets it to work again, with what it knows")
	}
	reply, err := a.answerValue()
	if err != nil {
		return nil, err
	}
	return value.NewRecord(map[string]value.Value{"name": value.String(a.shortName()), "reply": reply}), nil
}

func (a *Agent) wait(ctx context.Context, names []string) (_ value.Value, err error) {
	children := a.kids()
	if len(names) > 0 {
		children = make([]*Agent, len(names))
		for i, name := range names {
			children[i], err = a.child(name)
			if err != nil {
				return nil, err
			}
		}
	}
	if workspace.Exclusive(ctx) {
		return nil, errors.New("no other agent can run inside atomically, so this would wait for ever")
	}
	defer a.offTheClock(ctx)()
	if inCall(ctx) {
		resume := a.views.Pause()
		defer func() { err = cmp.Or(err, resume(ctx)) }()
	}
	for _, child := range children {
		if f := child.inFlight(); f != nil {
			select {
			case <-f.done:
			case <-ctx.Done():
				return nil, ral.StopFor(ctx)
			}
		}
	}
	for _, child := range children {
		child.heard()
	}
	return roster(children), nil
}

func roster(children []*Agent) value.Value {
	keys := []string{"error", "name", "state"}
	return value.ListOf(children, func(child *Agent) value.Value {
		state, why := child.status()
		return value.NewSorted(keys, []value.Value{value.String(why), value.String(child.shortName()), value.String(state)})
	})
}

func (a *Agent) message(to, text string) error {
	if strings.TrimSpace(text) == "" {
		return errors.New("the message is empty")
	}
	if to == parentName && a.parent != nil {
		prompt := hostPrompt(event.FromChild, a.admit(fmt.Sprintf("A message from your agent %q, which is not the user:", a.shortName())))
		prompt.Text += "\n" + a.admit(fmt.Sprintf("%.10000s", text))
		a.parent.post(prompt)
		return nil
	}
	child, err := a.child(to)
	if err != nil {
		return err
	}
	if a.look().planning && !slices.ContainsFunc(child.spawn.Blocks, isPlanLayer) {
		return fmt.Errorf("the agent %q can write, so it must rest until the user accepts the plan", to)
	}
	a.family.Lock()
	defer a.family.Unlock()
	if child.flight == nil {
		if err := a.mayLaunch(); err != nil {
			return err
		}
	}
	return child.instruct("A message from your parent. Answer with exarch-agents `reply VALUE.", text)
}
