package tui

import (
	"slices"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/internal/tui/transcript"
)

// This file takes the user from their first desk to a task's, and back.

func (m *model) isVisiting() bool { return m.desk != m.home }

// shownTask returns the id of the session on screen, or "" if there is none yet.
func (m *model) shownTask() string {
	if m.connection.session == nil {
		return ""
	}
	return m.connection.session.ID()
}

func (m *model) sitAt(d *desk) {
	m.desk = d
	m.board.dialogs.draft = &d.prompt.editor
}

// visit opens a task that the user has picked on the board. The board stays until the task can be shown.
func (m *model) visit(task exarch.TaskStatus) {
	if home := m.home.connection.session; home != nil && home.ID() == task.ID {
		m.goHome()
		m.board.close()
		return
	}
	if task.ID == m.shownTask() {
		m.board.close()
		return
	}

	visited := m.newDesk(m.board.setup, exarch.Options{Env: m.home.connection.options.Env})
	visited.commands.goBack = m.backToBoard
	visited.prompt.history.Entries = slices.Clone(m.home.prompt.history.Entries)
	opening := m.board.begin(task, "opening", nil)
	visited.opener.onShow = func() {
		m.board.end(opening)
		if !m.board.isOpen {
			m.abandon(visited) // the user has not waited for it
			return
		}
		m.goHome()
		m.sitAt(visited)
		m.board.close()
	}
	visited.opener.attach(task.ID, func(err error) {
		m.board.end(opening)
		m.board.showError(err)
	})
}

func (m *model) backToBoard() {
	m.goHome()
	m.board.open()
}

// goHome leaves the task that the user is visiting, if there is one. The task goes on.
func (m *model) goHome() {
	if m.isVisiting() {
		m.abandon(m.desk)
		m.sitAt(m.home)
	}
}

func (m *model) abandon(visited *desk) {
	visited.connection.endLifetime()
	finish := visited.leave()
	m.background.runAfterOrdered(func() callback {
		err := finish()
		return func() { m.board.showError(err) }
	})
}

// tell adds a block to what the user is looking at, and to the transcript that they will come back to.
func (m *model) tell(content transcript.Content) {
	m.viewport.add(content)
	if m.isVisiting() {
		m.home.viewport.add(content)
	}
}

// tellNews adds a line about a task to what the user is looking at, unless that is the task itself.
func (m *model) tellNews(task exarch.TaskStatus) {
	if task.ID == m.shownTask() {
		return
	}
	line := &newsLine{task: task, place: m.board.setup.Place()}
	if home := m.home.connection.session; home != nil && home.ID() == task.ID {
		m.viewport.add(line) // its own transcript says more
	} else {
		m.tell(line)
	}
	m.terminal.notify(line.headline())
}
