// Package repl is ral at a terminal. It edits lines, with history and completion, until they
// make a whole program, runs that on one shell, and prints its values and errors.
package repl

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"

	"github.com/peterh/liner"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/internal/report"
	"github.com/exarch-go/exarch/internal/screen"
)

// A repl reads programs from the terminal, and runs them on one shell.
type repl struct {
	shell  *exarch.Shell
	place  exarch.Place
	editor *liner.State

	// The terminal is in userMode while a program runs, and in editorMode otherwise. Both are nil with no terminal.
	userMode   liner.ModeApplier
	editorMode liner.ModeApplier
}

// Run reads and runs programs until the end of input or `exit`, and returns the status to end with.
func Run(ctx context.Context, shell *exarch.Shell, place exarch.Place) (status int, err error) {
	r := &repl{shell: shell, place: place}
	r.openEditor()
	defer r.editor.Close()

	for ctx.Err() == nil {
		source, err := r.read(ctx, status)
		switch {
		case errors.Is(err, io.EOF):
			fmt.Println()
			return 0, nil
		case errors.Is(err, liner.ErrPromptAborted):
			continue
		case err != nil:
			return 0, err
		case strings.TrimSpace(source) == "":
			continue
		}

		exit := r.execute(ctx, source)
		status = exit.Status
		if exit.Exited {
			break
		}
	}
	return status, nil
}

func (r *repl) openEditor() {
	r.userMode, _ = liner.TerminalMode()
	r.editor = liner.NewLiner()
	r.editorMode, _ = liner.TerminalMode()

	r.editor.SetCtrlCAborts(true)
	r.editor.SetMultiLineMode(true)
	r.editor.SetTabCompletionStyle(liner.TabPrints)
	r.editor.SetWordCompleter(r.complete)
	if file, err := os.Open(r.historyFile()); err == nil {
		defer file.Close()
		r.editor.ReadHistory(file)
	}
}

// historyFile keeps the lines between runs. It is "" if the user has no home directory.
func (r *repl) historyFile() string {
	if r.place.State == "" {
		return ""
	}
	return filepath.Join(r.place.State, "ral-history")
}

// read takes lines until they make a whole program.
func (r *repl) read(ctx context.Context, lastStatus int) (source string, err error) {
	prompt := r.firstPrompt(lastStatus)
	for {
		line, err := r.editor.Prompt(prompt)
		if err != nil {
			return "", err
		}
		r.remember(line)
		source += line
		if !strings.HasSuffix(line, `\`) && !r.shell.Incomplete(ctx, source) {
			return source, nil
		}
		source += "\n"
		prompt = "… "
	}
}

func (r *repl) firstPrompt(lastStatus int) string {
	prompt := report.OneLine(r.place.Abbreviate(r.shell.Dir()))
	if lastStatus != 0 {
		prompt += fmt.Sprintf(" [%d]", lastStatus)
	}
	return prompt + " ❯ "
}

// remember keeps a line, unless it starts with a space. A history that cannot be written is no reason to stop.
func (r *repl) remember(line string) {
	if line == "" || strings.HasPrefix(line, " ") {
		return
	}
	r.editor.AppendHistory(line)

	path := r.historyFile()
	os.MkdirAll(filepath.Dir(path), 0o700)
	if file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err == nil {
		defer file.Close()
		fmt.Fprintln(file, line)
	}
}

// execute gives a program the terminal as the user had it. Ctrl-C stops the program, not the REPL.
func (r *repl) execute(ctx context.Context, source string) exarch.Exit {
	if r.userMode != nil && r.editorMode != nil {
		r.userMode.ApplyMode()
		defer r.editorMode.ApplyMode()
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()

	exit := r.shell.Execute(ctx, exarch.Program{
		Name:   "repl",
		Source: source,
		Stdin:  os.Stdin,
		Stdout: os.Stdout,
		Stderr: os.Stderr,
		Show:   ShowValue,
	})
	ShowExit(exit)
	return exit
}

// ShowValue prints the value of a statement.
func ShowValue(text string) { fmt.Println("=> " + screen.ForTerminal(text)) }

// ShowExit prints a program's error and its notes.
func ShowExit(exit exarch.Exit) {
	if exit.Err != nil {
		fmt.Fprintln(os.Stderr, screen.ForTerminal(exit.Err.Error()))
	}
	for _, note := range exit.Notes {
		fmt.Fprintln(os.Stderr, "Note: "+screen.ForTerminal(note))
	}
}

// ShowWorkerDone says that a worker has ended. It may do so while a line is being edited.
func ShowWorkerDone(title string, status int) {
	fmt.Fprintf(os.Stderr, "\r\n[%s: ended with status %d]\r\n", screen.ForTerminal(title), status)
}
