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
	recentRows = 5  // of a running command's output
	maxGroup   = 50 // calls; a group is laid out whole at each change
)

// A group is a burst of calls.
type group struct {
	calls    []*call
	thoughts map[int]string // before the call of that index
	live     bool           // it may still grow, and is open meanwhile
}

type call struct {
	event.Call
	started time.Time
	took    time.Duration
	result  *event.Result // nil while it runs
	recent  string
}

func (c *call) failed() bool { return c.result != nil && c.result.Status != 0 }

func (g *group) think(text string) {
	if g.thoughts == nil {
		g.thoughts = map[int]string{}
	}
	g.thoughts[len(g.calls)] += text
}

func (g *group) Mark(hue paint.Ink, d Detail) paint.Span {
	mark, bytes := paint.MarkCalls, 0
	for _, c := range g.calls {
		bytes += len(c.Command)
		if c.result != nil {
			bytes += len(c.result.Text)
		}
	}
	if d == Whole || len(g.calls) > 1 && (d == Summaries || g.live) {
		mark = paint.MarkOpen
	}
	return paint.Span{Text: mark, Style: hue.Sized(bytes)}
}

func (g *group) Rows(width int, d Detail) (rows []paint.Row) {
	const mostLive = 4
	if len(g.calls) == 1 {
		return g.calls[0].rows(width, d)
	}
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
	if d == Tally && !g.live {
		for i, c := range g.calls[:min(len(g.calls), 20)] {
			tally = append(tally, paint.Faint.Of([]string{": ", ", "}[min(i, 1)]+report.Summary(&c.Call)))
		}
		return []paint.Row{timed(width, tally, paint.Faint.Of(lasting(took)))}
	}
	rows = append(rows, timed(width, tally, paint.Faint.Of(lasting(took))))
	for i, c := range g.calls {
		if d == Tally && i < len(g.calls)-mostLive {
			continue
		}
		if d == Whole && g.thoughts[i] != "" {
			rows = append(rows, paint.Indent((&thinking{g.thoughts[i]}).Rows(width-2, d), paint.Faint.Of(paint.MarkThinking+" "), paint.Plain.Of("  "))...)
		}
		mark := paint.Good.Of(paint.MarkPassed + " ")
		if c.failed() {
			mark = paint.Bad.Of(paint.MarkError + " ")
		} else if c.result == nil {
			mark = paint.Faint.Of(paint.MarkCalls + " ")
		}
		rows = append(rows, paint.Indent(c.rows(width-2, d), mark, paint.Plain.Of("  "))...)
	}
	return rows
}

// lasting says how long something took, unless that is too short to care about.
func lasting(d time.Duration) string {
	if d < 100*time.Millisecond {
		return ""
	}
	return "  " + report.Duration(d)
}

// timed shortens a line so that what follows it stays in view.
func timed(width int, line paint.Line, after ...paint.Span) paint.Row {
	end := paint.Fit(width/2, after...)
	return paint.Join(paint.Fit(width-end.Width(), line...), end)
}

func (c *call) rows(width int, d Detail) []paint.Row {
	summary := paint.Line{paint.Plain.Of(report.Summary(&c.Call))}
	status := ""
	if c.Description == "" {
		summary = markup.Highlight("ral", summary[0].Text)
	}
	if c.failed() && c.result.Refused {
		status = "  did not run"
	} else if c.failed() {
		status = fmt.Sprintf("  exit %d", c.result.Status)
	}
	outcome := paint.Line{paint.Bad.Of(status), paint.Faint.Of(lasting(c.took))}
	rows := []paint.Row{timed(width, summary, outcome...)}
	if d == Whole && c.Description == "" { // the source is its own summary
		rows = paint.Break(width, append(markup.Highlight("ral", strings.TrimSpace(c.Command)), outcome...)...)
	} else if d == Whole && c.Command != "" {
		rows = append(rows, indent(markup.Code(width-2, "ral", c.Command))...)
	} else if d < Whole && c.failed() && c.result.Refused {
		reason, _, _ := strings.Cut(c.result.Text, "\n")
		rows = append(rows, paint.Fit(width, paint.Faint.Of("  "+reason)))
	}
	if c.result == nil {
		rows = append(rows, indent(tail(c.recent, recentRows, width-2))...)
	} else if output := bare(c.result.Text, c.result.Status); d == Whole && output != "" {
		rows = append(rows, paint.Indent(paint.Break(width-2, paint.Faint.Of(strings.TrimRight(output, "\n"))), paint.Faint.Of("⇒ "), paint.Plain.Of("  "))...)
	}
	return rows
}

// bare takes from a result the labels that the rows around it make needless.
func bare(result string, status int) string {
	for _, label := range []string{"STDOUT:\n", "VALUE:\n"} {
		if rest, ok := strings.CutPrefix(result, label); ok {
			result = rest
			break
		}
	}
	return strings.TrimSuffix(result, fmt.Sprintf("EXIT: %d", status))
}

// A verdict is a verify command, or a check that failed.
type verdict struct {
	event.Verdict
	running bool
	took    time.Duration
}

func (v *verdict) Mark(hue paint.Ink, _ Detail) paint.Span {
	if v.running {
		return hue.Of(paint.MarkVerify)
	} else if v.Status == 0 {
		return paint.Good.Bold(paint.MarkPassed)
	}
	return paint.Bad.Bold(paint.MarkError)
}

func (v *verdict) Rows(width int, d Detail) []paint.Row {
	line := paint.Line{paint.Faint.Of(report.Verb(v.Verify) + " "), paint.Plain.Of(v.Command)}
	outcome := paint.Good.Of("  passed")
	if v.running {
		outcome.Text = ""
	} else if v.Status != 0 {
		outcome = paint.Bad.Of("  failed")
	}
	rows := []paint.Row{timed(width, line, outcome, paint.Faint.Of(lasting(v.took)))}
	output := bare(v.Output, v.Status)
	if d == Whole && output != "" {
		return append(rows, paint.Break(width, paint.Faint.Of(strings.TrimRight(output, "\n")))...)
	}
	return append(rows, tail(output, recentRows, width)...)
}

// A Shell is a command that the user runs themselves.
type Shell struct {
	Command, Output string
	Running         bool
	Status          int
}

func (*Shell) Mark(paint.Ink, Detail) paint.Span { return paint.Warn.Bold(paint.MarkShell) }

func (s *Shell) Rows(width int, d Detail) []paint.Row {
	const most = 30
	rows := markup.Code(width, "ral", s.Command)
	if s.Running {
		return append(rows, tail(s.Output, 2*recentRows, width)...)
	}
	if s.Output != "" {
		output := paint.Break(width, paint.Plain.Of(strings.TrimRight(s.Output, "\n")))
		if hidden := len(output) - most; d < Whole && hidden > 1 {
			output = append([]paint.Row{paint.Fit(width, paint.Faint.Of("… "+report.Count(hidden, "earlier line")))}, output[hidden:]...)
		}
		rows = append(rows, output...)
	}
	if s.Status != 0 {
		rows = append(rows, paint.Fit(width, paint.Bad.Of(fmt.Sprintf("exit %d", s.Status))))
	}
	return rows
}
