package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/internal/report"
)

type runsFlags struct {
	all   bool
	limit int
	json  bool
}

func runsCommand() *cobra.Command {
	f := &runsFlags{}
	cmd := &cobra.Command{
		Use:   "runs",
		Short: "List this project's sessions, newest first",
		Args:  cobra.NoArgs,
		RunE:  f.run,
	}
	cmd.Flags().BoolVar(&f.all, "all", false, "list every project's sessions")
	cmd.Flags().IntVar(&f.limit, "limit", 20, "list at most `N`; 0 for all")
	cmd.Flags().BoolVar(&f.json, "json", false, "write one JSON list")
	return cmd
}

func (f *runsFlags) run(cmd *cobra.Command, _ []string) error {
	setup, err := resolveHere(cmd.Context())
	if err != nil {
		return err
	}
	list := setup.ProjectSessions
	if f.all {
		list = setup.StoredSessions
	}
	sessions, err := list(cmd.Context())
	if err != nil {
		return err
	}
	if len(sessions) == 0 && !f.json {
		cmd.PrintErrln("No sessions yet. With --all, every project's are listed.")
		return nil
	}

	shown := len(sessions)
	if f.limit > 0 {
		shown = min(shown, f.limit)
	}
	if f.json {
		err = report.RunsJSON(cmd.OutOrStdout(), sessions[:shown])
	} else {
		err = report.Runs(cmd.OutOrStdout(), sessions[:shown], f.all)
	}
	if shown < len(sessions) {
		cmd.PrintErrf("%d older ones are not shown; --limit 0 lists all.\n", len(sessions)-shown)
	}
	return err
}

type auditFlags struct{ verify bool }

func auditCommand() *cobra.Command {
	f := &auditFlags{}
	cmd := &cobra.Command{
		Use:   "audit [ID]",
		Short: "Show a session's requests, costs, commands and decisions as a tree",
		Args:  cobra.MaximumNArgs(1),
		RunE:  withRecord(anySession, f.run),
	}
	cmd.Flags().BoolVar(&f.verify, "verify", false, "only check the hash chain, and print its last hash")
	return cmd
}

func (f *auditFlags) run(cmd *cobra.Command, record *exarch.Record) error {
	if !f.verify {
		warnOfDamage(cmd, record)
		return report.Audit(cmd.OutOrStdout(), record)
	}
	if record.Damage != nil {
		return record.Damage
	}
	return printSafely(cmd.OutOrStdout(), "The hash chain is intact: %d events, ending in %s\n",
		len(record.Events), record.Hash)
}

func exportCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "export [ID]",
		Short: "Write a session's conversation as markdown",
		Args:  cobra.MaximumNArgs(1),
		RunE:  withRecord(anySession, export),
	}
}

func export(cmd *cobra.Command, record *exarch.Record) error {
	warnOfDamage(cmd, record)
	return report.Markdown(cmd.OutOrStdout(), record)
}

func warnOfDamage(cmd *cobra.Command, record *exarch.Record) {
	if record.Damage != nil {
		warnf(cmd, "%v; only what comes before is shown", record.Damage)
	}
}

// withRecord makes a command's body from one that needs the record of the session that its argument names.
// With no argument, that is the project's newest that suits.
func withRecord(suits sessionFilter, run func(cmd *cobra.Command, record *exarch.Record) error) runFunc {
	return func(cmd *cobra.Command, args []string) error {
		stored, err := chooseSession(cmd.Context(), args, suits)
		if err != nil {
			return err
		}
		record, err := stored.Read()
		if err != nil {
			return err
		}
		return run(cmd, record)
	}
}

type sessionFilter func(exarch.StoredSession) bool

func anySession(exarch.StoredSession) bool { return true }

func chooseSession(ctx context.Context, args []string, suits sessionFilter) (none exarch.StoredSession, err error) {
	setup, err := resolveHere(ctx)
	if err != nil {
		return none, err
	}
	if len(args) > 0 {
		named, err := setup.FindSession(ctx, args[0])
		return named, asUsageError(err)
	}

	sessions, err := setup.ProjectSessions(ctx)
	if err != nil {
		return none, err
	}
	newest := slices.IndexFunc(sessions, suits)
	if newest < 0 {
		return none, usageError("this project has no sessions; 'exarch runs --all' lists the others")
	}
	return sessions[newest], nil
}
