package ral

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/internal/eval"
	"github.com/exarch-go/exarch/ral/internal/syntax"
	"github.com/exarch-go/exarch/ral/internal/types"
	"github.com/exarch-go/exarch/ral/value"
	"github.com/exarch-go/exarch/sandbox/world"
)

// A Unit is a program: a script, an entry at the REPL, or a tool call.
type Unit struct {
	Name   string // in diagnostics
	Source string
	File   string // the absolute path that it was read from, if any

	// A nil Stdin is empty, and output to a nil writer is dropped.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Show receives the data that a top-level statement, other than the last, would discard.
	Show func(value.Value)
	// Tell receives accounts of what has been done, such as an edit's diff, at once.
	// If it is nil they are among the Notes.
	Tell func(text string)
	// Audit asks for Result.Report.
	Audit bool
}

// A Result is how a unit ended.
type Result struct {
	// Value is that of the last statement, or nil if it was not reached.
	Value value.Value
	// Status is 0, a failure's status, 1 for a type error, or 2 for a syntax error.
	Status int
	// Err is laid out for reading. It is a diag.List if the unit was refused,
	// and otherwise wraps a *Failure. It is nil after `exit`.
	Err error
	// Refused is set if the unit was stopped before any of it ran.
	Refused bool
	// Exited is set if it ended with `exit`.
	Exited bool
	// Bound and Unbound are the top-level names that were reached, and those that were not.
	Bound, Unbound []string
	// Notes say what the output alone would not, such as that a file was left as it was.
	Notes []string
	// Report is what `audit` would give for the whole unit.
	Report value.Value
}

// Run checks a unit and, if it is sound, runs it. Whatever it bound before a
// failure stays bound. When ctx ends so does the unit, with status 124 if the
// cause is a deadline, that of a Cause if it is one, and otherwise 130.
func (s *Shell) Run(ctx context.Context, unit Unit) Result { return s.run(ctx, unit, nil) }

// run is Run for a unit whose value must conform to schema, unless that is nil.
func (s *Shell) run(ctx context.Context, unit Unit, schema *types.Schema) Result {
	s.running.Lock()
	defer s.running.Unlock()
	checked, err := s.check(ctx, unit, schema)
	if refused, ok := err.(diag.List); ok {
		return Result{Err: refused, Refused: true, Status: RefusalStatus(refused)}
	}
	if err != nil {
		stop := eval.StopFor(ctx)
		return Result{Err: stop, Status: stop.Status}
	}
	program, failure := checked.compile()
	if failure != nil {
		return Result{Err: diag.List{failure.Diagnostic()}, Refused: true, Status: failure.Status}
	}

	// Announce even if there are no effects, since that also ends the answers that were given for the last unit.
	s.options.World.Announce(ctx, knownEffects(checked, s.Dir()))
	result, failure := s.execute(ctx, unit, checked, program)
	if failure != nil {
		result.Status = failure.Status
		result.Exited = failure.Kind == eval.Exited
		if !result.Exited {
			result.Err = &runError{Failure: failure, whole: checked.isOnlyStatement(failure)}
		}
		result.Unbound = unbound(checked.Body, result.Bound)
	}
	return result
}

// isOnlyStatement reports whether the unit is one statement, and a failure is of all of it.
func (c *checked) isOnlyStatement(failure *Failure) bool {
	stmts := c.Body.Stmts
	return len(stmts) == 1 && failure.Source == c.Source && failure.Span == stmts[0].Where()
}

// RefusalStatus is 2 if a program could not be parsed, and 1 if it could not be typed.
func RefusalStatus(refused diag.List) int {
	if strings.HasPrefix(refused[0].Code, "T") {
		return 1
	}
	return 2
}

// execute runs a compiled unit, and keeps what it binds and where it leaves the shell.
func (s *Shell) execute(ctx context.Context, unit Unit, checked *checked, program *eval.Program) (Result, *Failure) {
	var result Result
	var failure *Failure
	streams := Streams{Stdin: unit.Stdin, Stdout: unit.Stdout, Stderr: unit.Stderr}
	t, release := eval.NewThread(ctx, s.host, s.beginUnit(unit), streams)

	seen := map[string]bool{}
	bind := func(name *syntax.Symbol, v value.Value) {
		s.bind(name.Name, &binding{value: v, scheme: checked.info.Bindings[name]})
		if !seen[name.Name] {
			seen[name.Name] = true
			result.Bound = append(result.Bound, name.Name)
		}
	}
	show := func(v value.Value) {
		if unit.Show != nil && isWorthShowing(v) {
			unit.Show(v)
		}
	}
	run := func() (value.Value, error) {
		result.Value, failure = program.Run(t, bind, show)
		if failure != nil {
			return nil, failure
		}
		return result.Value, nil
	}
	if unit.Audit {
		result.Report, _ = t.Audit(run)
	} else {
		_, _ = run()
	}

	release()
	result.Notes = s.endUnit(t.State())
	return result, failure
}

// beginUnit marks the shell as busy, and returns the state that the unit starts in.
func (s *Shell) beginUnit(unit Unit) State {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.busy = true
	s.teller = unit.Tell
	return s.state
}

// endUnit keeps the unit's final state, reports the workers that ended meanwhile, and returns the unit's notes.
func (s *Shell) endUnit(state State) (notes []string) {
	s.mu.Lock()
	notes = s.notes
	ended := s.ended
	s.state = state
	s.busy = false
	s.teller = nil
	s.notes = nil
	s.ended = nil
	s.mu.Unlock()

	for _, w := range ended {
		s.workerEnded(w)
	}
	return notes
}

// isWorthShowing is false for a block, a handle, and the list of () that a map of commands gives.
func isWorthShowing(v value.Value) bool {
	switch v := v.(type) {
	case value.Opaque:
		return false
	case *value.List:
		return v.Len() == 0 || v.Items()[0] != (value.Unit{})
	}
	return true
}

// unbound returns the top-level names of body that are not among bound.
func unbound(body *syntax.Seq, bound []string) (names []string) {
	seen := map[string]bool{}
	for _, name := range bound {
		seen[name] = true
	}
	for _, stmt := range body.Stmts {
		syntax.BoundNames(stmt, func(name *syntax.Pattern) {
			if !seen[name.Name] {
				seen[name.Name] = true
				names = append(names, name.Name)
			}
		})
	}
	return names
}

// knownEffects returns the programs and files that the unit names outright, for a shell that starts in dir.
func knownEffects(program *checked, dir string) (effects []world.Effect) {
	add := func(kind world.EffectKind, targets []string) {
		for _, target := range slices.Compact(slices.Sorted(slices.Values(targets))) {
			isRelative := !filepath.IsAbs(target) && (kind != world.Exec || strings.Contains(target, "/"))
			if (isRelative && program.MovesDir) || strings.HasPrefix(target, "/dev/") {
				continue
			}
			if isRelative {
				target = filepath.Join(dir, target)
			}
			effects = append(effects, world.Effect{Kind: kind, Target: target})
		}
	}
	add(world.Exec, program.Programs)
	add(world.Read, program.Reads)
	add(world.Write, program.Writes)
	return append(effects, program.context.effects...)
}

// A runError is a failure that nothing caught.
type runError struct {
	*eval.Failure
	// whole is set if the unit is one statement, and that is what failed.
	whole bool
}

func (e *runError) Unwrap() error { return e.Failure }

// capturedTail is how much of a failed capture is shown.
const capturedTail = 4000

func (e *runError) Error() string {
	text := e.Diagnostic().Error()
	if e.whole && e.Explained {
		text = "[" + diag.CodeRunTime + "] Error: " + e.Message // an excerpt would only repeat the program
	}
	if e.Output == "" {
		return text
	}
	tail := e.Output
	heading := "The output that was being captured:"
	if len(tail) > capturedTail {
		tail = strings.ToValidUTF8(tail[len(tail)-capturedTail:], "")
		heading = "The end of the output that was being captured:"
		if _, lines, cut := strings.Cut(tail, "\n"); cut && lines != "" {
			tail = lines
		}
	}
	return fmt.Sprintf("%s\n%s\n%s", text, heading, strings.TrimSuffix(tail, "\n"))
}

// Incomplete reports whether err refuses a program that more lines could make whole.
func Incomplete(err error) bool {
	refused, ok := errors.AsType[diag.List](err)
	return ok && syntax.Incomplete(refused[0])
}

// MaxSource is the most bytes that a program may have.
const MaxSource = syntax.MaxSource
