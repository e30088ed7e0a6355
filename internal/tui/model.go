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
	viewport   *viewport
	prompt     *promptEditor
	dialogs    *dialogStack
	connection *connection
	tasks      *tasks
	shell      *userShell
	opener     *opener
	commands   *commands

	windowTitle string
	// ticking says that a tickMsg is on its way.
	ticking bool
	// leavesOnCtrlC says that the last key was a Ctrl-C that found no draft to clear.
	leavesOnCtrlC bool
}

type tickMsg struct{}

func newModel(ctx context.Context, setup *exarch.Setup, opts Options) *model {
	title := "exarch · " + filepath.Base(setup.Place().Root)
	m := &model{windowTitle: paint.Fit(maxTitleWidth, paint.Plain.Of(title)).String()}
	secrets := new(redactor)
	secrets.learnFrom(setup)

	m.background = newBackground(ctx)
	m.terminal = newTerminal(m.background, opts.In, opts.Out, setup.Getenv)
	m.viewport = newViewport(setup.Place(), secrets)
	m.prompt = newPromptEditor(m.background, m.terminal, m.viewport, secrets, setup.Place())
	m.dialogs = &dialogStack{background: m.background, draft: &m.prompt.editor}
	m.connection = newConnection(m.background, m.viewport, m.prompt, setup, opts.Session)
	m.tasks = &tasks{
		connection: m.connection,
		terminal:   m.terminal,
		viewport:   m.viewport,
		prompt:     m.prompt,
		dialogs:    m.dialogs,
	}
	m.shell = &userShell{
		background: m.background,
		terminal:   m.terminal,
		viewport:   m.viewport,
		prompt:     m.prompt,
		secrets:    secrets,
		env:        opts.Session.Env,
	}
	m.opener = &opener{
		background:   m.background,
		connection:   m.connection,
		terminal:     m.terminal,
		viewport:     m.viewport,
		prompt:       m.prompt,
		dialogs:      m.dialogs,
		tasks:        m.tasks,
		secrets:      secrets,
		demo:         opts.Demo,
		rewindOnOpen: opts.Rewind,
	}
	m.commands = &commands{
		connection: m.connection,
		terminal:   m.terminal,
		viewport:   m.viewport,
		prompt:     m.prompt,
		dialogs:    m.dialogs,
		tasks:      m.tasks,
		opener:     m.opener,
	}

	m.connection.onWake = m.tasks.wake
	m.prompt.completion.listCommands = m.commands.list
	if opts.Prompt != "" {
		m.tasks.send(exarch.Message{Text: opts.Prompt})
	}
	return m
}

// Init starts to open the first session.
func (m *model) Init() tea.Cmd {
	m.opener.open(openRequest{options: m.connection.options})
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
	m.scheduleTick()
	return m, m.terminal.takeCommands()
}

// scheduleTick keeps the clock running only while something is waited for, so that an idle screen costs nothing.
func (m *model) scheduleTick() {
	if m.ticking {
		return
	}
	if m.showsWaitingBar() || m.shell.isRunning() {
		m.ticking = true
		m.terminal.send(tea.Tick(tickInterval, func(time.Time) tea.Msg { return tickMsg{} }))
	}
}

func (m *model) showsWaitingBar() bool { return m.connection.job != nil && m.dialogs.isEmpty() }
