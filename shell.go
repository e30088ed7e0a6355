package exarch

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/exarch-go/exarch/internal/runner/present"
	"github.com/exarch-go/exarch/internal/screen"
	"github.com/exarch-go/exarch/internal/session"
	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/ral/value"
)

// ShellOptions set up the shell that Setup.Shell opens.
type ShellOptions struct {
	// OwnAuthority gives the shell the user's own authority and their whole environment, with no sandbox.
	// Without it, the shell has the grant that Options.Authority chooses.
	OwnAuthority bool
	// Extensions adds the user's MCP servers and skills. They are looked for when a program first
	// names one of their functions, or at Shell.DefineDeferred, so other programs do not depend on them.
	Extensions bool

	// Args are a script's arguments.
	Args []string
	// MaxFrames limits recursion. Zero is ral's default.
	MaxFrames int
	// Terminal says that output goes to a terminal, so that `styled` may use colours.
	Terminal bool
	// Ask serves the function `ask`. It may be nil.
	Ask func(ctx context.Context, prompt string) (string, error)
	// OnWorkerDone hears of a worker that has ended with nobody waiting for it. It may be nil.
	OnWorkerDone func(title string, status int)
}

// A Shell is ral with the agent's functions for searching and editing, and no model.
// What its programs write is passed on as it is, and is not redacted.
type Shell struct {
	*ral.Shell
	setup *Setup
	inner *session.Shell
}

// Shell opens a shell, which the caller must close. It needs no trust, since it runs only what it is given.
func (s *Setup) Shell(ctx context.Context) (*Shell, error) {
	if !s.shell.OwnAuthority && !initWasCalled.Load() {
		return nil, errNoInit
	}
	options := session.ShellOptions{OwnAuthority: s.shell.OwnAuthority, Extensions: s.shell.Extensions}
	options.Args = s.shell.Args
	options.MaxFrames = s.shell.MaxFrames
	options.Terminal = s.shell.Terminal
	options.Ask = s.shell.Ask
	if s.shell.OnWorkerDone != nil {
		options.OnWorkerDone = func(worker ral.Worker) { s.shell.OnWorkerDone(worker.Title, worker.Status) }
	}
	inner, err := s.inner.OpenShell(ctx, options)
	if err != nil {
		return nil, s.redacted(err)
	}
	return &Shell{Shell: inner.Shell, setup: s, inner: inner}, nil
}

// Command runs a line that a person typed, and returns its status. Its output, its values and
// any error all go to out. in may be nil.
func (s *Shell) Command(ctx context.Context, source string, in io.Reader, out io.Writer) (status int) {
	show := func(v value.Value) {
		var text strings.Builder
		present.Value(&text, v)
		if text.Len() > 0 {
			fmt.Fprintln(out, screen.ForTerminal(strings.TrimSuffix(text.String(), "\n")))
		}
	}
	result := s.Run(ctx, ral.Unit{Name: "shell", Source: source, Stdin: in, Stdout: out, Stderr: out, Show: show})
	show(result.Value)
	if result.Err != nil && ctx.Err() == nil {
		fmt.Fprintln(out, screen.ForTerminal(result.Err.Error()))
	}
	return result.Status
}

// InOtherShell returns the ral that has another shell, such as the user's $SHELL, run a line.
func InOtherShell(program, line string) string {
	return value.Quote(program) + " -c " + value.Quote(line)
}

// Close ends every program that the shell started.
func (s *Shell) Close() error { return s.inner.Close() }
