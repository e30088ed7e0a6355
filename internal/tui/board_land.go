package tui

import (
	"context"
	"errors"
	"strings"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/internal/paint"
	"github.com/exarch-go/exarch/internal/report"
	"github.com/exarch-go/exarch/internal/tui/transcript"
)

// This file shows a task's changes from the board, and lands them.

func (b *board) diff(task exarch.TaskStatus) {
	b.run(b.begin(task, "reading", nil), func() callback {
		patch, err := b.setup.Tasks().Diff(b.background.ctx, task.ID)
		var contents []transcript.Content
		for _, file := range splitPatch(b.viewport.secrets.redact(string(patch))) {
			contents = append(contents, file)
		}
		return func() {
			switch {
			case err != nil:
				b.outcome = b.problem(err)
			case len(contents) == 0:
				b.outcome = transcript.Notice(task.Name + " has changed nothing")
			case b.isOpen:
				b.current = task.ID // which the page's keys are for
				b.viewport.showPage(task.Name+" · "+report.Count(len(contents), "file")+" changed", contents...)
			}
		}
	})
}

func canLand(task exarch.TaskStatus) bool {
	return !task.State.IsActive() && (task.State != exarch.TaskLanded || task.Undone)
}

func (b *board) askToLand(task exarch.TaskStatus) {
	landWith := func(options exarch.LandOptions) func() { return func() { b.land(task, options) } }
	askForBranch := func() {
		b.dialogs.push(&dialog{
			title:  "Name of the new branch",
			onText: func(name string) { b.land(task, exarch.LandOptions{Branch: name}) },
		})
	}
	b.dialogs.push(&dialog{
		title: "Land " + task.Name + "?",
		body:  textBody("It is merged with your files as they are now, and verified in a copy, before they change."),
		choices: []choice{
			{key: "y", label: "Yes", onChoose: landWith(exarch.LandOptions{})},
			{key: "c", label: "Yes, and commit it", onChoose: landWith(exarch.LandOptions{Commit: true})},
			{key: "b", label: "Commit it on a new branch…", onChoose: askForBranch},
			{key: "n", label: "No"},
		},
	})
}

// land goes on if the user closes the board. If they leave exarch, it changes all of their files or none.
func (b *board) land(task exarch.TaskStatus, options exarch.LandOptions) {
	ctx, cancel := context.WithCancel(b.background.ctx)
	landing := b.begin(task, "landing", cancel)
	options.Progress = func(text string) { b.background.post(func() { landing.step = text }) }
	options.Confirm = func(ctx context.Context, question exarch.LandQuestion) bool {
		return b.confirmLanding(ctx, task, question)
	}
	b.run(landing, func() callback {
		defer cancel()
		landed, err := b.setup.Tasks().Land(ctx, task.ID, options)
		if landed == nil && ctx.Err() != nil {
			err = ctx.Err() // whichever step it was that failed for that
		}
		return func() { b.showLanding(task, landed, err) }
	})
}

// confirmLanding is called in the background.
func (b *board) confirmLanding(ctx context.Context, task exarch.TaskStatus, question exarch.LandQuestion) bool {
	files := splitPatch(question.Diff)
	body := func(width int) []paint.Row {
		rows := textBody(question.Text)(width)
		for _, file := range files {
			rows = append(rows, paint.Row{})
			rows = append(rows, file.Rows(width, transcript.Whole)...)
		}
		return rows
	}
	given := make(chan bool, 1)
	refuse := func() { given <- false }
	asking := &dialog{
		title:       "Land " + task.Name + " all the same?",
		body:        body,
		unrequested: true,
		onCancel:    refuse,
		choices: []choice{
			{key: "n", label: "No, change nothing", onChoose: refuse},
			{key: "y", label: "Yes, land it", onChoose: func() { given <- true }},
		},
	}
	b.background.post(func() {
		b.dialogs.push(asking)
		b.terminal.notify("Landing " + task.Name + " needs your answer.")
	})

	select {
	case agrees := <-given:
		return agrees
	case <-ctx.Done():
		b.background.post(func() { b.dialogs.remove(asking) })
		return false
	}
}

func (b *board) showLanding(task exarch.TaskStatus, landed *exarch.Landing, err error) {
	refusal, wasRefused := errors.AsType[*exarch.LandError](err)
	switch {
	case landed != nil:
		b.conclude(landingOutcome{mark: paint.Good.Bold(paint.MarkPassed), task: task.Name, text: landed.Description})
		b.showError(err)
		b.terminal.notify(task.Name + " has landed.")
		return
	case errors.Is(err, context.Canceled):
		b.conclude(transcript.Warning("landing " + task.Name + " was stopped, and nothing has changed"))
		return
	}

	text := b.viewport.secrets.redact(err.Error())
	b.conclude(landingOutcome{mark: paint.Bad.Bold(paint.MarkError), task: task.Name, text: text})
	b.terminal.notify(task.Name + " has not landed.")
	if wasRefused && refusal.CanResolve {
		b.offerToResolve(task)
	}
}

func (b *board) offerToResolve(task exarch.TaskStatus) {
	resolve := func() {
		b.run(b.begin(task, "updating", nil), func() callback {
			err := b.setup.Tasks().Resolve(b.background.ctx, task.ID)
			return func() {
				if err != nil {
					b.showError(err)
					return
				}
				b.conclude(transcript.Notice(task.Name + " is at work on it; land it again when it is done"))
			}
		})
	}
	b.dialogs.push(&dialog{
		title:       "Have the agent of " + task.Name + " resolve it?",
		body:        textBody("Its copy is brought up to date with your files, which stay as they are."),
		unrequested: true,
		choices:     []choice{{key: "y", label: "Yes", onChoose: resolve}, {key: "n", label: "No"}},
	})
}

// A landingOutcome is the block that says what came of a landing.
type landingOutcome struct {
	mark       paint.Span
	task, text string
}

func (o landingOutcome) Mark(paint.Ink, transcript.Detail) paint.Span { return o.mark }

func (o landingOutcome) Rows(width int, _ transcript.Detail) []paint.Row {
	return paint.Wrap(width, o.mark.Ink.Bold(o.task+": "), paint.Plain.Of(strings.TrimSpace(o.text)))
}
