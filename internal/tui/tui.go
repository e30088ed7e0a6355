// Package tui is the terminal interface. It sends what the user types to a
// session and shows a fold over its record, and has no agent logic of its own.
//
// All state belongs to Bubble Tea's goroutine. Anything that can block runs
// through spawn, and hands back a function for that goroutine to call.
package tui

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"

	tea "charm.land/bubbletea/v2"
	"golang.org/x/term"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/internal/crash"
	"github.com/exarch-go/exarch/internal/paint"
	"github.com/exarch-go/exarch/internal/tui/markup"
)

// Options say how to start.
type Options struct {
	// Session has no Asker or Confirm, which are the interface's own.
	Session exarch.Options
	Prompt  string // the first task, if any
	Rewind  int    // tasks to take back first
	// Demo is said at the start of a session that will not be there to resume.
	Demo string

	In, Out *os.File
}

// A StartError says why no session could be opened.
type StartError struct{ error }

func (e StartError) Unwrap() error { return e.error }

// Run takes over the terminal until the user leaves. After a signal, the error is context.Canceled.
func Run(ctx context.Context, opts Options) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	m, err := newModel(ctx, opts)
	if err != nil {
		return StartError{err}
	}
	return m.serve(cancel)
}

// serve runs the interface. cancel ends the model's context.
func (m *model) serve(cancel context.CancelFunc) error {
	opts := m.opts
	m.width, m.height, _ = term.GetSize(int(opts.Out.Fd())) // so that the first frame is not blank
	program := tea.NewProgram(m, tea.WithInput(opts.In), tea.WithOutput(opts.Out), tea.WithFPS(120), tea.WithoutSignalHandler(), tea.WithoutCatchPanics(),
		tea.WithEnvironment(m.setup.Environ()))
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer signal.Stop(signals)
	go m.relay(program, signals)

	release := crash.HoldTerminal(m.ctx)
	_, err := program.Run()
	release()
	signal.Stop(signals) // a second one does not wait
	cancel()
	m.work.Wait()
	return cmp.Or(m.failure, errors.Join(err, m.leave(opts.Out)))
}

// relay tells the program of mail and signals.
func (m *model) relay(program *tea.Program, signals <-chan os.Signal) {
	for {
		select {
		case <-m.ctx.Done():
			return
		case <-m.mail.bell:
			program.Send(mailMsg{})
		case s := <-signals:
			// While another program has the terminal, Ctrl-C is for that one.
			if s != os.Interrupt || !m.lent.Load() {
				m.mail.post(func() { m.quit(context.Canceled) })
				if stop := m.stopLent.Load(); stop != nil {
					(*stop)()
				}
			}
		}
	}
}

// leave closes the session, and leaves its last answer and how to go on with it in the scrollback.
func (m *model) leave(out io.Writer) (err error) {
	m.leaving = true
	m.dialogs = nil
	for _, f := range m.mail.take() {
		f()
	}
	if m.shell != nil {
		err = m.shell.Close()
	}
	if m.session == nil {
		return err
	}
	kept := m.session.Kept()
	closeErr := m.session.Leave()
	var b strings.Builder
	theme := paint.ThemeFor(true, m.getenv)
	if answer := m.transcript.Root().Answer; answer != "" {
		for _, row := range markup.Markdown(min(m.width, maxText), answer) {
			b.WriteString(theme.Draw(row) + "\n")
		}
		b.WriteString("\n")
	}
	if kept && m.opts.Demo == "" {
		b.WriteString(theme.Draw(paint.Text(paint.Faint.Of("To go on: "), paint.Plain.Of("exarch --resume "+m.session.ID()))) + "\n")
	}
	io.WriteString(out, b.String())
	return errors.Join(err, closeErr)
}

// A mailbox carries functions to the interface's goroutine, in order, and never makes a sender wait.
type mailbox struct {
	mu    sync.Mutex
	queue []func()
	bell  chan struct{}
}

type mailMsg struct{}

func (b *mailbox) post(f func()) {
	b.mu.Lock()
	b.queue = append(b.queue, f)
	b.mu.Unlock()
	select {
	case b.bell <- struct{}{}:
	default:
	}
}

func (b *mailbox) take() (queue []func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	queue = b.queue
	b.queue = nil
	return queue
}

// spawn does work in the background, and then calls what it returns, if anything, in the foreground.
func (m *model) spawn(work func() (then func())) {
	if m.leaving {
		return
	}
	m.work.Go(func() {
		if then := work(); then != nil {
			m.mail.post(then)
		}
	})
}

func (m *model) quit(failure error) {
	m.failure = cmp.Or(m.failure, failure)
	m.do(tea.Quit)
}

// lend gives the terminal, as the user had it, to something else until that returns.
func (m *model) lend(run func(ctx context.Context) error, then func(error)) {
	m.do(tea.Exec(borrower(func() error {
		ctx, cancel := context.WithCancel(m.ctx)
		defer cancel()
		m.stopLent.Store(&cancel)
		m.lent.Store(true)
		return run(ctx)
	}), func(err error) tea.Msg {
		m.mail.post(func() { then(err) })
		m.lent.Store(false)
		return nil
	}))
}

type borrower func() error

func (b borrower) Run() error        { return b() }
func (borrower) SetStdin(io.Reader)  {}
func (borrower) SetStdout(io.Writer) {}
func (borrower) SetStderr(io.Writer) {}
