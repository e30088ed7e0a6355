package ral

import (
	"context"

	"github.com/exarch-go/exarch/ral/internal/eval"
)

type (
	// A Failure is the error that ends a program or a call early. Find it in Result.Err with errors.As.
	// Its main fields are:
	//
	//	Kind     FailureKind
	//	Cause    Cause    why it was stopped, if Kind is Stopped
	//	Status   int      as a program's exit status
	//	Message  string
	//	Help     string   advice, shown if nothing catches it
	//	Output   string   what a capture had collected
	//
	// Its method WithHelp(format, args...) sets Help and returns the failure. Diagnostic() lays it out
	// at its place in the program, and Record() returns it as a value of the type Error.
	Failure = eval.Failure
	// A FailureKind says where a Failure comes from.
	FailureKind = eval.FailureKind
	// A Cause is why a program was stopped from outside. It is an error, to be given as a context's cause.
	Cause = eval.Cause
)

// The kinds of Failure.
const (
	Failed  = eval.Failed  // an ordinary failure, the only kind that `try` catches
	Exited  = eval.Exited  // the program called `exit`
	Stopped = eval.Stopped // from outside
)

// The causes of a stop.
const (
	ReaderGone  = eval.ReaderGone  // nothing reads the output any more
	Interrupted = eval.Interrupted // by the user
	Cancelled   = eval.Cancelled   // by the program, as a worker is
	TimedOut    = eval.TimedOut    // the context's deadline has passed
	Terminated  = eval.Terminated  // by a signal
	Aborted     = eval.Aborted     // by the memory limit, or a bug
)

// Errorf returns an ordinary failure with status 1, to which WithHelp can add advice.
func Errorf(format string, args ...any) *Failure { return eval.Errorf(format, args...) }

// StopFor returns the failure that an ended context stands for.
func StopFor(ctx context.Context) *Failure { return eval.StopFor(ctx) }
