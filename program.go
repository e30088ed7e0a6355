package exarch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/value"
	"github.com/exarch-go/exarch/sandbox/world"
)

// This file runs programs for a caller that deals only in text. One that wants ral's values uses Shell.Run.

// MaxSource is the most bytes that a Program's Source may have.
const MaxSource = ral.MaxSource

// As the cause of a context's end, these choose a running program's message and status.
const (
	// Interrupted is for the user's Ctrl-C.
	Interrupted = ral.Interrupted
	// Terminated is for a signal that ends the process.
	Terminated = ral.Terminated
)

// A Program is ral source, and the streams to run it with.
type Program struct {
	// Name stands for the program in error messages.
	Name   string
	Source string
	// File is the absolute path that the source was read from, if any. Modules are found from there.
	File string

	// A nil Stdin is empty, and output to a nil writer is dropped.
	Stdin  io.Reader
	Stdout io.Writer
	Stderr io.Writer
	// Show, if it is set, is given the value of each top-level statement, written as ral source.
	Show func(text string)

	// Script says that the shell ends with this program. It then waits for its workers, and ends quietly if
	// nothing reads its output any more.
	Script bool
	// Audit asks for Exit.Audit.
	Audit bool
}

// An Exit is how a Program ended.
type Exit struct {
	Status int
	// Err is laid out for reading. It is nil after `exit`.
	Err error
	// Notes say what the output alone would not, such as that a file was left as it was.
	Notes []string

	// Exited says that the program called `exit`.
	Exited bool
	// False says that the program's value is false, which a test may mean as failure.
	False bool
	// CannotRun says that the program has a mistake, or names a command that does not exist.
	CannotRun bool

	// Audit is what the program did, as JSON. It is nil unless it was asked for and the program started.
	Audit []byte
}

// configMistake is the status of a program that needs the user's config, if that cannot be read.
const configMistake = 2

func (p Program) unit() ral.Unit {
	unit := ral.Unit{
		Name:   p.Name,
		Source: p.Source,
		File:   p.File,
		Stdin:  p.Stdin,
		Stdout: p.Stdout,
		Stderr: p.Stderr,
		Audit:  p.Audit,
	}
	if p.Show != nil {
		unit.Show = p.show
	}
	return unit
}

func (p Program) show(v value.Value) {
	if p.Show != nil && v != nil && v != (value.Unit{}) {
		p.Show(layOut(v))
	}
}

// Execute checks a program and, if it is sound, runs it.
func (s *Shell) Execute(ctx context.Context, program Program) Exit {
	result := s.Run(ctx, program.unit())
	if err := s.inner.TakeExtensionsError(); err != nil && result.Refused {
		return Exit{Status: configMistake, Err: s.setup.redacted(err), CannotRun: true}
	}
	if program.Script && result.Err == nil && !result.Exited {
		s.Wait(ctx, program.Stdout, program.Stderr)
	}
	program.show(result.Value)

	exit := Exit{
		Status:    result.Status,
		Err:       result.Err,
		Notes:     result.Notes,
		Exited:    result.Exited,
		False:     result.Value == value.Bool(false),
		CannotRun: result.Refused || errors.Is(result.Err, world.ErrNotFound),
	}
	failure, failed := errors.AsType[*ral.Failure](result.Err)
	if program.Script && failed && failure.Cause == ral.ReaderGone {
		exit.Err = nil
	}
	if result.Report != nil {
		audit, err := ral.AppendJSON(nil, result.Report)
		if err != nil {
			exit.Err = err
			return exit
		}
		exit.Audit = audit
	}
	return exit
}

// Validate checks a program, and runs nothing.
func (s *Shell) Validate(ctx context.Context, program Program) Exit {
	err := s.CheckUnit(ctx, program.unit())
	configErr := s.inner.TakeExtensionsError()
	refusal, isRefused := errors.AsType[diag.List](err)
	switch {
	case !isRefused:
		return Exit{Err: err}
	case configErr != nil:
		return Exit{Status: configMistake, Err: s.setup.redacted(configErr), CannotRun: true}
	}
	return Exit{Status: ral.RefusalStatus(refusal), Err: err, CannotRun: true}
}

// Incomplete reports whether source is only the start of a program, so that a prompt should read another line.
func (s *Shell) Incomplete(ctx context.Context, source string) bool {
	return ral.Incomplete(s.Check(ctx, "repl", source))
}

// These limit what Program.Show is given.
const (
	shownLineWidth  = 100
	maxShownBytes   = 1 << 20
	maxShownItems   = 1000
	maxBytesOfItem  = maxShownBytes / maxShownItems
	maxBytesOfField = maxShownBytes / 100
)

// layOut writes a value as source. A list or a record that is too long for a line gets a line for each entry.
func layOut(v value.Value) string {
	text := value.Source(v, maxShownBytes)
	if len(text) <= shownLineWidth {
		return text
	}
	entries := entriesOf(v)
	if len(entries) < 2 {
		return text
	}
	return "[\n  " + strings.Join(entries, ",\n  ") + ",\n]"
}

// entriesOf returns the source of each item of a list, or of each field of a record.
func entriesOf(v value.Value) (entries []string) {
	switch v := v.(type) {
	case *value.List:
		shown := min(v.Len(), maxShownItems)
		for _, item := range v.Items()[:shown] {
			entries = append(entries, value.Source(item, maxBytesOfItem))
		}
		if v.Len() > shown {
			entries = append(entries, fmt.Sprintf("… %d more", v.Len()-shown))
		}
	case *value.Map:
		for key, item := range v.All() {
			// A record of one field, without its brackets, has the key quoted as it needs to be.
			alone := value.Source(value.NewSorted([]string{key}, []value.Value{item}), maxBytesOfField)
			entries = append(entries, strings.TrimSuffix(alone[1:], "]"))
		}
	}
	return entries
}
