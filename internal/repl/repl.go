// Package repl is ral at a terminal.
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

	"github.com/exarch-go/exarch/internal/screen"
	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/ral/value"
)

// A REPL reads units from the terminal, and runs them on one shell.
type REPL struct {
	Shell *ral.Shell
	Home  string
	// History is the file that keeps the entries between sessions.
	History string

	editor        *liner.State
	cooked, ready liner.ModeApplier
}

// Run returns at the end of input or at `exit`, with the status to end with.
func (r *REPL) Run(ctx context.Context) (status int, err error) {
	r.cooked, _ = liner.TerminalMode()
	r.editor = liner.NewLiner()
	defer r.editor.Close()
	r.ready, _ = liner.TerminalMode()
	r.editor.SetCtrlCAborts(true)
	r.editor.SetMultiLineMode(true)
	r.editor.SetTabCompletionStyle(liner.TabPrints)
	r.editor.SetWordCompleter(r.complete)
	if file, err := os.Open(r.History); err == nil {
		_, _ = r.editor.ReadHistory(file)
		file.Close()
	}
	for ctx.Err() == nil {
		source, err := r.read(ctx, status)
		switch {
		case errors.Is(err, io.EOF):
			fmt.Println()
			return 0, nil
		case errors.Is(err, liner.ErrPromptAborted), err == nil && strings.TrimSpace(source) == "":
			continue
		case err != nil:
			return 0, err
		}
		result := r.run(ctx, source)
		status = result.Status
		if result.Exited {
			break
		}
	}
	return status, nil
}

// read takes lines until they make a whole program.
func (r *REPL) read(ctx context.Context, status int) (source string, err error) {
	prompt := screen.ForTerminal(ral.AbbreviateHome(r.Shell.Dir(), r.Home))
	prompt = strings.Join(strings.Fields(prompt), " ")
	if status != 0 {
		prompt += fmt.Sprintf(" [%d]", status)
	}
	for prompt += " ❯ "; ; prompt = "… " {
		line, err := r.editor.Prompt(prompt)
		if err != nil {
			return "", err
		}
		r.remember(line)
		source += line
		if !strings.HasSuffix(line, `\`) && !ral.Incomplete(r.Shell.Check(ctx, "repl", source)) {
			return source, nil
		}
		source += "\n"
	}
}

// remember keeps a line, unless it starts with a space.
func (r *REPL) remember(line string) {
	if line == "" || line[0] == ' ' {
		return
	}
	r.editor.AppendHistory(line)
	_ = os.MkdirAll(filepath.Dir(r.History), 0o700)
	if file, err := os.OpenFile(r.History, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err == nil {
		fmt.Fprintln(file, line)
		file.Close()
	}
}

// run gives programs the terminal as the user had it. Ctrl-C stops the unit, not the REPL.
func (r *REPL) run(ctx context.Context, source string) ral.Result {
	if r.cooked != nil && r.ready != nil {
		_ = r.cooked.ApplyMode()
		defer r.ready.ApplyMode()
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	result := r.Shell.Run(ctx, ral.Unit{
		Name:   "repl",
		Source: source,
		Stdin:  os.Stdin,
		Stdout: os.Stdout,
		Stderr: os.Stderr,
		Show:   Show,
	})
	Show(result.Value)
	Report(os.Stderr, result)
	return result
}

const (
	lineWidth = 100
	maxShown  = 1 << 20
)

// Show prints a value as source. A list or a record that is too long for a line gets one for each entry.
func Show(v value.Value) {
	if v == nil || v == (value.Unit{}) {
		return
	}
	text := value.Source(v, maxShown)
	var entries []string
	switch v := v.(type) {
	case *value.List:
		for _, item := range v.Items()[:min(v.Len(), 1000)] {
			entries = append(entries, value.Source(item, maxShown/1000))
		}
		if v.Len() > len(entries) {
			entries = append(entries, fmt.Sprintf("… %d more", v.Len()-len(entries)))
		}
	case *value.Map:
		for key, item := range v.All() {
			entry := value.Source(value.NewSorted([]string{key}, []value.Value{item}), maxShown/100)
			entries = append(entries, strings.TrimSuffix(entry[1:], "]"))
		}
	}
	if len(text) > lineWidth && len(entries) > 1 {
		text = "[\n  " + strings.Join(entries, ",\n  ") + ",\n]"
	}
	fmt.Println("=> " + screen.ForTerminal(text))
}

// Report prints a unit's error and its notes.
func Report(w io.Writer, result ral.Result) {
	if result.Err != nil {
		fmt.Fprintln(w, screen.ForTerminal(result.Err.Error()))
	}
	for _, note := range result.Notes {
		fmt.Fprintln(w, "Note: "+screen.ForTerminal(note))
	}
}
