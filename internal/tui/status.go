package tui

import (
	"fmt"
	"math"
	"path"
	"slices"
	"time"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/internal/paint"
	"github.com/exarch-go/exarch/internal/report"
	"github.com/exarch-go/exarch/internal/tui/transcript"
)

const (
	contextBarWidth = 8
	waitingBarWidth = 20
	streamStep      = 10 // tokens
	// contextWarningShare is how full the model's window is when the status line starts to warn of it.
	contextWarningShare = 0.7
	// statusSpacing counts the status line's margins, and the least gap between its two halves.
	statusSpacing = 5
)

// A statusForm is one way to word the status line.
type statusForm struct{ left, right paint.Line }

// statusRow shows the model, the sandbox, the background tasks, the context
// and the spend, as briefly as the width needs.
func statusRow(width int, model exarch.Model, t *transcript.Transcript, tasks taskCount) paint.Row {
	if model.ID == "" {
		return paint.Row{} // no session has been opened yet
	}
	forms := statusForms(model, t, tasks)
	for _, form := range forms {
		left := paint.Text(form.left...)
		right := paint.Fit(width, form.right...)
		if left.Width()+right.Width()+statusSpacing <= width {
			left = left.Decorate(paint.Plain.Of("  "))
			return paint.Join(left.Pad(width-right.Width()-1), right)
		}
	}

	// Not even the shortest form fits, so it loses its margins and is cut.
	shortest := forms[len(forms)-1]
	right := paint.Fit(width, shortest.right...)
	room := width - right.Width()
	return paint.Join(paint.Fit(room-1, shortest.left...).Pad(room), right)
}

// statusForms returns the forms of the status line, the longest first.
func statusForms(model exarch.Model, t *transcript.Transcript, tasks taskCount) []statusForm {
	name := paint.Line{paint.Plain.Of(model.Name())}
	shortName := paint.Line{paint.Plain.Of(path.Base(model.Name()))}
	var grant, sandbox, shortSandbox paint.Line
	// A task whose copy is still being made has had no run.
	if t.Run.Profile != "" {
		grant = paint.Line{paint.Faint.Of("grant " + t.Run.Profile)}
		sandbox = paint.Line{paint.Faint.Of("sandbox " + t.Sandbox.Kind)}
		shortSandbox = paint.Line{paint.Faint.Of(t.Sandbox.Kind)}
	}
	if confinesNothing(t.Sandbox.Kind) {
		sandbox = paint.Line{paint.Bad.Bold("sandbox " + t.Sandbox.Kind)}
		shortSandbox = sandbox
	}

	spend := paint.Line{paint.Faint.Of(report.Cost(&t.Total))}
	withBar, withWord, bare := contextForms(t.Root().ContextTokens, model.Window)
	return []statusForm{
		{left: dotted(name, grant, sandbox), right: dotted(tasks.long(), withBar, spend)},
		{left: dotted(name, sandbox), right: dotted(tasks.long(), withBar, spend)},
		{left: dotted(shortName, sandbox), right: dotted(tasks.long(), withWord, spend)},
		{left: dotted(shortName, sandbox), right: dotted(tasks.short(), withWord, spend)},
		{left: dotted(shortSandbox, shortName), right: dotted(tasks.short(), bare, spend)},
		{left: dotted(shortSandbox, shortName), right: dotted(bare, spend)},
	}
}

// contextForms says how full the model's window is. The window of a task that is shown from its record is not known.
func contextForms(tokens, window int) (withBar, withWord, bare paint.Line) {
	if window == 0 {
		return nil, nil, nil
	}
	share := float64(tokens) / float64(window)
	percent := fmt.Sprintf("%.0f%%", 100*share)
	ink := paint.Faint
	if share > contextWarningShare {
		ink = paint.Warn
	}
	withBar = slices.Concat(
		paint.Line{paint.Faint.Of("context ")},
		bar(contextBarWidth, share, ink),
		paint.Line{ink.Of(" " + percent)},
	)
	return withBar, paint.Line{ink.Of("context " + percent)}, paint.Line{ink.Of(percent)}
}

// confinesNothing reports whether exarch itself enforces nothing with this kind of sandbox.
func confinesNothing(kind string) bool {
	return kind == "none" || kind == "unavailable" || kind == "external"
}

// waitShare is how full the waiting bar is. It grows by a tenth each time the wait doubles.
func waitShare(wait time.Duration) float64 {
	const (
		doublings = 10   // which make 17 minutes
		offset    = 1.05 // a little over 1, so that the bar is never empty
	)
	return math.Log2(offset+max(wait.Seconds(), 0)) / doublings
}

// waitingRow shows what the agent on screen is waiting for, or else the main agent, or else the job.
func waitingRow(width int, v *viewport, job *job) paint.Row {
	agent := v.agent()
	if !agent.IsBusy() {
		agent = v.transcript.Root()
	}
	activity := agent.Activity
	if !agent.IsBusy() {
		activity = transcript.Activity{Label: job.label, Since: job.started}
	}

	label := activity.Label
	busyChildren := v.transcript.BusyChildren()
	switch {
	case job.interrupted:
		label = "stopping"
	case activity.Phase == transcript.BetweenSteps && busyChildren > 0:
		label = "waiting for " + report.Count(busyChildren, "agent")
	}
	// The count moves in steps, so that it shows life without flickering.
	if tokens := agent.Streamed() / streamStep * streamStep; tokens > 0 && agent.IsBusy() {
		label = fmt.Sprintf("%d tokens · %s", tokens, label)
	}
	waited := time.Since(activity.Since)
	if waited >= time.Minute {
		label = fmt.Sprintf("%d min · %s", int(waited.Minutes()), label)
	}

	line := bar(min(waitingBarWidth, width/3), waitShare(waited), paint.Hue(agent.Name))
	return paint.Fit(width, append(line, paint.Faint.Of(" "+label))...)
}
