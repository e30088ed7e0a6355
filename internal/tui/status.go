package tui

import (
	"fmt"
	"math"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/paint"
	"github.com/exarch-go/exarch/internal/report"
	"github.com/exarch-go/exarch/internal/tui/transcript"
)

// status has the model, the sandbox, the context and the spend, as briefly as the width needs.
func (m *model) status() paint.Row {
	t := m.transcript
	if m.modelName == "" {
		return paint.Row{}
	}
	sandbox := paint.Faint.Of(t.Sandbox.Kind)
	if slices.Contains([]string{"none", "unavailable", "external"}, t.Sandbox.Kind) {
		sandbox = paint.Bad.Bold("sandbox " + t.Sandbox.Kind)
	}
	share := float64(t.Root().Context) / float64(max(m.window, 1))
	ink := paint.Faint
	if share > 0.7 {
		ink = paint.Warn
	}
	percent := fmt.Sprintf("%.0f%%", 100*share)
	spend := paint.Faint.Of(report.Cost(&t.Total))
	dot := paint.Faint.Of(" · ")
	short := paint.Plain.Of(path.Base(m.modelName))
	gauge := slices.Concat(paint.Line{paint.Faint.Of("context ")}, bar(8, share, ink), paint.Line{ink.Of(" " + percent), dot, spend})
	named := paint.Span{Text: "sandbox " + t.Sandbox.Kind, Style: sandbox.Style}
	forms := [][2]paint.Line{
		{{paint.Plain.Of(m.modelName), dot, paint.Faint.Of("grant " + t.Run.Profile), dot, named}, gauge},
		{{paint.Plain.Of(m.modelName), dot, named}, gauge},
		{{short, dot, named}, {ink.Of("context " + percent), dot, spend}},
		{{sandbox, dot, short}, {ink.Of(percent), dot, spend}},
	}
	var left, right paint.Row
	for _, form := range forms {
		left = paint.Text(form[0]...)
		right = paint.Fit(m.width, form[1]...)
		if left.Width()+right.Width()+5 <= m.width {
			return paint.Join(left.Behind(paint.Plain.Of("  ")).Fill(m.width-right.Width()-1, paint.Bare), right)
		}
	}
	return paint.Join(paint.Fit(m.width-right.Width()-1, forms[3][0]...).Fill(m.width-right.Width(), paint.Bare), right)
}

// bar fills a share of a track, by half cells.
func bar(cells int, share float64, ink paint.Ink) paint.Line {
	halves := int(math.Ceil(min(max(share, 0), 1) * float64(2*cells)))
	return paint.Line{ink.Of(strings.Repeat("━", halves/2) + strings.Repeat("╸", halves%2)),
		{Text: strings.Repeat("┄", cells-(halves+1)/2), Style: ruleStyle}}
}

// waitShare grows with the logarithm of a wait, and is full after 17 minutes.
func waitShare(wait time.Duration) float64 { return math.Log2(1.05+max(wait.Seconds(), 0)) / 10 }

// waiting is the bar of what the viewed agent is waiting for.
func (m *model) waiting() paint.Row {
	a := m.viewed()
	if a.Doing == "" {
		a = m.transcript.Root()
	}
	what, since := a.Doing, a.Since
	if what == "" {
		what, since = m.job.what, m.job.since
	}
	if running := m.running(); what == "working" && running > 0 {
		what = "waiting for " + report.Count(running, "agent")
	}
	if m.job.interrupted {
		what = "stopping"
	}
	if minutes := int(time.Since(since).Minutes()); minutes > 0 {
		what = fmt.Sprintf("%d min · %s", minutes, what)
	}
	return paint.Fit(m.width, append(bar(min(20, m.width/3), waitShare(time.Since(since)), paint.Hue(a.Name)), paint.Faint.Of(" "+what))...)
}

func (m *model) running() (children int) {
	for _, a := range m.transcript.Agents[1:] {
		if a.Doing != "" {
			children++
		}
	}
	return children
}

// panel draws the agent tree and the task list, and says which rows are agents'. Where
// it takes rows from the transcript, each is there only while something in it is under way.
func (m *model) panel(width, height int, side bool) (rows []paint.Row, agents map[int]string) {
	t := m.transcript
	viewed := m.viewed()
	tasks := slices.ContainsFunc(viewed.Todo, func(item event.Item) bool { return item.Status != event.ItemDone }) || side && len(viewed.Todo) > 0
	if running := m.running(); len(t.Agents) > 1 && (side || running > 0 || viewed != t.Root()) && height > 2 {
		room := height - 1
		if tasks {
			room = max(2, height/2)
		}
		rows = []paint.Row{paint.Fit(width, paint.Plain.Bold("Agents"), paint.Faint.Of(fmt.Sprintf("  %d of %d running · tab", running, len(t.Agents)-1)))}
		agents = map[int]string{}
		for _, a := range around(t.Agents, slices.Index(t.Agents, viewed), room) {
			agents[len(rows)] = a.Name
			rows = append(rows, agentRow(width, a, a == viewed))
		}
		if side && tasks {
			rows = append(rows, paint.Row{})
		}
	}
	if room := height - len(rows) - 1; tasks && room > 0 {
		done := len(slices.DeleteFunc(slices.Clone(viewed.Todo), func(item event.Item) bool { return item.Status != event.ItemDone }))
		next := slices.IndexFunc(viewed.Todo, func(item event.Item) bool { return item.Status != event.ItemDone })
		rows = append(rows, paint.Fit(width, paint.Plain.Bold("Tasks"), paint.Faint.Of(fmt.Sprintf("  %d of %d done", done, len(viewed.Todo)))))
		for _, item := range around(viewed.Todo, next, room) {
			rows = append(rows, paint.Fit(width, report.Item(item)...))
		}
	}
	return rows, agents
}

// around gives at most n items, with the one at an index near their middle.
func around[T any](items []T, at, n int) []T {
	from := max(0, min(at-n/2, len(items)-n))
	return items[from:min(len(items), from+max(n, 0))]
}

func agentRow(width int, a *transcript.Agent, viewed bool) paint.Row {
	hue := paint.Hue(a.Name)
	name := "main"
	depth := 0
	if a.Name != event.Root {
		name = path.Base(a.Name)
		depth = 1 + strings.Count(a.Name, "/")
	}
	pointer := "  "
	label := hue.Of(name)
	if viewed {
		pointer = paint.MarkPrompt + " "
		label = hue.Bold(name)
	}
	mark := hue.Of(paint.MarkChild)
	state := a.Doing
	switch {
	case a.Doing != "":
	case a.End == nil || a.Name == event.Root:
		mark = hue.Of(paint.MarkNotice)
	case a.End.Stop == event.StopDone:
		mark = paint.Good.Of(paint.MarkPassed)
	default:
		mark = paint.Bad.Of(paint.MarkError)
		state = string(a.End.Stop)
	}
	return paint.Fit(width, paint.Accent.Of(pointer+strings.Repeat("  ", depth)), mark, paint.Plain.Of(" "), label, paint.Faint.Of("  "+state))
}
