package tui

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/paint"
	"github.com/exarch-go/exarch/internal/report"
	"github.com/exarch-go/exarch/internal/tui/transcript"
)

// minAgentRows is how many agents the panel shows at the least, if it shows any.
const minAgentRows = 2

// A panel is the agent tree and the task list, drawn.
type panel struct {
	rows []paint.Row
	// agents says which agent each row of the tree shows.
	agents map[int]string
}

// drawPanel draws the panel. Unless it is at the side, it takes rows from the
// transcript, so each of its parts is there only while something in it is under way.
func drawPanel(v *viewport, width, height int, atSide bool) panel {
	todo := v.agent().Todo
	showsTasks := len(todo) > 0 && (atSide || slices.ContainsFunc(todo, isUndone))
	agentsMatter := atSide || v.transcript.BusyChildren() > 0 || v.showsChild()
	showsAgents := len(v.transcript.Children()) > 0 && agentsMatter && height > minAgentRows

	var p panel
	if showsAgents {
		room := height - 1 // below the heading
		if showsTasks {
			room = max(minAgentRows, height/2)
		}
		p.addAgents(v, width, room)
		if atSide && showsTasks {
			p.rows = append(p.rows, paint.Row{})
		}
	}

	room := height - len(p.rows) - 1 // below the heading
	if showsTasks && room > 0 {
		p.addTasks(todo, width, room)
	}
	return p
}

func isUndone(item event.Item) bool { return item.Status != event.ItemDone }

func (p *panel) addHeading(width int, title, counts string) {
	p.rows = append(p.rows, paint.Fit(width, paint.Plain.Bold(title), paint.Faint.Of("  "+counts)))
}

func (p *panel) addAgents(v *viewport, width, room int) {
	t := v.transcript
	p.addHeading(width, "Agents", fmt.Sprintf("%d of %d running · tab", t.BusyChildren(), len(t.Children())))

	viewed := v.agent()
	first, end := visibleRange(len(t.Agents), slices.Index(t.Agents, viewed), room)
	p.agents = map[int]string{}
	for _, agent := range t.Agents[first:end] {
		p.agents[len(p.rows)] = agent.Name
		p.rows = append(p.rows, agentRow(width, agent, agent == viewed))
	}
}

func (p *panel) addTasks(todo []event.Item, width, room int) {
	done := 0
	for _, item := range todo {
		if !isUndone(item) {
			done++
		}
	}
	p.addHeading(width, "Tasks", fmt.Sprintf("%d of %d done", done, len(todo)))

	first, end := visibleRange(len(todo), slices.IndexFunc(todo, isUndone), room)
	for _, item := range todo[first:end] {
		p.rows = append(p.rows, paint.Fit(width, report.Item(item)...))
	}
}

func agentRow(width int, agent *transcript.Agent, isViewed bool) paint.Row {
	name := "main"
	depth := 0
	if agent.Name != event.Root {
		name = path.Base(agent.Name)
		depth = 1 + strings.Count(agent.Name, "/")
	}

	hue := paint.Hue(agent.Name)
	pointer := "  "
	label := hue.Of(name)
	if isViewed {
		pointer = paint.MarkPrompt + " "
		label = hue.Bold(name)
	}

	indent := paint.Accent.Of(pointer + strings.Repeat("  ", depth))
	mark, state := agentState(agent)
	return paint.Fit(width, indent, mark, paint.Plain.Of(" "), label, paint.Faint.Of("  "+state))
}

// agentState returns a mark for where an agent stands, and the words to go with it, if any.
func agentState(agent *transcript.Agent) (mark paint.Span, words string) {
	hue := paint.Hue(agent.Name)
	switch {
	case agent.IsBusy():
		return hue.Of(paint.MarkChild), agent.Activity.Label
	case agent.End == nil || agent.Name == event.Root:
		return hue.Of(paint.MarkNotice), ""
	case agent.End.Stop == event.StopDone:
		return paint.Good.Of(paint.MarkPassed), ""
	}
	return paint.Bad.Of(paint.MarkError), string(agent.End.Stop)
}
