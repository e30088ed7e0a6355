package tui

import (
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/exarch-go/exarch"
)

// This file decides which part of the interface gets each key, paste and click.

// wheelRows is how far one notch of the mouse's wheel scrolls.
const wheelRows = 3

func (m *model) handleKey(key tea.KeyPressMsg) {
	leavesOnCtrlC := m.leavesOnCtrlC
	m.leavesOnCtrlC = false
	m.prompt.hint = ""
	m.shownViewport().view().Deselect()

	switch name := key.String(); {
	case name == "ctrl+z":
		m.terminal.send(tea.Suspend)
	case name == "ctrl+l":
		m.terminal.send(tea.ClearScreen)
	case !m.openDialogs().isEmpty():
		m.openDialogs().handleKey(key, m.terminal.height)
	case m.board.isOpen:
		m.board.handleKey(name)
	case name == "ctrl+c" && leavesOnCtrlC:
		m.leaveDesk()
	case name == "ctrl+c":
		m.clearOrInterrupt()
	default:
		m.handleOrdinaryKey(key)
	}
}

// clearOrInterrupt is the first Ctrl-C.
func (m *model) clearOrInterrupt() {
	if m.prompt.hasDraft() {
		m.prompt.editor.Set("")
		m.prompt.completion.update()
		return
	}
	m.leavesOnCtrlC = true
	if m.connection.followsTask() && !m.shell.isRunning() {
		// It is on the way out, and leaving never stops a background task.
		m.prompt.hint = "ctrl+c again to leave it working; esc interrupts"
		return
	}
	m.interrupt()
	m.prompt.hint = "ctrl+c again to leave"
}

// leaveDesk goes back from a task that was opened from the board, or else ends the program.
func (m *model) leaveDesk() {
	if m.isVisiting() {
		m.backToBoard()
	} else {
		m.terminal.quit(nil)
	}
}

// interrupt stops the user's own command or, if none is running, the session's job.
func (m *model) interrupt() {
	if m.shell.isRunning() {
		m.shell.interrupt()
	} else {
		m.connection.interrupt()
	}
}

// handleOrdinaryKey offers a key to the completions, then to the viewport, and last to the prompt.
func (m *model) handleOrdinaryKey(key tea.KeyPressMsg) {
	name := key.String()
	if m.prompt.completion.handleKey(name, m.submit) {
		return
	}
	if m.handleFollowUpKey(name) {
		return
	}
	if m.viewport.handleKey(name, m.prompt.hasDraft()) {
		return
	}
	switch name {
	case "ctrl+o":
		m.prompt.hint = m.viewport.cycleDetail()
	case "esc":
		m.viewport.view().Follow()
		m.interrupt()
	default:
		m.handlePromptKey(key)
		m.prompt.completion.update()
	}
}

func (m *model) handlePromptKey(key tea.KeyPressMsg) {
	switch name := key.String(); {
	case name == "enter" && !m.prompt.continuesLine():
		m.submit()
	case name == "ctrl+r":
		m.dialogs.push(m.prompt.historyDialog())
	case name == "ctrl+x":
		m.prompt.offerCommand(m.viewport.transcript.DeniedCommand)
	case name == "ctrl+d" && !m.prompt.hasDraft() && (m.connection.job == nil || m.connection.followsTask()):
		m.leaveDesk()
	default:
		m.prompt.handleKey(key)
	}
}

// submit sends the draft where it belongs. A draft that is not accepted there stays, to be mended.
func (m *model) submit() {
	text := strings.TrimSpace(m.prompt.editor.Text())
	if text == "" {
		m.tasks.continueUnfinished()
		return
	}

	// The draft still has any leading space, which is how the user sends "!" or "/" as text.
	draft := m.prompt.editor.Draft()
	prompt := m.prompt // a command may take the user to another desk
	accepted := true
	switch {
	case strings.HasPrefix(draft, "/") && !startsWithPath(text):
		accepted = m.commands.run(text)
	case m.connection.whyReadOnly() != "":
		prompt.hint = m.connection.whyReadOnly()
		accepted = false
	case m.prompt.isShellCommand():
		accepted = m.shell.run(text, m.connection.session)
	default:
		message := exarch.Message{Text: text, Files: mentionedPaths(draft)}
		if strings.HasPrefix(text, "/") && !startsWithPath(text) {
			message.Text = " " + text // or the session would take it for a command
		}
		m.viewport.showLatest()
		m.tasks.send(message)
	}
	if accepted {
		prompt.editor.Set("")
		prompt.remember(text)
	}
}

// startsWithPath tells text such as "/etc/hosts is wrong" from a command.
func startsWithPath(text string) bool {
	name, _ := splitCommand(text)
	return strings.ContainsAny(name, "/.")
}

func (m *model) handlePaste(text string) {
	if top := m.openDialogs().top(); top != nil && top.takesText() {
		top.paste(text)
	} else if !m.board.isOpen {
		m.prompt.paste(text)
	}
}

func (m *model) handleMouse(msg tea.MouseMsg) {
	at := msg.Mouse()
	v := m.shownViewport()
	switch msg.(type) {
	case tea.MouseWheelMsg:
		m.handleWheel(at)
	case tea.MouseClickMsg:
		if m.board.showsList() {
			m.board.pickAt(at.Y)
		} else {
			v.pressMouse(at)
		}
	case tea.MouseMotionMsg:
		v.moveMouse(at)
	case tea.MouseReleaseMsg:
		if selected := v.releaseMouse(at); selected != "" {
			m.prompt.hint = m.terminal.copy(selected)
		}
	}
}

// shownViewport returns the desk's, unless the board is over it.
func (m *model) shownViewport() *viewport {
	if m.board.isOpen {
		return m.board.viewport
	}
	return m.viewport
}

// handleWheel scrolls what is under the pointer.
func (m *model) handleWheel(at tea.Mouse) {
	rows := 0
	switch at.Button {
	case tea.MouseWheelUp:
		rows = -wheelRows
	case tea.MouseWheelDown:
		rows = wheelRows
	}
	v := m.shownViewport()
	switch top := m.openDialogs().top(); {
	case top != nil && at.Y >= v.height:
		top.scroll += rows
	case m.board.showsList():
		m.board.move(rows / wheelRows)
	default:
		v.view().Scroll(rows)
	}
}
