package tui

import (
	"path/filepath"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/exarch-go/exarch/internal/paint"
	"github.com/exarch-go/exarch/internal/tui/transcript"
)

const (
	maxText   = 120 // cells; longer lines are hard to read
	sideWidth = 36  // of the panel of agents and tasks
	sideFrom  = 130 // the narrowest window that has it at the side
)

// regions is where things were in the last frame, for the mouse.
type regions struct {
	view       int            // rows, from the top
	agents     map[int]string // by row
	agentsLeft int
}

// A caret is a row, and the text before it there.
type caret struct {
	y      int
	before string
}

func (m *model) View() tea.View {
	v := tea.View{AltScreen: true, MouseMode: tea.MouseModeCellMotion, ReportFocus: true}
	if m.width < 1 || m.height < 1 {
		return v
	}
	v.WindowTitle = paint.Fit(60, paint.Plain.Of("exarch · "+filepath.Base(m.setup.Place().Root))).String()
	rows, at := m.frame()
	theme := m.theme()
	lines := make([]string, len(rows))
	for i, row := range rows {
		lines[i] = theme.Draw(row)
	}
	v.Content = strings.Join(lines, "\n")
	if at != nil && at.y >= 0 && at.y < m.height {
		// The terminal's own cursor, so that an input method's window opens in the right place.
		v.Cursor = tea.NewCursor(min(m.widths.StringWidth(at.before), m.width-1), at.y)
		v.Cursor.Blink = false
		v.Cursor.Shape = tea.CursorBar
	}
	return v
}

// frame lays out the screen from the bottom up, and gives the view what is left.
func (m *model) frame() (rows []paint.Row, at *caret) {
	var foot []paint.Row
	if d := m.dialog(); d != nil {
		foot, at = d.rows(m.width, m.height-1, !m.drafting())
	} else {
		foot, at = m.prompt()
	}
	foot = append(foot, m.status())

	room, width := m.height-len(foot), min(m.width, maxText)
	side := m.width >= sideFrom
	var panel, above []paint.Row
	var agents map[int]string
	switch {
	case m.page != nil:
	case side:
		panel, agents = m.panel(sideWidth, room-1, true)
	case len(m.dialogs) == 0:
		above, agents = m.panel(m.width, room/3, false)
	}
	if len(above) > 0 && len(m.dialogs) == 0 {
		above = append(above, paint.Row{})
	}
	if m.job != nil && len(m.dialogs) == 0 && room > 2 {
		above = append(above, m.waiting())
	}
	if room > 4 {
		above = append([]paint.Row{{}}, above...)
	}
	if len(panel) > 0 {
		width = min(width, m.width-sideWidth-4)
	}
	room = max(0, room-len(above))
	rows = m.view().Frame(width, room)
	rows = append(rows, make([]paint.Row, room-len(rows))...)

	m.regions = regions{view: room, agents: map[int]string{}}
	top := room + 1
	if len(panel) > 0 {
		top = 0
		m.regions.agentsLeft = m.width - sideWidth
	}
	for y, name := range agents {
		m.regions.agents[top+y] = name
	}
	for y, row := range panel[:min(len(panel), room)] {
		gap := max(0, m.width-sideWidth-2-m.widths.StringWidth(rows[y].String()))
		rows[y] = paint.Join(rows[y], paint.Text(paint.Plain.Of(strings.Repeat(" ", gap)), paint.Span{Text: "│ ", Style: ruleStyle}), row)
	}
	rows = append(append(rows, above...), foot...)
	if at != nil {
		at.y += m.height - len(foot)
	}
	return rows[max(0, len(rows)-m.height):], at
}

var ruleStyle = paint.Style{Ink: paint.Faint, Attr: paint.Dim}

// rule is a line across the screen, with a label at each end if there is room.
func rule(width int, left, right paint.Span) paint.Row {
	line := func(n int) paint.Row {
		return paint.Text(paint.Span{Text: strings.Repeat("─", max(n, 0)), Style: ruleStyle})
	}
	label := func(span paint.Span, room int) paint.Row {
		if span.Text == "" || room < 4 {
			return paint.Row{}
		}
		space := paint.Text(paint.Plain.Of(" "))
		return paint.Join(space, paint.Fit(room-2, span), space)
	}
	first := label(left, width-2)
	last := label(right, width-first.Width()-3)
	if last.Width() < paint.Width(right.Text) && right.Ink == paint.Faint { // half of a reminder is no use
		last = paint.Row{}
	}
	return paint.Join(line(1), first, line(width-first.Width()-last.Width()-2), last, line(1))
}

// prompt draws the editor and any completions between two rules.
func (m *model) prompt() (rows []paint.Row, at *caret) {
	mark := paint.Accent.Bold(paint.MarkPrompt + " ")
	title := paint.Span{}
	note := paint.Faint.Of(m.guidance())
	switch draft := m.editor.Draft(); {
	case strings.HasPrefix(draft, "!"):
		mark = paint.Warn.Bold(paint.MarkShell + " ")
		title = paint.Warn.Bold("your own authority, no sandbox")
	case m.page != nil:
		title = paint.Accent.Bold(m.page.title)
	case m.viewed() != m.transcript.Root():
		title = paint.Hue(m.agent).Bold(paint.MarkChild + " " + m.agent + " · " + m.viewed().Model)
	case m.transcript.Planning:
		title = paint.Warn.Bold("plan mode")
	}
	if m.hint != "" {
		note = paint.Warn.Of(m.hint)
	}
	if m.height > 3 {
		rows = append(rows, rule(m.width, title, note))
	}
	rows = append(rows, m.completion.rows(m.width, m.height/3)...)
	text, y, before := m.editor.View(m.width-transcript.RailWidth, max(1, m.height/3))
	if m.editor.Draft() == "" {
		text[0] = paint.Fit(m.width-transcript.RailWidth, paint.Faint.Of(m.placeholder()))
	}
	at = &caret{len(rows) + y, "  " + before}
	rows = append(rows, paint.Indent(text, mark, paint.Plain.Of("  "))...)
	if m.height > 8 {
		rows = append(rows, rule(m.width, paint.Span{}, paint.Span{}))
	}
	return rows, at
}

func (m *model) placeholder() string {
	switch {
	case m.job != nil && m.job.task:
		return "Type to steer it"
	case m.unfinished():
		return "Enter goes on with the task, or say what to do"
	}
	return "Say what to do.  / commands   @ files   ! your shell"
}

// guidance names the keys that matter most just now.
func (m *model) guidance() string {
	switch view := m.view(); {
	case len(m.completion.items) > 0:
		return "↑↓ choose · tab complete"
	case view.Picked() != nil:
		return "↑↓ move · enter open · esc back"
	case m.page != nil:
		return "↑↓ scroll · esc back"
	case m.viewed() != m.transcript.Root():
		return "tab next · esc back"
	case !view.Following():
		return "more below · ctrl+end"
	case m.job != nil || m.command != nil:
		return "esc interrupt"
	case len(m.transcript.Tasks) > 0:
		return "ctrl+o details · /help"
	}
	return "/help"
}
