package tui

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"sync"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/internal/screen"
	"github.com/exarch-go/exarch/internal/tui/transcript"
)

// A userCommand is one that the user runs with "!", and the end of its output.
type userCommand struct {
	block  *transcript.Block
	cancel context.CancelFunc
	redact func(string) string

	mu     sync.Mutex
	output []byte
}

const keptOutput = 128 << 10

func (c *userCommand) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.output = append(c.output, p...)
	if len(c.output) > 2*keptOutput {
		c.output = append([]byte("…\n"), c.output[len(c.output)-keptOutput:]...)
	}
	return len(p), nil
}

func (c *userCommand) refresh() *transcript.Shell {
	c.mu.Lock()
	defer c.mu.Unlock()
	shown := c.block.Change().(*transcript.Shell)
	shown.Output = c.redact(screen.Rendered(c.output))
	return shown
}

// runShell runs ral with the user's own authority, and reports whether it began.
// After a second "!" the program has the terminal, as one that asks for a password needs.
func (m *model) runShell(source string) bool {
	source, direct := strings.CutPrefix(source, "!")
	source = strings.TrimSpace(source)
	if source == "" || m.command != nil || m.session == nil {
		if source != "" {
			m.hint = "wait for the last command, or stop it with esc"
		}
		return false
	}
	if m.shell == nil {
		options := exarch.Options{Dir: m.session.Place().Dir, Env: m.opts.Session.Env}
		options.Shell.OwnAuthority = true
		setup, err := exarch.Resolve(m.ctx, options)
		var shell *exarch.Shell
		if err == nil {
			shell, err = setup.Shell(m.ctx)
		}
		m.complain(err)
		if err != nil {
			return false
		}
		m.shell = shell
	}
	m.home()
	ctx, cancel := context.WithCancel(m.ctx)
	c := &userCommand{
		block:  m.say(&transcript.Shell{Command: source, Running: true}),
		cancel: cancel,
		redact: m.setup.Redact,
	}
	m.command = c
	var status int
	done := func() {
		cancel()
		shown := c.refresh()
		shown.Running = false
		shown.Status = status
		m.command = nil
	}
	shell := m.shell
	if !direct {
		m.spawn(func() func() {
			status = shell.Command(ctx, source, nil, c)
			return done
		})
		return true
	}
	m.lend(func(ctx context.Context) error {
		fmt.Fprintf(m.opts.Out, "$ %s\n", screen.ForTerminal(source))
		running, stop := signal.NotifyContext(ctx, os.Interrupt)
		status = shell.Command(running, source, m.opts.In, m.opts.Out)
		stop()
		fmt.Fprint(m.opts.Out, "Press Enter to go back to exarch.")
		entered := make(chan struct{})
		go func() {
			defer close(entered)
			bufio.NewReader(m.opts.In).ReadString('\n')
		}()
		select {
		case <-entered:
		case <-ctx.Done():
		}
		return nil
	}, func(error) { done() })
	return true
}
