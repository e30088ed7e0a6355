package agent

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/record"
	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/ral/value"
)

// This file is the ral function exarch-agents.

const agentsDoc = "exarch-agents VERB: sub-agents, which start with a copy of your bindings " +
	"and run in the background. " +
	"`start [prompt, name] with optional kind (a definition in .claude/agents), " +
	"type (`amnemon, or `mnemon to have your conversation), " +
	"grant (`inherit, a profile such as `read-only, or `restrict GRANT; see `explain grant`), " +
	"model (`inherit, `role NAME, `named 'provider/model'), " +
	"budget (dollars), search, and tree (`own, for a copy of the git project with its uncommitted and ignored " +
	"files, removed once merged; or `bare, without the ignored ones: far quicker, for a child that runs no tests); " +
	"`wait [NAMES] for them to end ([] is all); `read NAME for [name, reply]; " +
	"`merge NAME to take a copy's changes, all or none, which gives their paths; " +
	"`message [to, text], to a child, which then goes on, or to 'parent'; `cancel NAME; `list; " +
	"`reply VALUE to give your own answer and end your work."

func agentsFunction(profiles []string) ral.Function {
	const roster = "[[name: String, state: String, error: String]]"
	grants := "`inherit | `restrict " + ral.GrantOptions()
	for _, profile := range profiles {
		grants += " | `" + profile
	}
	verbs := []string{
		"`start [prompt: String, name: String, kind?: String, type?: `amnemon | `mnemon, " +
			"grant?: " + grants + ", search?: Bool, " +
			"model?: `inherit | `role String | `named String, budget?: Float, tree?: `own | `bare | `shared] -> Unit",
		"`wait [String] -> " + roster,
		"`list -> " + roster,
		"`read String -> [name: String, reply: _a]",
		"`merge String -> [String]",
		"`message [to: String, text: String] -> Unit",
		"`cancel String -> Unit",
		"`reply a:data -> Unit",
	}
	return ral.Function{Name: "exarch-agents", Doc: agentsDoc, Type: strings.Join(verbs, "; "), Run: runAgentsVerb}
}

func runAgentsVerb(call *ral.Call, args []value.Value) (value.Value, error) {
	c, err := callerOf(call)
	if err != nil {
		return nil, err
	}
	a := c.agent
	verb := args[0].(*value.Variant)
	switch verb.Tag {
	case "start":
		return nil, startChild(call, c, verb.Payload.(*value.Map))
	case "reply":
		return nil, recordAnswer(a.journal, verb.Payload)
	case "list":
		return roster(a.node.childList()), nil
	case "wait":
		return waitFor(call.Context(), a, verb.Payload.(*value.List).Strings())
	case "message":
		message := verb.Payload.(*value.Map)
		return nil, sendMessage(a, textField(message, "to"), textField(message, "text"))
	}

	// The other verbs name one child.
	child, err := a.node.child(value.Text(verb.Payload))
	if err != nil {
		return nil, err
	}
	switch verb.Tag {
	case "read":
		return readReply(child)
	case "merge":
		return mergeTree(call, child)
	default: // cancel
		stopAll(errCancelled, child)
		child.node.markAnnounced()
		return nil, nil
	}
}

// readReply returns a child's reply to the last thing that it was asked.
func readReply(child *Agent) (value.Value, error) {
	status := statusOf(child)
	if status.state == stateRunning {
		failure := ral.Errorf("the agent %q has not replied yet", status.name)
		return nil, failure.WithHelp("wait for it first: exarch-agents `wait [%s]", value.Quote(status.name))
	}
	child.node.markAnnounced()
	if status.state != stateReplied || child.journal.now().answer == nil {
		return nil, ral.Errorf("%s", status).WithHelp("a `message sets it to work again, with what it knows")
	}
	reply, err := loadAnswer(child.journal)
	if err != nil {
		return nil, err
	}
	return value.NewRecord(map[string]value.Value{"name": value.String(status.name), "reply": reply}), nil
}

// waitFor waits until the named children have ended, or all if none is named.
func waitFor(ctx context.Context, a *Agent, names []string) (value.Value, error) {
	var children []*Agent
	for _, name := range names {
		child, err := a.node.child(name)
		if err != nil {
			return nil, err
		}
		children = append(children, child)
	}
	if len(names) == 0 {
		children = a.node.childList()
	}

	err := a.runner.WaitForOthers(ctx, func() error { return awaitRuns(ctx, children) })
	if err != nil {
		return nil, err
	}
	for _, child := range children {
		child.node.markAnnounced()
	}
	return roster(children), nil
}

func awaitRuns(ctx context.Context, children []*Agent) error {
	for _, child := range children {
		run := child.node.currentRun()
		if run == nil {
			continue
		}
		select {
		case <-run.done:
		case <-ctx.Done():
			return ral.StopFor(ctx)
		}
	}
	return nil
}

// roster lists where some children stand.
func roster(children []*Agent) value.Value {
	return value.ListOf(children, func(child *Agent) value.Value {
		status := statusOf(child)
		return value.NewRecord(map[string]value.Value{
			"name":  value.String(status.name),
			"state": value.String(status.state),
			"error": value.String(status.failure),
		})
	})
}

// sendMessage passes words to the agent's parent, or to a child, which then goes on working.
func sendMessage(a *Agent, to, text string) error {
	if strings.TrimSpace(text) == "" {
		return errors.New("the message is empty")
	}
	if to == parentName && !a.isRoot() {
		log := a.team.log
		introduction := fmt.Sprintf("A message from your agent %q, which is not the user:", a.node.shortName())
		words := fmt.Sprintf("%.10000s", log.Gate().Text(text)) // redacted before it is cut short
		prompt := record.RelayedPrompt(event.FromChild, log.Sanitize(introduction), log.Sanitize(words))
		return a.node.parent.journal.post(prompt)
	}

	child, err := a.node.child(to)
	if err != nil {
		return err
	}
	if a.Planning() && !startedInPlanMode(child) {
		return fmt.Errorf("the agent %q can write, so it must rest until the user accepts the plan", to)
	}
	a.team.family.mu.Lock()
	defer a.team.family.mu.Unlock()
	if child.node.run == nil {
		if err := a.node.mayLaunch(); err != nil {
			return err
		}
	}
	return instruct(child, "A message from your parent. Answer with exarch-agents `reply VALUE.", text)
}
