// Package tui is the terminal interface. It reads input, hands it to an [exarch.Session], and draws that
// session's events. It has no agent logic of its own.
//
// The Bubble Tea model is made of parts, each of which owns some of the state:
//
//   - terminal has the window's size, colours and focus, and sends commands to Bubble Tea.
//   - viewport has the transcript, and knows which agent or page is on screen.
//   - promptEditor has the draft, the history and the completions.
//   - dialogStack has the open dialogs, of which the top one gets the keys.
//   - connection has the open session, and the one job that may be using its agent.
//   - tasks has the outbox, and turns its messages into tasks or steering.
//   - userShell runs the commands that start with "!".
//   - board lists the project's background tasks, and lands, stops and drops them.
//   - taskNews follows the background tasks of all projects, to say when one waits or ends.
//
// The parts that belong to one session are together in a desk. A background task that the user
// has attached to is a session like any other, but for what attached.go says.
//
// Three more lead the user through several steps: opener opens sessions and
// asks for trust, login finds a model, and commands has those that start with "/".
//
// All state belongs to Bubble Tea's goroutine, which does no I/O. Whatever can block runs through
// background, and returns a callback for that goroutine to call.
package tui

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	tea "charm.land/bubbletea/v2"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/internal/crash"
	"github.com/exarch-go/exarch/internal/paint"
	"github.com/exarch-go/exarch/internal/tui/markup"
)

const framesPerSecond = 120

// Options say how the interface starts.
type Options struct {
	// Session needs no Asker or Confirm, since the interface supplies its own.
	Session exarch.Options
	// Attach, if it is set, names the background task to show in place of a session of the user's own.
	Attach string
	// Prompt is the first task. It may be empty.
	Prompt string
	// Rewind is how many of a resumed session's tasks to take back first.
	Rewind int
	// Demo, if it is set, is shown at the start, and says that the session will not be there to resume.
	Demo string

	In  *os.File
	Out *os.File
}

// A StartError says why no session could be opened.
type StartError struct{ error }

// Unwrap returns the cause.
func (e StartError) Unwrap() error { return e.error }

// Run takes over the terminal until the user leaves. After a signal, the error is context.Canceled.
func Run(ctx context.Context, opts Options) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	setup, err := exarch.Resolve(ctx, opts.Session)
	if err != nil {
		return StartError{err}
	}

	m := newModel(ctx, setup, opts)
	m.terminal.measure()
	runErr := m.runProgram(ctx, setup.Environ())
	// This is read now, since work that is cancelled below fails through nobody's fault.
	failure := m.terminal.failure

	cancel()
	farewell, closeErr := m.shutDown()
	io.WriteString(opts.Out, farewell)
	if failure != nil {
		return failure
	}
	return errors.Join(runErr, closeErr)
}

// runProgram runs Bubble Tea until it quits. After that, a signal ends the process at once.
func (m *model) runProgram(ctx context.Context, environment []string) error {
	program := tea.NewProgram(m,
		tea.WithInput(m.terminal.in),
		tea.WithOutput(m.terminal.out),
		tea.WithEnvironment(environment),
		tea.WithFPS(framesPerSecond),
		tea.WithoutSignalHandler(),
		tea.WithoutCatchPanics(),
	)

	endings := make(chan os.Signal, 1)
	signal.Notify(endings, syscall.SIGTERM, syscall.SIGHUP)
	defer signal.Stop(endings)
	signal.Notify(m.terminal.interrupts, os.Interrupt)
	defer signal.Stop(m.terminal.interrupts)
	go m.terminal.quitOnSignals(ctx, endings)
	go m.background.announceCallbacks(program)

	release := crash.HoldTerminal(ctx)
	defer release()
	_, err := program.Run()
	return err
}

// shutDown closes everything once the model's context has ended. It returns the text to leave in the scrollback.
func (m *model) shutDown() (farewell string, err error) {
	m.background.stop()
	// The callbacks that are left may bring the last answer, or a session that was being opened and must be closed.
	m.home.connection.catchUp(context.Background())
	m.background.runCallbacks()

	if m.isVisiting() {
		err = m.desk.leave()()
	}
	return m.farewell(), errors.Join(err, m.home.leave()())
}

// farewell draws the last answer, how to go on, and what goes on by itself.
func (m *model) farewell() string {
	var rows []paint.Row
	home := m.home.connection
	if home.session == nil {
		return ""
	}
	if answer := m.home.viewport.transcript.Root().Answer; answer != "" {
		rows = markup.Markdown(min(m.terminal.width, maxTextWidth), answer)
		rows = append(rows, paint.Row{})
	}
	for _, content := range m.terminal.lastWords {
		rows = append(rows, markedRows(m.terminal.width, content)...)
	}
	switch {
	case home.attachment != nil:
		rows = append(rows, taskFarewell(home.attachment.State(), len(m.home.tasks.outbox) > 0)...)
	case home.own.Kept() && m.home.opener.demo == "":
		rows = append(rows, commandRow("To go on: ", "exarch --resume "+home.session.ID()))
	}
	rows = append(rows, m.news.farewell(home.session.ID())...)

	theme := paint.ThemeFor(true, m.terminal.getenv)
	var text strings.Builder
	for _, row := range rows {
		text.WriteString(theme.Draw(row) + "\n")
	}
	return text.String()
}

func commandRow(purpose, command string) paint.Row {
	return paint.Text(paint.Faint.Of(purpose), paint.Plain.Of(command))
}
