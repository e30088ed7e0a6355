package eval

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"syscall"

	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/value"
	"github.com/exarch-go/exarch/sandbox/world"
)

// A Failure ends a computation early.
type Failure struct {
	Kind    FailureKind
	Cause   Cause // of a stop
	Status  int
	Message string
	Help    string
	Frame   string // the operation that failed
	Output  string // what a capture had collected

	Source *diag.Source
	Span   diag.Span
	// Site is the place in a record that was raised again, in place of Span's.
	Site value.Value

	// Explained is set once stderr says what went wrong, as it does after a program that exits.
	Explained bool
	cause     error
}

// FailureKind says whether try can catch a failure: only Failed.
type FailureKind int

const (
	// Failed is an ordinary failure, which try catches.
	Failed FailureKind = iota
	// Exited comes from `exit`.
	Exited
	// Stopped comes from outside the program, and has a Cause.
	Stopped
)

// A Cause is why a computation was stopped from outside. It serves as a context's cause.
type Cause string

// The causes. Programs see them as tags.
const (
	ReaderGone  Cause = "reader-gone" // nothing reads the output any more
	Interrupted Cause = "interrupted" // by the user
	Cancelled   Cause = "cancelled"   // by the program, as a worker is
	TimedOut    Cause = "timed-out"
	Terminated  Cause = "terminated" // by a signal
	Aborted     Cause = "aborted"    // by the memory limit, or a bug
)

// Error returns the cause's name.
func (c Cause) Error() string { return string(c) }

// status returns the status that sh reports for the signal of the same meaning, or that timeout(1) does.
func (c Cause) status() int {
	switch c {
	case ReaderGone:
		return 141
	case Interrupted:
		return 130
	case Cancelled, Terminated:
		return 143
	case TimedOut:
		return 124
	case Aborted:
		return 131
	}
	return 0
}

// BugHelp is the advice that goes with an internal error.
const BugHelp = "this is a bug in exarch; please report it with the program"

func stopped(cause Cause) *Failure {
	return &Failure{Kind: Stopped, Cause: cause, Status: cause.status(), Message: "stopped: " + string(cause)}
}

// StopFor is the failure that an ended context stands for.
func StopFor(ctx context.Context) *Failure {
	err := context.Cause(ctx)
	if failure, ok := err.(*Failure); ok {
		return failure.clone()
	}
	if cause, ok := errors.AsType[Cause](err); ok {
		return stopped(cause)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return stopped(TimedOut)
	}
	return stopped(Interrupted)
}

// Error returns the message alone.
func (f *Failure) Error() string { return f.Message }

// Unwrap returns the Go error that the failure was made from, or nil.
func (f *Failure) Unwrap() error { return f.cause }

// isCleanExit reports whether the failure is only `exit 0`.
func (f *Failure) isCleanExit() bool { return f.Kind == Exited && f.Status == 0 }

func (f *Failure) clone() *Failure {
	c := *f
	return &c
}

// Errorf returns an ordinary failure.
func Errorf(format string, args ...any) *Failure {
	return &Failure{Status: 1, Message: fmt.Sprintf(format, args...)}
}

// WithHelp sets the advice that is shown if the failure is not caught.
func (f *Failure) WithHelp(format string, args ...any) *Failure {
	f.Help = fmt.Sprintf(format, args...)
	return f
}

// PathError words an error about a file with the path as the program wrote it.
func PathError(action, path string, err error) error {
	if isDenial(err) {
		return err
	}
	f := Errorf("%s '%s': %v", action, diag.Clip(path, 300), WithoutPath(err))
	f.cause = err
	return f
}

// WithoutPath returns the reason alone from an error that also names an operation and a path.
func WithoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

func isDenial(err error) bool {
	_, denied := errors.AsType[*world.Denial](err)
	return denied
}

// A site is a place in a program where something can fail.
type site struct {
	source *diag.Source
	span   diag.Span
	frame  string // the name of the operation
}

// inFrame returns the same place, for an operation whose name is known only as it runs.
func (s *site) inFrame(name string) *site { return &site{source: s.source, span: s.span, frame: name} }

// fail turns any error into a failure, and places it here unless it has a place.
func (t *Thread) fail(s *site, err error) *Failure {
	f, ok := err.(*Failure)
	switch {
	case ok && f.Source != nil:
		return f
	case t.ctx.Err() != nil && (!ok || f.Kind == Failed): // the stop is what made it fail
		f = StopFor(t.ctx)
	case errors.Is(err, syscall.EPIPE):
		f = stopped(ReaderGone)
	case !ok:
		f = &Failure{Status: 1, Message: err.Error(), cause: err}
		if denial, ok := errors.AsType[*world.Denial](err); ok {
			f.Help = denial.Help
			t.observeDenial(s, denial)
		}
	}
	if f.Frame == "" {
		f.Frame = s.frame
	}
	f.Source = s.source
	f.Span = s.span
	return f
}

// Catchable returns err as a failure if try would catch it, and otherwise nil.
func Catchable(err error) *Failure {
	if f, ok := err.(*Failure); ok && f.Kind == Failed {
		return f
	}
	return nil
}

// Record returns the failure as ral's Error.
func (f *Failure) Record() value.Value {
	where := f.Site
	if where == nil {
		where = (&site{source: f.Source, span: f.Span}).record()
	}
	return value.NewRecord(map[string]value.Value{
		"frame":   value.String(f.Frame),
		"message": value.String(f.Message),
		"output":  value.String(f.Output),
		"status":  value.Int(f.Status),
		"site":    where,
	})
}

func (s *site) record() value.Value {
	line, column := s.source.Position(s.span.Start)
	return value.NewRecord(map[string]value.Value{
		"script": value.String(s.source.Name),
		"line":   value.Int(line),
		"col":    value.Int(column),
	})
}

// Diagnostic returns the failure laid out at its place.
func (f *Failure) Diagnostic() *diag.Diagnostic {
	return &diag.Diagnostic{
		Code:    diag.CodeRunTime,
		Message: diag.Clip(f.Message, 8000),
		Help:    f.Help,
		Source:  f.Source,
		Span:    f.Span,
	}
}
