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
	// Tell receives accounts of what has been done, such as an edit's diff, at once. If it is nil they are among the Notes.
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
	// and otherwise wraps an *eval.Failure. It is nil after `exit`.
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
// cause is a deadline, that of an eval.Cause if it is one, and otherwise 130.
func (s *Shell) Run(ctx context.Context, unit Unit) Result { return s.run(ctx, unit, nil) }

func (s *Shell) run(ctx context.Context, unit Unit, schema *types.Schema) Result {
	s.running.Lock()
	defer s.running.Unlock()
	checked, err := s.check(ctx, unit, schema)
	if refused, ok := err.(diag.List); ok {
		return Result{Err: refused, Refused: true, Status: RefusalStatus(refused)}
	} else if err != nil {
		stop := eval.StopFor(ctx)
		return Result{Err: stop, Status: stop.Status}
	}
	program, failure := checked.compile()
	if failure != nil {
		return Result{Err: diag.List{failure.Diagnostic()}, Refused: true, Status: failure.Status}
	}
	// Even with no effects, since this also ends the answers that were given for the last unit.
	s.options.World.Announce(ctx, knownEffects(checked, s.Dir()))
	result, failure := s.execute(ctx, unit, checked, program)
	if failure != nil {
		result.Status = failure.Status
		result.Exited = failure.Kind == eval.Exited
		if !result.Exited {
			result.Err = &runError{failure, len(checked.Body.Stmts) == 1 && failure.Source == checked.Source && failure.Span == checked.Body.Stmts[0].Where()}
		}
		result.Unbound = unbound(checked.Body, result.Bound)
	}
	return result
}

// RefusalStatus is 2 if a program could not be parsed, and 1 if it could not be typed.
func RefusalStatus(refused diag.List) int {
	if strings.HasPrefix(refused[0].Code, "T") {
		return 1
	}
	return 2
}

func (s *Shell) execute(ctx context.Context, unit Unit, checked *checked, program *eval.Program) (result Result, failure *eval.Failure) {
	s.mu.Lock()
	s.busy = true
	s.teller = unit.Tell
	state := s.state
	s.mu.Unlock()

	t, release := eval.NewThread(ctx, s.host, state, eval.Streams{Stdin: unit.Stdin, Stdout: unit.Stdout, Stderr: unit.Stderr})
	seen := map[string]bool{}
	bind := func(name *syntax.Symbol, v value.Value) {
		s.bind(name.Name, &binding{value: v, scheme: checked.info.Bindings[name]})
		if !seen[name.Name] {
			seen[name.Name] = true
			result.Bound = append(result.Bound, name.Name)
		}
	}
	run := func() (value.Value, error) {
		result.Value, failure = program.Run(t, bind, showing(unit.Show))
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

	s.mu.Lock()
	ended := s.ended
	s.teller = nil
	s.state, s.busy, s.ended, s.notes, result.Notes = t.State(), false, nil, nil, s.notes
	s.mu.Unlock()
	for _, w := range ended {
		s.workerEnded(w)
	}
	return result, failure
}

// showing passes on the values that say something: not a handle, and not the list of () that a map of commands gives.
func showing(show func(value.Value)) func(value.Value) {
	return func(v value.Value) {
		_, opaque := v.(value.Opaque)
		if list, ok := v.(*value.List); ok && list.Len() > 0 && list.Items()[0] == (value.Unit{}) || opaque || show == nil {
			return
		}
		show(v)
	}
}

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

func knownEffects(program *checked, dir string) (effects []world.Effect) {
	add := func(kind world.EffectKind, targets []string) {
		for _, target := range slices.Compact(slices.Sorted(slices.Values(targets))) {
			isRelative := !filepath.IsAbs(target) && (kind != world.Exec || strings.Contains(target, "/"))
			if isRelative && program.MovesDir || strings.HasPrefix(target, "/dev/") {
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
	return append(effects, program.outside.effects...)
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
		text = "[R0001] Error: " + e.Message // an excerpt would only repeat the program
	}
	if e.Output == "" {
		return text
	}
	tail, heading := e.Output, "The output that was being captured:"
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
