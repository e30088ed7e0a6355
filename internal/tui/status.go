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
	// contextWarningShare is how full the model's window is when the status line starts to warn of it.
	contextWarningShare = 0.7
	// statusSpacing counts the status line's margins, and the least gap between its two halves.
	statusSpacing = 5
)

// A statusForm is one way to word the status line.
type statusForm struct{ left, right paint.Line }

// statusRow shows the model, the sandbox, the context and the spend, as briefly as the width needs.
func statusRow(width int, model exarch.Model, t *transcript.Transcript) paint.Row {
	if model.ID == "" {
		return paint.Row{} // no session has been opened yet
	}
	forms := statusForms(model, t)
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
func statusForms(model exarch.Model, t *transcript.Transcript) []statusForm {
	name := paint.Plain.Of(model.Name())
	shortName := paint.Plain.Of(path.Base(model.Name()))
	grant := paint.Faint.Of("grant " + t.Run.Profile)
	sandbox := paint.Faint.Of("sandbox " + t.Sandbox.Kind)
	shortSandbox := paint.Faint.Of(t.Sandbox.Kind)
	if confinesNothing(t.Sandbox.Kind) {
		sandbox = paint.Bad.Bold(sandbox.Text)
		shortSandbox = sandbox
	}

	share := float64(t.Root().ContextTokens) / float64(max(model.Window, 1))
	percent := fmt.Sprintf("%.0f%%", 100*share)
	ink := paint.Faint
	if share > contextWarningShare {
		ink = paint.Warn
	}
	spend := paint.Faint.Of(report.Cost(&t.Total))
	dot := paint.Faint.Of(" · ")
	withBar := slices.Concat(
		paint.Line{paint.Faint.Of("context ")},
		bar(contextBarWidth, share, ink),
		paint.Line{ink.Of(" " + percent), dot, spend},
	)

	return []statusForm{
		{left: paint.Line{name, dot, grant, dot, sandbox}, right: withBar},
		{left: paint.Line{name, dot, sandbox}, right: withBar},
		{left: paint.Line{shortName, dot, sandbox}, right: paint.Line{ink.Of("context " + percent), dot, spend}},
		{left: paint.Line{shortSandbox, dot, shortName}, right: paint.Line{ink.Of(percent), dot, spend}},
	}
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
	waited := time.Since(activity.Since)
	if waited >= time.Minute {
		label = fmt.Sprintf("%d min · %s", int(waited.Minutes()), label)
	}

	line := bar(min(waitingBarWidth, width/3), waitShare(waited), paint.Hue(agent.Name))
	return paint.Fit(width, append(line, paint.Faint.Of(" "+label))...)
}
