package tui

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/internal/screen"
	"github.com/exarch-go/exarch/internal/tailbuf"
	"github.com/exarch-go/exarch/internal/tui/transcript"
)

// keptOutput is how many bytes of the end of a command's output are kept.
const keptOutput = 256 << 10

// userShell runs what the user types after "!", as ral with their own authority. It runs one command at a time.
type userShell struct {
	background *background
	terminal   *terminal
	viewport   *viewport
	prompt     *promptEditor
	dialogs    *dialogStack
	secrets    *redactor
	env        []string

	// shell is opened by the first command. While a command runs, only that command's goroutine uses this field.
	shell *exarch.Shell
	// running is nil between commands.
	running *userCommand
	// last is the latest command that has ended, or nil.
	last *userCommand
}

// A userCommand is one run of the user's shell.
type userCommand struct {
	// typed is the whole line, and source the part after "!" or "!!".
	typed  string
	source string
	// dir is where the shell starts, if this command has to open it.
	dir string
	// task, unless it is nil, is the background task in whose copy it runs instead.
	task   *exarch.Attachment
	block  *transcript.Block
	cancel context.CancelFunc
	output *tailbuf.Buffer
	status int
	// hadTerminal says that its output went straight to the screen.
	hadTerminal bool
	// program is the ral that runs: the source, or a call of another shell on it.
	program string
	// wasRefused says that ral ran none of it.
	wasRefused bool
}

func (s *userShell) isRunning() bool { return s.running != nil }

func (s *userShell) interrupt() { s.running.cancel() }

// run starts the command in a line that starts with "!", and reports whether it could.
// After "!!" the command has the terminal, as one that asks for a password needs.
func (s *userShell) run(typed string, session session) bool {
	source, needsTerminal := strings.CutPrefix(strings.TrimPrefix(typed, "!"), "!")
	source = strings.TrimSpace(source)
	if source == "" {
		return false
	}
	if s.isRunning() || session == nil {
		s.prompt.hint = "wait for the last command, or stop it with esc"
		return false
	}

	task, _ := session.(*exarch.Attachment)
	s.start(&userCommand{
		typed:       typed,
		source:      source,
		program:     source,
		dir:         session.Place().Dir,
		task:        task,
		hadTerminal: needsTerminal,
	})
	return true
}

func (s *userShell) start(command *userCommand) {
	s.viewport.showLatest()
	ctx, cancel := context.WithCancel(s.background.ctx)
	command.cancel = cancel
	command.block = s.viewport.add(&transcript.UserCommand{Source: command.source, Running: true})
	command.output = tailbuf.New(keptOutput)
	s.running = command

	if command.hadTerminal {
		s.terminal.handOver(func(ctx context.Context) error { return s.runOnTerminal(ctx, command) }, s.finish)
		return
	}
	s.background.run(func() callback {
		err := s.execute(ctx, command, nil)
		return func() { s.finish(err) }
	})
}

func (s *userShell) openOnce(dir string) error {
	if s.shell != nil {
		return nil
	}
	options := exarch.Options{Dir: dir, Env: s.env, Shell: exarch.ShellOptions{OwnAuthority: true}}
	setup, err := exarch.Resolve(s.background.ctx, options)
	if err != nil {
		return err
	}
	s.shell, err = setup.Shell(s.background.ctx)
	return err
}

// execute runs a command with a terminal or, if that is nil, with its output kept.
func (s *userShell) execute(ctx context.Context, command *userCommand, terminal *terminal) error {
	if err := s.openOnce(command.dir); err != nil {
		return err
	}
	command.wasRefused = s.shell.Check(ctx, "shell", command.program) != nil && ctx.Err() == nil
	if command.task != nil {
		return command.executeInTask(ctx, terminal)
	}
	if terminal == nil {
		command.status = s.shell.Command(ctx, command.program, nil, command.output)
	} else {
		command.status = s.shell.Command(ctx, command.program, terminal.in, terminal.out)
	}
	return nil
}

func (c *userCommand) executeInTask(ctx context.Context, terminal *terminal) (err error) {
	const statusInterrupted = 130
	if terminal == nil {
		c.status, err = c.task.Command(ctx, c.program, c.output)
	} else {
		c.status, err = c.task.CommandOn(ctx, c.program, terminal.in)
	}
	if err != nil && ctx.Err() != nil {
		c.status = statusInterrupted
		return nil
	}
	return err
}

func (s *userShell) runOnTerminal(ctx context.Context, command *userCommand) error {
	fmt.Fprintf(s.terminal.out, "$ %s\n", screen.ForTerminal(command.source))
	untilCtrlC, stop := signal.NotifyContext(ctx, os.Interrupt)
	err := s.execute(untilCtrlC, command, s.terminal)
	stop()
	if err != nil {
		return err
	}

	fmt.Fprint(s.terminal.out, "Press Enter to go back to exarch.")
	awaitEnter(ctx, s.terminal.in)
	return nil
}

func awaitEnter(ctx context.Context, in *os.File) {
	entered := make(chan struct{})
	go func() {
		defer close(entered)
		bufio.NewReader(in).ReadString('\n')
	}()
	select {
	case <-entered:
	case <-ctx.Done():
	}
}

// showOutput refreshes the block of the running command, if there is one.
func (s *userShell) showOutput() {
	if !s.isRunning() {
		return
	}
	_, output, dropped := s.running.output.Kept()
	text := s.secrets.redact(screen.Rendered(output))
	if dropped > 0 {
		text = "…\n" + text
	}
	s.running.shown().Output = text
}

// shown returns the content of the command's block, to be changed.
func (c *userCommand) shown() *transcript.UserCommand {
	return c.block.Edit().(*transcript.UserCommand)
}

// finish shows how the running command ended. An error says that it never started.
func (s *userShell) finish(err error) {
	s.showOutput()
	command := s.running
	s.running = nil
	command.cancel()

	if err != nil {
		s.viewport.transcript.Root().Remove(command.block)
		s.prompt.takeBack(command.typed, err)
		return
	}
	shown := command.shown()
	shown.Running = false
	shown.Status = command.status
	s.last = command
	if command.wasRefused && command.status != 0 && command.program == command.source {
		s.offerOwnShell(*command)
	}
}

// offerOwnShell asks whether a line that ral has refused should go to the user's $SHELL, if they have one.
func (s *userShell) offerOwnShell(again userCommand) {
	own := s.terminal.getenv("SHELL")
	if own == "" {
		return
	}
	again.program = exarch.InOtherShell(own, again.source)
	run := func() {
		if !s.isRunning() {
			s.start(&again)
		}
	}
	s.dialogs.push(&dialog{
		title:       "ral ran none of that. Run it with " + filepath.Base(own) + "?",
		body:        textBody(s.secrets.redact(again.source)),
		choices:     []choice{{key: "y", label: "Yes", lasting: true, onChoose: run}, {key: "n", label: "No"}},
		unrequested: true,
	})
}

// lastOutput returns the last command with what it printed, for the model, or says why there is none.
func (s *userShell) lastOutput() (text, whyNot string) {
	switch {
	case s.isRunning():
		return "", "wait for the command to end, or stop it with esc"
	case s.last == nil:
		return "", "run a command with ! first"
	case s.last.hadTerminal:
		return "", "the output of !! is not kept; run the command with !"
	}
	return fmt.Sprintf("$ %s\n%s\n(exit status %d)", s.last.source, s.last.shown().Output, s.last.status), ""
}

// close ends every program that the shell started. No command may be running.
func (s *userShell) close() error {
	if s.shell == nil {
		return nil
	}
	return s.shell.Close()
}
