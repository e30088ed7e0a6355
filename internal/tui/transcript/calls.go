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

const (
	// maxGroupSize bounds the work of laying a group out, which is done whole at each change.
	maxGroupSize = 50
	// maxOpenCalls is how many of its last calls a group shows while it grows.
	maxOpenCalls = 4
	// maxTalliedCalls is how many calls a folded group names, which is more than a row has room for.
	maxTalliedCalls = 20
)

// A callGroup is the calls that came one after another, with no prose between them.
type callGroup struct {
	calls []*call
	// reasoning has what the model thought before the call at each index.
	reasoning map[int]string
	// open says that the group may still grow. It shows its last calls meanwhile.
	open bool
}

// addReasoning notes what the model has thought before its next call.
func (g *callGroup) addReasoning(text string) {
	if g.reasoning == nil {
		g.reasoning = map[int]string{}
	}
	g.reasoning[len(g.calls)] += text
}

func (g *callGroup) isFolded(detail Detail) bool { return detail == Tally && !g.open }

func (g *callGroup) Mark(hue paint.Ink, detail Detail) paint.Span {
	bytes := 0
	for _, c := range g.calls {
		bytes += len(c.Command)
		if c.result != nil {
			bytes += len(c.result.Text)
		}
	}
	listsCalls := len(g.calls) > 1 && !g.isFolded(detail)
	if detail == Whole || listsCalls {
		return hue.Sized(paint.MarkOpen, bytes)
	}
	return hue.Sized(paint.MarkCalls, bytes)
}

func (g *callGroup) Rows(width int, detail Detail) []paint.Row {
	if len(g.calls) == 1 {
		return g.calls[0].rows(width, detail)
	}
	rows := []paint.Row{g.tallyRow(width, detail)}
	if g.isFolded(detail) {
		return rows
	}

	first := 0
	if detail == Tally {
		first = max(0, len(g.calls)-maxOpenCalls)
	}
	innerWidth := width - paint.IndentWidth
	for i := first; i < len(g.calls); i++ {
		if detail == Whole && g.reasoning[i] != "" {
			thought := thinking{text: g.reasoning[i]}
			mark := paint.Faint.Of(paint.MarkThinking + " ")
			rows = append(rows, paint.IndentAfter(thought.Rows(innerWidth, detail), mark)...)
		}
		c := g.calls[i]
		rows = append(rows, paint.IndentAfter(c.rows(innerWidth, detail), c.statusMark())...)
	}
	return rows
}

// tallyRow counts the calls. If the group is folded, it also names them.
func (g *callGroup) tallyRow(width int, detail Detail) paint.Row {
	var took time.Duration
	failed := 0
	for _, c := range g.calls {
		took += c.took
		if c.failed() {
			failed++
		}
	}

	tally := paint.Line{paint.Plain.Of(report.Count(len(g.calls), "call"))}
	if failed > 0 {
		tally = append(tally, paint.Bad.Of(fmt.Sprintf(", %d failed", failed)))
	}
	if g.isFolded(detail) {
		separator := ": "
		for _, c := range g.calls[:min(len(g.calls), maxTalliedCalls)] {
			tally = append(tally, paint.Faint.Of(separator+report.Summary(&c.Call)))
			separator = ", "
		}
	}
	return fitWithSuffix(width, tally, durationSpan(took))
}

// A call is one program that the model ran.
type call struct {
	event.Call
	started time.Time
	took    time.Duration
	// result is nil while the call runs, and recentOutput has the end of its output meanwhile.
	result       *event.Result
	recentOutput string
}

func (c *call) failed() bool { return c.result != nil && c.result.Status != 0 }

// wasRefused reports whether none of the program ran, as when it has a mistake in its types.
func (c *call) wasRefused() bool { return c.failed() && c.result.Refused }

func (c *call) statusMark() paint.Span {
	switch {
	case c.result == nil:
		return paint.Faint.Of(paint.MarkCalls + " ")
	case c.failed():
		return paint.Bad.Of(paint.MarkError + " ")
	}
	return paint.Good.Of(paint.MarkPassed + " ")
}

// outcome says how the call failed, if it did, and how long it took.
func (c *call) outcome() paint.Line {
	failure := ""
	switch {
	case c.wasRefused():
		failure = "  did not run"
	case c.failed():
		failure = fmt.Sprintf("  exit %d", c.result.Status)
	}
	return paint.Line{paint.Bad.Of(failure), durationSpan(c.took)}
}

func (c *call) rows(width int, detail Detail) []paint.Row {
	innerWidth := width - paint.IndentWidth
	var rows []paint.Row
	if detail == Whole {
		rows = c.sourceRows(width)
	} else {
		rows = []paint.Row{c.summaryRow(width)}
	}

	switch {
	case c.result == nil:
		rows = append(rows, paint.Indent(lastOutputRows(c.recentOutput, recentRows, innerWidth))...)
	case detail == Whole:
		output := outputRows(innerWidth, withoutLabels(c.result.Text, c.result.Status))
		rows = append(rows, paint.IndentAfter(output, paint.Faint.Of("⇒ "))...)
	case c.wasRefused():
		reason, _, _ := strings.Cut(c.result.Text, "\n")
		rows = append(rows, paint.Fit(width, paint.Faint.Of("  "+reason)))
	}
	return rows
}

func (c *call) summaryRow(width int) paint.Row {
	summary := report.Summary(&c.Call)
	if c.Description == "" {
		return fitWithSuffix(width, markup.Highlight("ral", summary), c.outcome()...)
	}
	return fitWithSuffix(width, paint.Line{paint.Plain.Of(summary)}, c.outcome()...)
}

// sourceRows shows the whole program, below its description if it has one.
func (c *call) sourceRows(width int) []paint.Row {
	if c.Description == "" {
		source := markup.Highlight("ral", strings.TrimSpace(c.Command))
		return paint.Break(width, append(source, c.outcome()...)...)
	}
	rows := []paint.Row{c.summaryRow(width)}
	if c.Command != "" {
		rows = append(rows, paint.Indent(markup.Code(width-paint.IndentWidth, "ral", c.Command))...)
	}
	return rows
}
