package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// markUsageErrors gives cobra's complaints about flags and arguments their status, in cmd and all below it.
func markUsageErrors(cmd *cobra.Command) {
	cmd.SetFlagErrorFunc(complain)
	if checkArgs := cmd.Args; checkArgs != nil {
		cmd.Args = func(cmd *cobra.Command, args []string) error {
			if err := checkArgs(cmd, args); err != nil {
				return complain(cmd, err)
			}
			return nil
		}
	}
	for _, sub := range cmd.Commands() {
		markUsageErrors(sub)
	}
}

func complain(cmd *cobra.Command, err error) error {
	return usageError("%s\nRun '%s --help' for usage.", strings.TrimSpace(explainFlagError(err)), cmd.CommandPath())
}

// explainFlagError says what a flag takes, in place of the error of Go's number parser.
func explainFlagError(err error) string {
	invalid, ok := errors.AsType[*pflag.InvalidValueError](err)
	if !ok {
		return err.Error()
	}
	var wanted string
	switch invalid.GetFlag().Value.Type() {
	case "int":
		wanted = "a whole number"
	case "float64":
		wanted = "a plain number, such as 2.50"
	case "duration":
		wanted = "a time with its unit, such as 90s or 30m"
	default:
		return err.Error()
	}
	return fmt.Sprintf("--%s takes %s, not %q", invalid.GetFlag().Name, wanted, invalid.GetValue())
}

// noStrayWords guesses whether words after "exarch" were meant as a flag, a command or a task.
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
