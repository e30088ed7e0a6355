package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
)

// Exit statuses.
const (
	exitError       = 1
	exitUsage       = 2 // also a mistake in the config, and missing trust
	exitUnverified  = 3
	exitLimit       = 4
	exitNeedsReview = 5
	exitInterrupted = 130
)

// A statusError ends the process with a chosen status. With no err, nothing is printed.
type statusError struct {
	status int
	err    error
}

func (e *statusError) Error() string {
	if e.err == nil {
		return fmt.Sprintf("exit status %d", e.status)
	}
	return e.err.Error()
}

func (e *statusError) Unwrap() error { return e.err }

// exitWith is what a command returns to end with status. err may be nil.
func exitWith(status int, err error) error {
	if status == 0 && err == nil {
		return nil
	}
	return &statusError{status: status, err: err}
}

// usageError is a mistake in how exarch was called or configured.
func usageError(format string, args ...any) error { return asUsageError(fmt.Errorf(format, args...)) }

// asUsageError gives an error the status of a usageError. It returns nil for nil.
func asUsageError(err error) error {
	if err == nil {
		return nil
	}
	return exitWith(exitUsage, err)
}

// conclude prints a command's error and returns its exit status.
func conclude(w io.Writer, err error) int {
	if err == nil {
		return 0
	}
	if chosen, ok := errors.AsType[*statusError](err); ok {
		if chosen.err != nil {
			printError(w, err)
		}
		return chosen.status
	}
	if errors.Is(err, context.Canceled) {
		return exitInterrupted
	}
	printError(w, err)
	return exitError
}

func printError(w io.Writer, err error) {
	text := strings.TrimRight(err.Error(), "\n")
	isDiagnostic := strings.HasPrefix(text, "[") // one of ral's, which starts with its own code
	if !isDiagnostic {
		text = "exarch: " + text
	}
	fmt.Fprintln(w, text)
}
