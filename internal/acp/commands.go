package acp

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/internal/paint"
	"github.com/exarch-go/exarch/internal/report"
)

// A command is a prompt that starts with a slash, and acts on the session in place of asking the model.
type command struct {
	name        string
	description string
	hint        string // what may follow the name; empty if nothing may
	// run returns text for the user, which may be empty.
	run func(ctx context.Context, argument string) (string, error)
}

func (t *thread) commands() []command {
	return []command{
		{name: "undo", description: "Take back what the last task did to files", run: t.undo},
		{name: "redo", description: "Take back the last undo", run: t.redo},
		{name: "verify", description: "Run the tests, and compare them with HEAD", hint: "revision", run: t.verify},
		{name: "review", description: "Have a fresh agent review the changes", hint: "revision", run: t.review},
		{name: "report", description: "Sum the session's work up for a pull request", run: t.report},
		{name: "compact", description: "Summarise the conversation to make room", run: t.compact},
		{name: "model", description: "Show the model, or change it", hint: "provider/model", run: t.model},
		{name: "effort", description: "Show how hard the model thinks, or change it",
			hint: strings.Join(exarch.Efforts(), "|"), run: t.effort},
		{name: "rename", description: "Name this session", hint: "name", run: t.rename},
		{name: "policy", description: "Show what the agent may do, and what enforces that", run: t.policy},
		{name: "workers", description: "List or stop what runs in the background",
			hint: report.WorkersArguments, run: t.workers},
	}
}

func (t *thread) undo(ctx context.Context, _ string) (string, error) {
	_, err := t.session.Undo(ctx, exarch.UndoOptions{})
	return "", err
}

func (t *thread) redo(ctx context.Context, _ string) (string, error) {
	_, err := t.session.Undo(ctx, exarch.UndoOptions{Redo: true})
	return "", err
}

func (t *thread) verify(ctx context.Context, revision string) (string, error) {
	end, err := t.session.Verify(ctx, revision)
	if err != nil {
		return "", err
	}
	return report.Verification(end.Verification), nil
}

func (t *thread) review(ctx context.Context, revision string) (string, error) {
	review, err := t.session.Review(ctx, exarch.ReviewOptions{Revision: revision})
	if err != nil {
		return "", err
	}
	var text strings.Builder
	err = report.WriteReview(&text, paint.Unstyled, review)
	return text.String() + review.Error, err
}

func (t *thread) report(ctx context.Context, _ string) (string, error) {
	summed, err := t.session.Report(ctx)
	if err != nil {
		return "", err
	}
	return summed.Markdown(), nil
}

func (t *thread) compact(ctx context.Context, _ string) (string, error) {
	return "", t.session.Compact(ctx)
}

func (t *thread) model(ctx context.Context, name string) (string, error) {
	if name == "" {
		return t.session.Model().Name(), nil
	}
	return "", t.session.SwitchModel(ctx, name)
}

func (t *thread) effort(ctx context.Context, level string) (string, error) {
	if level == "" {
		return t.session.Model().Effort, nil
	}
	return "", t.session.SetEffort(ctx, level)
}

func (t *thread) rename(_ context.Context, name string) (string, error) {
	return "", t.session.Rename(name)
}

func (t *thread) policy(context.Context, string) (string, error) { return t.session.Policy(), nil }

func (t *thread) workers(_ context.Context, arguments string) (string, error) {
	running := t.session.Workers()
	if arguments != "" {
		ids, err := report.WorkersToStop(arguments, running)
		if err != nil {
			return "", err
		}
		return "", t.session.StopWorkers(ids...)
	}
	if len(running) == 0 {
		return report.NoWorkers, nil
	}
	var text strings.Builder
	for _, worker := range running {
		fmt.Fprintf(&text, "%d  %s\n", worker.ID, report.Worker(worker))
	}
	return text.String() + report.WorkersHint, nil
}

// splitCommand returns the word after a leading slash, and what follows it. The name is "" if there is no slash.
func splitCommand(text string) (name, argument string) {
	text, hasSlash := strings.CutPrefix(strings.TrimSpace(text), "/")
	if !hasSlash || text == "" {
		return "", ""
	}
	name = strings.Fields(text)[0]
	return name, strings.TrimSpace(strings.TrimPrefix(text, name))
}

// findCommand returns nil unless the prompt is a command.
func (t *thread) findCommand(blocks []sdk.ContentBlock) (found *command, argument string) {
	if len(blocks) == 0 || blocks[0].Text == nil {
		return nil, ""
	}
	name, argument := splitCommand(blocks[0].Text.Text)
	for _, c := range t.commands() {
		if c.name == name {
			return &c, argument
		}
	}
	return nil, ""
}

func (t *thread) runCommand(ctx context.Context, c *command, argument string) error {
	if argument != "" && c.hint == "" {
		return fmt.Errorf("/%s takes nothing after it", c.name)
	}
	text, err := c.run(ctx, argument)
	t.catchUp(ctx)
	if text != "" {
		t.send(sdk.UpdateAgentMessageText(fenced("", text)))
	}
	return err
}

// offerCommands tells the editor what it can complete after a slash.
func (t *thread) offerCommands(skills []exarch.Skill) {
	var offered []sdk.AvailableCommand
	for _, c := range t.commands() {
		offered = append(offered, availableCommand(c.name, c.description, c.hint))
	}
	for _, skill := range skills {
		if slices.ContainsFunc(offered, func(c sdk.AvailableCommand) bool { return c.Name == skill.Name }) {
			skill.Name = skill.FullName
		}
		hint := cmp.Or(skill.Hint, "what to do")
		offered = append(offered, availableCommand(skill.Name, title(skill.Description), hint))
	}
	t.send(sdk.SessionUpdate{AvailableCommandsUpdate: &sdk.SessionAvailableCommandsUpdate{AvailableCommands: offered}})
}

func availableCommand(name, description, hint string) sdk.AvailableCommand {
	available := sdk.AvailableCommand{Name: name, Description: description}
	if hint != "" {
		available.Input = &sdk.AvailableCommandInput{Unstructured: &sdk.UnstructuredCommandInput{Hint: hint}}
	}
	return available
}
