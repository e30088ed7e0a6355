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
	m.viewport.view().Deselect()

	switch name := key.String(); {
	case name == "ctrl+z":
		m.terminal.send(tea.Suspend)
	case name == "ctrl+l":
		m.terminal.send(tea.ClearScreen)
	case !m.dialogs.isEmpty():
		m.dialogs.handleKey(key, m.terminal.height)
	case name == "ctrl+c" && leavesOnCtrlC:
		m.terminal.quit(nil)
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
	m.interrupt()
	m.leavesOnCtrlC = true
	m.prompt.hint = "ctrl+c again to leave"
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
	case name == "ctrl+d" && !m.prompt.hasDraft() && m.connection.job == nil:
		m.terminal.quit(nil)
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
	accepted := true
	switch {
	case m.prompt.isShellCommand():
		accepted = m.shell.run(text, m.connection.session)
	case strings.HasPrefix(draft, "/") && !startsWithPath(text):
		accepted = m.commands.run(text)
	default:
		m.viewport.showLatest()
		m.tasks.send(exarch.Message{Text: text, Files: mentionedPaths(draft)})
	}
	if accepted {
		m.prompt.editor.Set("")
		m.prompt.remember(text)
	}
}

// startsWithPath tells text such as "/etc/hosts is wrong" from a command.
func startsWithPath(text string) bool {
	name, _ := splitCommand(text)
	return strings.ContainsAny(name, "/.")
}

func (m *model) handlePaste(text string) {
	if top := m.dialogs.top(); top != nil && top.takesText() {
		top.paste(text)
	} else {
		m.prompt.paste(text)
	}
}

func (m *model) handleMouse(msg tea.MouseMsg) {
	at := msg.Mouse()
	switch msg.(type) {
	case tea.MouseWheelMsg:
		m.handleWheel(at)
	case tea.MouseClickMsg:
		m.viewport.pressMouse(at)
	case tea.MouseMotionMsg:
		m.viewport.moveMouse(at)
	case tea.MouseReleaseMsg:
		if selected := m.viewport.releaseMouse(at); selected != "" {
			m.prompt.hint = m.terminal.copy(selected)
		}
	}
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
	if top := m.dialogs.top(); top != nil && at.Y >= m.viewport.height {
		top.scroll += rows
	} else {
		m.viewport.view().Scroll(rows)
	}
}
