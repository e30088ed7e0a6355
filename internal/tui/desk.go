package tui

import (
	"context"
	"errors"

	"github.com/exarch-go/exarch"
)

// A desk is one session with all that shows it and takes input for it. The user is at one desk
// at a time. While they visit a background task, the desk that they came from goes on out of sight.
type desk struct {
	viewport   *viewport
	prompt     *promptEditor
	dialogs    *dialogStack
	connection *connection
	tasks      *tasks
	shell      *userShell
	opener     *opener
	commands   *commands
}

// newDesk returns a desk that has no session yet.
func (m *model) newDesk(setup *exarch.Setup, options exarch.Options) *desk {
	d := &desk{viewport: newViewport(setup.Place(), m.secrets)}
	d.prompt = newPromptEditor(m.background, m.terminal, d.viewport, m.secrets, setup.Place())
	d.dialogs = &dialogStack{background: m.background, draft: &d.prompt.editor}
	d.connection = newConnection(m.background, d.viewport, d.prompt, setup, options)
	d.tasks = &tasks{
		connection: d.connection,
		terminal:   m.terminal,
		viewport:   d.viewport,
		prompt:     d.prompt,
		dialogs:    d.dialogs,
	}
	d.shell = &userShell{
		background: m.background,
		terminal:   m.terminal,
		viewport:   d.viewport,
		prompt:     d.prompt,
		dialogs:    d.dialogs,
		secrets:    m.secrets,
		env:        options.Env,
	}
	d.opener = &opener{
		background: m.background,
		connection: d.connection,
		terminal:   m.terminal,
		viewport:   d.viewport,
		prompt:     d.prompt,
		dialogs:    d.dialogs,
		tasks:      d.tasks,
		secrets:    m.secrets,
	}
	d.commands = &commands{
		connection: d.connection,
		terminal:   m.terminal,
		viewport:   d.viewport,
		prompt:     d.prompt,
		dialogs:    d.dialogs,
		tasks:      d.tasks,
		opener:     d.opener,
		board:      m.board,
		shell:      d.shell,
		onStarted:  m.news.expect,
	}

	d.connection.onWake = d.tasks.wake
	d.connection.onWorking = d.tasks.follow
	d.prompt.completion.listCommands = d.commands.list
	return d
}

// leave returns the function that ends the user's shell and leaves the session, which blocks.
// Unless that is a background task's, no work of the desk's may be running by then.
func (d *desk) leave() (finish func() error) {
	session := d.connection.session
	if session == nil {
		return d.shell.close
	}
	var unsent []exarch.Message
	if d.connection.attachment != nil {
		unsent = d.tasks.outbox // a background task can still take them
	}
	return func() error {
		err := d.shell.close()
		for _, message := range unsent {
			err = errors.Join(err, session.Steer(context.Background(), message))
		}
		return errors.Join(err, session.Leave())
	}
}
