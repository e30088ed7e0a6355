package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// Exit statuses.
const (
	exitError       = 1
	exitUsage       = 2 // also a mistake in the config, and missing trust
	exitUnverified  = 3
	exitLimit       = 4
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
	return &statusError{status, err}
}

// usageError is a mistake in how exarch was called or configured.
func usageError(format string, args ...any) error {
	return exitWith(exitUsage, fmt.Errorf(format, args...))
}

// markUsageErrors gives cobra's complaints about flags and arguments their status.
func markUsageErrors(cmd *cobra.Command) {
	complain := func(cmd *cobra.Command, err error) error {
		if bad, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
			kinds := map[string]string{
				"int":      "a whole number",
				"float64":  "a plain number, such as 2.50",
				"duration": "a time with its unit, such as 90s or 30m",
			}
			if kind := kinds[bad.GetFlag().Value.Type()]; kind != "" {
				err = fmt.Errorf("--%s takes %s, not %q", bad.GetFlag().Name, kind, bad.GetValue())
			}
		}
		return usageError("%s\nRun '%s --help' for usage.", strings.TrimSpace(err.Error()), cmd.CommandPath())
	}
	cmd.SetFlagErrorFunc(complain)
	if check := cmd.Args; check != nil {
		cmd.Args = func(cmd *cobra.Command, args []string) error {
			if err := check(cmd, args); err != nil {
				return complain(cmd, err)
			}
			return nil
		}
	}
	for _, sub := range cmd.Commands() {
		markUsageErrors(sub)
	}
}

// noStrayWords guesses whether words after "exarch" were a command or a task.
func noStrayWords(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	if len(args) == 1 && cmd.Flags().Lookup(args[0]) != nil {
		return fmt.Errorf("unknown command %q; did you mean --%[1]s?", args[0])
	}
	cmd.SuggestionsMinimumDistance = 2
	if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
		return fmt.Errorf("unknown command %q; did you mean %q?", args[0], near[0])
	}
	return fmt.Errorf("unknown command %q; to give a task, use --prompt %q", args[0], strings.Join(args, " "))
}

// conclude prints a command's error and returns its exit status.
func conclude(w io.Writer, err error) int {
	if err == nil {
		return 0
	}
	status := exitError
	if chosen, ok := errors.AsType[*statusError](err); ok {
		status = chosen.status
		if chosen.err == nil {
			return status
		}
	} else if errors.Is(err, context.Canceled) {
		return exitInterrupted
	}
	text := strings.TrimRight(err.Error(), "\n")
	if !strings.HasPrefix(text, "[") { // a diagnostic starts with its own code
		text = "exarch: " + text
	}
	fmt.Fprintln(w, text)
	return status
}
