package tui

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/report"
	"github.com/exarch-go/exarch/internal/tui/transcript"
)

// These commands show or take back what tasks have changed.

func (c *commands) diff(scope string) {
	if scope != "" && scope != "all" {
		c.viewport.addError(errors.New("usage: /diff [all]"))
		return
	}
	c.connection.runBesideJob(func(ctx context.Context, session session) (callback, error) {
		changes, err := session.Diff(ctx, scope == "all")
		return func() { c.showChanges(changes) }, err
	})
}

func (c *commands) showChanges(changes []event.Change) {
	if len(changes) == 0 {
		c.viewport.addNotice("no task of this session has changes in effect")
		return
	}
	var diffs []transcript.Content
	for _, change := range changes {
		diffs = append(diffs, transcript.WholeDiff(change))
	}
	c.viewport.showPage(report.Count(len(changes), "file")+" changed", diffs...)
}

func (c *commands) undo(string) { c.previewUndo(exarch.UndoOptions{}) }

func (c *commands) redo(string) { c.previewUndo(exarch.UndoOptions{Redo: true}) }

// previewUndo lists the files that would go back, and asks.
func (c *commands) previewUndo(options exarch.UndoOptions) {
	preview := options
	preview.DryRun = true
	c.connection.startJob("looking at the files", func(ctx context.Context, session session) (callback, error) {
		outcome, err := session.Undo(ctx, preview)
		if err != nil {
			return nil, err
		}
		question := &dialog{
			title: "Put these files back?",
			body:  textBody(outcome.Description),
			choices: []choice{
				{key: "y", label: "Yes", onChoose: func() { c.applyUndo(options) }},
				{key: "n", label: "No"},
			},
		}
		if outcome.Unclear {
			all := options
			all.Force = true
			question.choices = slices.Insert(question.choices, 1, choice{
				key:      "a",
				label:    "Yes, and those that may be mine",
				onChoose: func() { c.applyUndo(all) },
			})
		}
		return func() { c.dialogs.push(question) }, nil
	})
}

func (c *commands) applyUndo(options exarch.UndoOptions) {
	c.connection.startJob("putting files back", func(ctx context.Context, session session) (callback, error) {
		// The session reports the outcome as a notice.
		_, err := session.Undo(ctx, options)
		return nil, err
	})
}

func (c *commands) rewind(string) {
	prompts := c.viewport.transcript.TaskPrompts
	if len(prompts) == 0 {
		c.viewport.addNotice("there is no task to take back")
		return
	}
	var choices []choice
	for i, prompt := range slices.Backward(prompts) {
		count := len(prompts) - i
		choices = append(choices, choice{
			label:    cmp.Or(prompt, "(the task before, continued)"),
			detail:   "takes back " + report.Count(count, "task"),
			onChoose: func() { c.tasks.rewind(count) },
		})
	}
	c.dialogs.push(&dialog{
		title:      "Rewind to before",
		body:       textBody("Files, bindings and conversation go back together. Your own changes are kept."),
		choices:    choices,
		filterable: true,
	})
}
