package tui

import (
	"context"
	"path/filepath"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/internal/paint"
)

const (
	// tickInterval is how often the waiting bar and the output of running commands are refreshed.
	tickInterval  = 250 * time.Millisecond
	maxTitleWidth = 60
)

// model connects the parts of the interface. It routes input to them, and lays out what they draw.
type model struct {
	background *background
	terminal   *terminal
	secrets    *redactor
	board      *board
	news       *taskNews

	// desk is the one on screen. That is home, unless the user has opened a task from the board.
	*desk
	home *desk
	// attachTo is Options.Attach.
	attachTo string

	// shownDialog is the one that was on screen after the last message, or nil.
	shownDialog *dialog
	windowTitle string
	// ticking says that a tickMsg is on its way.
	ticking bool
	// leavesOnCtrlC says that the last key was a Ctrl-C that found no draft to clear.
	leavesOnCtrlC bool
}

type tickMsg struct{}

func newModel(ctx context.Context, setup *exarch.Setup, opts Options) *model {
	title := "exarch · " + filepath.Base(setup.Place().Root)
	m := &model{windowTitle: paint.Fit(maxTitleWidth, paint.Plain.Of(title)).String(), attachTo: opts.Attach}
	m.secrets = new(redactor)
	m.secrets.learnFrom(setup)
	m.background = newBackground(ctx)
	m.terminal = newTerminal(m.background, opts.In, opts.Out, setup.Getenv)
	m.board = newBoard(m.background, m.terminal, m.secrets, setup)
	m.board.onOpenTask = m.visit
	m.board.onOutcome = m.tell
	m.news = newTaskNews(m.background, setup, m.tellNews)

	m.home = m.newDesk(setup, opts.Session)
	m.home.opener.demo = opts.Demo
	m.home.opener.rewindOnOpen = opts.Rewind
	m.home.opener.onShow = m.news.start
	m.sitAt(m.home)
	if opts.Prompt != "" {
		m.tasks.send(exarch.Message{Text: opts.Prompt})
	}
	return m
}

// Init starts to open the first session.
func (m *model) Init() tea.Cmd {
	if m.attachTo == "" {
		m.opener.open(openRequest{options: m.connection.options})
	} else {
		m.opener.attach(m.attachTo, func(err error) { m.terminal.quit(StartError{err}) })
	}
	m.prompt.loadHistory()
	return tea.RequestBackgroundColor
}

// Update handles one message, and then starts whatever that has made possible.
func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case callbacksMsg:
		m.background.runCallbacks()
	case tickMsg:
		m.ticking = false
		m.tasks.showRecentOutput()
		m.shell.showOutput()
	case tea.KeyPressMsg:
		m.handleKey(msg)
	case tea.PasteMsg:
		m.handlePaste(msg.Content)
	case tea.MouseMsg:
		m.handleMouse(msg)
	}
	m.terminal.observe(msg)

	m.tasks.deliverNext()
	if m.isVisiting() {
		m.home.tasks.deliverNext()
	}
	m.noteShownDialog()
	m.scheduleTick()
	return m, m.terminal.takeCommands()
}

// scheduleTick keeps the clock running only while something is waited for, so that an idle screen costs nothing.
func (m *model) scheduleTick() {
	if m.ticking {
		return
	}
	if m.showsWaitingBar() || m.shell.isRunning() || m.board.isBusy() {
		m.ticking = true
		m.terminal.send(tea.Tick(tickInterval, func(time.Time) tea.Msg { return tickMsg{} }))
	}
}

func (m *model) showsWaitingBar() bool { return m.connection.job != nil && m.openDialogs().isEmpty() }

// openDialogs returns the stack whose top dialog is shown. The board's come first, since they hold up other tasks.
func (m *model) openDialogs() *dialogStack {
	if !m.board.dialogs.isEmpty() {
		return m.board.dialogs
	}
	return m.dialogs
}

// noteShownDialog gives the user time to react to a dialog that has waited out of sight, as to one that is new.
func (m *model) noteShownDialog() {
	if dialogs := m.openDialogs(); dialogs.top() != m.shownDialog {
		m.shownDialog = dialogs.top()
		dialogs.topSince = time.Now()
	}
}
