package transcript

import (
	"fmt"
	"strings"
	"time"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/paint"
	"github.com/exarch-go/exarch/internal/report"
	"github.com/exarch-go/exarch/internal/tui/markup"
)

// This file has the content for the commands that are the user's, and not the model's.

// maxUserOutputRows is how much of a finished command's output is shown until its block is fully open.
const maxUserOutputRows = 30

// A verification is a verify command, or a check that failed.
type verification struct {
	event.Verdict
	running bool
	took    time.Duration
}

func (v *verification) Mark(hue paint.Ink, _ Detail) paint.Span {
	switch {
	case v.running:
		return hue.Of(paint.MarkVerify)
	case v.Extra != "":
		return paint.Faint.Of(paint.MarkVerify)
	case v.Status == 0:
		return paint.Good.Bold(paint.MarkPassed)
	}
	return paint.Bad.Bold(paint.MarkError)
}

func (v *verification) Rows(width int, detail Detail) []paint.Row {
	verb := report.Verb(v.Verify)
	if v.Extra != "" {
		verb += ":"
	}
	command := paint.Line{paint.Faint.Of(verb + " "), paint.Plain.Of(v.Command)}
	rows := []paint.Row{fitWithSuffix(width, command, v.outcome(), durationSpan(v.took))}
	output := withoutLabels(v.Output, v.Status)
	if detail == Whole {
		return append(rows, outputRows(width, output)...)
	}
	if v.Extra != "" && !v.running {
		return rows
	}
	return append(rows, lastOutputRows(output, recentRows, width)...)
}

func (v *verification) outcome() paint.Span {
	switch {
	case v.running:
		return paint.Span{}
	case v.Extra != "":
		return paint.Faint.Of("  " + report.Outcome(&v.Verdict))
	case v.Status == 0:
		return paint.Good.Of("  passed")
	}
	return paint.Bad.Of("  failed")
}

// A UserCommand is the content for a command that the user runs in their own shell.
type UserCommand struct {
	Source  string
	Output  string
	Running bool
	Status  int
}

// Mark returns the shell's mark.
func (*UserCommand) Mark(paint.Ink, Detail) paint.Span { return paint.Warn.Bold(paint.MarkShell) }

// Rows shows the source, the output and any failure.
func (c *UserCommand) Rows(width int, detail Detail) []paint.Row {
	rows := markup.Code(width, "ral", c.Source)
	if c.Running {
		return append(rows, lastOutputRows(c.Output, 2*recentRows, width)...)
	}

	if c.Output != "" {
		output := paint.Break(width, paint.Plain.Of(strings.TrimRight(c.Output, "\n")))
		if hidden := len(output) - maxUserOutputRows; detail != Whole && hidden > 1 {
			rows = append(rows, omissionRow(width, hidden, "earlier line"))
			output = output[hidden:]
		}
		rows = append(rows, output...)
	}
	if c.Status != 0 {
		rows = append(rows, paint.Fit(width, paint.Bad.Of(fmt.Sprintf("exit %d", c.Status))))
	}
	return rows
}
