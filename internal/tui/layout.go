package tui

import (
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/exarch-go/exarch/internal/paint"
)

// These widths are in cells.
const (
	// maxTextWidth keeps lines short enough to read.
	maxTextWidth = 120
	// The panel is at the side of a window of at least minWidthForSidePanel.
	minWidthForSidePanel = 130
	sidePanelWidth       = 36
	// sidePanelBorder is a line and a space, and sidePanelMargin the least gap between that and the transcript.
	sidePanelBorder = 2
	sidePanelMargin = 2
)

// A low window leaves out what it can do without. These are the least heights, in rows, that show each.
const (
	minWindowForTopRule    = 4
	minWindowForBottomRule = 9
	// These two are heights of the room above the prompt.
	minRoomForWaitingBar = 3
	minRoomForSpacer     = 5
)

// A caret is where the cursor goes: on a row, after some text.
type caret struct {
	row    int
	before string
}

// View draws the whole screen.
func (m *model) View() tea.View {
	view := tea.View{AltScreen: true, MouseMode: tea.MouseModeCellMotion, ReportFocus: true}
	t := m.terminal
	if t.width < 1 || t.height < 1 {
		return view
	}
	view.WindowTitle = m.windowTitle

	rows, at := m.frame()
	theme := t.theme()
	lines := make([]string, len(rows))
	for i, row := range rows {
		lines[i] = theme.Draw(row)
	}
	view.Content = strings.Join(lines, "\n")

	// The caret is the terminal's own cursor, so that an input method's window opens in the right place.
	if at != nil && at.row >= 0 && at.row < t.height {
		column := min(t.widthMethod.StringWidth(at.before), t.width-1)
		view.Cursor = tea.NewCursor(column, at.row)
		view.Cursor.Blink = false
		view.Cursor.Shape = tea.CursorBar
	}
	return view
}

// frame lays out exactly as many rows as the window has. The footer gets what it needs, and the rest is above it.
func (m *model) frame() (rows []paint.Row, at *caret) {
	height := m.terminal.height
	footer, at := m.footerRows()
	room := height - len(footer)
	if at != nil {
		at.row += room
	}
	if m.board.isOpen {
		rows = m.board.rows(m.terminal.width, max(room, 0))
	} else {
		rows = m.rowsAboveFooter(room)
	}
	rows = append(rows, footer...)
	return rows[max(0, len(rows)-height):], at
}

// footerRows draws the top dialog, the board's keys or the prompt, and then the status line.
func (m *model) footerRows() (rows []paint.Row, at *caret) {
	width := m.terminal.width
	switch dialogs := m.openDialogs(); {
	case !dialogs.isEmpty():
		rows, at = dialogs.top().rows(width, m.terminal.height-1, !dialogs.draftHasKeys())
	case m.board.isOpen:
		rows = m.board.footerRows(width, m.prompt.hint)
	default:
		rows, at = m.promptRows()
	}
	tasks := m.news.count(m.shownTask())
	tasks.landing = m.board.countLandings()
	return append(rows, statusRow(width, m.connection.model, m.viewport.transcript, tasks)), at
}

// rowsAboveFooter draws the viewport, the panel and the waiting bar, and tells the viewport where they went.
func (m *model) rowsAboveFooter(room int) []paint.Row {
	side, below := m.panels(room)
	progress := m.progressRows(below, room)
	v := m.viewport
	v.height = max(0, room-len(progress))

	textWidth := min(m.terminal.width, maxTextWidth)
	if len(side.rows) > 0 {
		v.placePanel(side, 0, m.terminal.width-sidePanelWidth)
		textWidth = min(textWidth, m.sideBorderColumn()-sidePanelMargin)
	} else {
		v.placePanel(below, v.height+1, 0) // after the spacer
	}

	rows := v.view().Frame(textWidth, v.height)
	rows = append(rows, make([]paint.Row, v.height-len(rows))...)
	for y := range min(len(side.rows), len(rows)) {
		rows[y] = m.joinSidePanel(rows[y], side.rows[y])
	}
	return append(rows, progress...)
}

// panels draws the panel at the side of the viewport or below it, and leaves the other one empty.
func (m *model) panels(room int) (side, below panel) {
	switch {
	case m.viewport.page != nil:
		// A page has the whole screen.
	case m.terminal.width >= minWidthForSidePanel:
		side = drawPanel(m.viewport, sidePanelWidth, room-1, true)
	case m.openDialogs().isEmpty():
		below = drawPanel(m.viewport, m.terminal.width, room/3, false)
	}
	return side, below
}

// progressRows draws what is between the viewport and the footer.
func (m *model) progressRows(below panel, room int) (rows []paint.Row) {
	if room >= minRoomForSpacer {
		rows = append(rows, paint.Row{})
	}
	if len(below.rows) > 0 {
		rows = slices.Concat(rows, below.rows, []paint.Row{{}})
	}
	if m.showsWaitingBar() && room >= minRoomForWaitingBar {
		rows = append(rows, waitingRow(m.terminal.width, m.viewport, m.connection.job))
	}
	if queued := m.tasks.followUps.rows(m.terminal.width, m.secrets); len(rows)+len(queued) < room {
		rows = append(rows, queued...)
	}
	return rows
}

func (m *model) sideBorderColumn() int { return m.terminal.width - sidePanelWidth - sidePanelBorder }

// joinSidePanel measures the text as the terminal does, so that the border is straight even after emoji.
func (m *model) joinSidePanel(text, side paint.Row) paint.Row {
	gap := max(0, m.sideBorderColumn()-m.terminal.widthMethod.StringWidth(text.String()))
	border := paint.Text(paint.Plain.Of(strings.Repeat(" ", gap)), paint.Faint.Dim("│ "))
	return paint.Join(text, border, side)
}

// promptRows draws the editor and any completions between two rules.
func (m *model) promptRows() (rows []paint.Row, at *caret) {
	width := m.terminal.width
	height := m.terminal.height
	if height >= minWindowForTopRule {
		rows = append(rows, rule(width, m.promptTitle(), m.promptNote()))
	}
	rows = append(rows, m.prompt.completion.rows(width, height/3)...)

	text, caretRow, beforeCaret := m.prompt.editor.View(m.prompt.textWidth(), max(1, height/3))
	if !m.prompt.hasDraft() {
		text[0] = paint.Fit(m.prompt.textWidth(), paint.Faint.Of(m.placeholder()))
	}
	mark := paint.Accent.Bold(paint.MarkPrompt + " ")
	if m.prompt.isShellCommand() {
		mark = paint.Warn.Bold(paint.MarkShell + " ")
	}
	at = &caret{row: len(rows) + caretRow, before: "  " + beforeCaret}
	rows = append(rows, paint.IndentAfter(text, mark)...)

	if height >= minWindowForBottomRule {
		rows = append(rows, plainRule(width))
	}
	return rows, at
}

// promptTitle names the mode that the user is in, if it is not the usual one.
func (m *model) promptTitle() paint.Span {
	v := m.viewport
	switch {
	case m.prompt.isShellCommand() && m.connection.attachment != nil:
		return paint.Warn.Bold("in the task's copy, with no sandbox")
	case m.prompt.isShellCommand():
		return paint.Warn.Bold("your own authority, no sandbox")
	case v.page != nil:
		return paint.Accent.Bold(v.page.title)
	case v.showsChild():
		child := v.agent()
		return paint.Hue(child.Name).Bold(paint.MarkChild + " " + child.Name + " · " + child.Model)
	case m.connection.attachment != nil:
		return taskTitle(m.connection.taskState, v.transcript.Planning)
	case v.transcript.Planning:
		return paint.Warn.Bold("plan mode")
	}
	return paint.Span{}
}

func (m *model) promptNote() paint.Span {
	if m.prompt.hint != "" {
		return paint.Warn.Of(m.prompt.hint)
	}
	if m.isVisiting() && !m.home.dialogs.isEmpty() {
		return paint.Warn.Of("your session has a question · /back")
	}
	return paint.Faint.Of(m.keyReminder())
}

// keyReminder names the keys that matter most just now.
func (m *model) keyReminder() string {
	v := m.viewport
	switch {
	case m.prompt.completion.isOpen():
		return "↑↓ choose · tab complete"
	case v.view().Picked() != nil:
		return "↑↓ move · enter open · esc back"
	case v.page != nil:
		return "↑↓ scroll · esc back"
	case v.showsChild():
		return "tab next · esc back"
	case !v.view().Following():
		return "more below · ctrl+end"
	case m.connection.followsTask() && !m.shell.isRunning():
		return "esc interrupt · ctrl+d leave it working"
	case m.connection.job != nil || m.shell.isRunning():
		return "esc interrupt"
	case m.isVisiting():
		return "ctrl+d back · /help"
	case len(v.transcript.TaskPrompts) > 0:
		return "ctrl+o details · /help"
	}
	return "/help"
}

func (m *model) placeholder() string {
	switch {
	case m.connection.whyReadOnly() != "":
		return "Read-only.  /diff   /report   /export   /ps"
	case len(m.dialogs.putOff) > 0:
		return "It waits for your answer. Enter shows the question"
	case m.connection.isRunningTask():
		return "Type to steer it"
	case m.tasks.hasUnfinished():
		return "Enter goes on with the task, or say what to do"
	}
	return "Say what to do.  / commands   @ files   ! your shell"
}
