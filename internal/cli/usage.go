package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/exarch-go/exarch/internal/phrase"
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
	err = explainHabit(cmd, err)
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

// checkNoCommandMeant refuses words after "exarch" that are more likely a slip than a task: one that is close to a
// command or is a flag's name, alone or with one argument.
func checkNoCommandMeant(cmd *cobra.Command, args []string) error {
	startsASentence := len(args) > 2 || (len(args) == 2 && len(args[0]) <= 2)
	if startsASentence || len(strings.Fields(args[0])) > 1 {
		return nil
	}
	asTask := "to give it as a task, use --prompt " + phrase.ShellWord(strings.Join(args, " "))
	if len(args) == 1 && cmd.Flags().Lookup(args[0]) != nil {
		return fmt.Errorf("unknown command %q; did you mean --%[1]s? Or, %s", args[0], asTask)
	}
	cmd.SuggestionsMinimumDistance = min(2, len(args[0])-1) // any two letters are within 2 of "ps"
	if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
		return fmt.Errorf("unknown command %q; did you mean %q? Or, %s", args[0], near[0], asTask)
	}
	return nil
}
