package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/internal/report"
)

// answersFlags are the flags of the commands about remembered answers.
type answersFlags struct{ all bool }

func policyListCommand() *cobra.Command {
	f := &answersFlags{}
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the remembered answers that hold here",
		Args:  cobra.NoArgs,
		RunE:  f.list,
	}
	cmd.Flags().BoolVar(&f.all, "all", false, "list those of every project")
	return cmd
}

func (f *answersFlags) list(cmd *cobra.Command, _ []string) error {
	setup, err := resolveHere(cmd.Context())
	if err != nil {
		return err
	}
	answers, err := setup.RememberedAnswers(f.all)
	if err != nil {
		return err
	}
	if len(answers) == 0 {
		fmt.Fprintln(cmd.ErrOrStderr(), "No answers are remembered.")
	}
	return printAnswers(cmd.OutOrStdout(), answers)
}

func policyRevokeCommand() *cobra.Command {
	f := &answersFlags{}
	cmd := &cobra.Command{
		Use:     "revoke TARGET... | --all",
		Short:   "Forget remembered answers, so that you are asked again",
		Example: "  exarch policy revoke example.org",
		RunE:    f.revoke,
	}
	cmd.Flags().BoolVar(&f.all, "all", false, "forget every answer that holds here")
	return cmd
}

func (f *answersFlags) revoke(cmd *cobra.Command, names []string) error {
	hasNames := len(names) > 0
	if hasNames == f.all {
		return usageError("name what to forget, as `exarch policy list` shows it, or give --all")
	}
	setup, err := resolveHere(cmd.Context())
	if err != nil {
		return err
	}
	forgotten, err := setup.ForgetAnswers(names...)
	if err != nil {
		return err
	}
	if hasNames && len(forgotten) == 0 {
		return fmt.Errorf("no answer about %s is remembered here; see `exarch policy list`",
			strings.Join(names, " or "))
	}
	fmt.Fprintf(cmd.OutOrStdout(), "Answers forgotten: %d\n", len(forgotten))
	return printAnswers(cmd.OutOrStdout(), forgotten)
}

func printAnswers(out io.Writer, answers []exarch.RememberedAnswer) error {
	columns := report.NewColumns(out)
	for _, answer := range answers {
		target := answer.Effect.Target
		if answer.By != "" {
			target += " by " + answer.By
		}
		where := cmp.Or(answer.Project, "every project")
		given := answer.Given.Local().Format(time.DateOnly)
		printSafely(columns, "%s\t%s\tin %s\t%s\n", answer.Effect.Kind, target, where, given)
	}
	return columns.Flush()
}
