package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/internal/report"
)

func runsCommand() *cobra.Command {
	var all bool
	var most int
	cmd := &cobra.Command{
		Use:   "runs",
		Short: "List this project's sessions, newest first",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			entries, err := storedSessions(cmd.Context(), all)
			if err != nil {
				return err
			}
			if len(entries) == 0 {
				cmd.PrintErrln("No sessions yet. With --all, every project's are listed.")
				return nil
			}
			if most > 0 && len(entries) > most {
				defer cmd.PrintErrf("%d older ones are not shown; --limit 0 lists all.\n", len(entries)-most)
				entries = entries[:most]
			}
			return report.Runs(cmd.OutOrStdout(), entries, all)
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "list every project's sessions")
	cmd.Flags().IntVar(&most, "limit", 20, "list at most `N`; 0 for all")
	return cmd
}

func auditCommand() *cobra.Command {
	var verify bool
	cmd := &cobra.Command{
		Use:   "audit [ID]",
		Short: "Show a session's requests, costs, commands and decisions as a tree",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			rec, err := chosenRecord(cmd.Context(), args)
			switch {
			case err != nil:
				return err
			case !verify:
				warnOfDamage(cmd, rec)
				return report.Audit(cmd.OutOrStdout(), rec)
			case rec.Damage != nil:
				return rec.Damage
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "The hash chain is intact: %d events, ending in %s\n", len(rec.Events), rec.Hash)
			return err
		},
	}
	cmd.Flags().BoolVar(&verify, "verify", false, "only check the hash chain, and print its last hash")
	return cmd
}

func exportCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "export [ID]",
		Short: "Write a session's conversation as markdown",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			rec, err := chosenRecord(cmd.Context(), args)
			if err != nil {
				return err
			}
			warnOfDamage(cmd, rec)
			return report.Markdown(cmd.OutOrStdout(), rec)
		},
	}
}

func warnOfDamage(cmd *cobra.Command, rec *exarch.Record) {
	if rec.Damage != nil {
		cmd.PrintErrf("warning: %v; only what comes before is shown\n", rec.Damage)
	}
}

func storedSessions(ctx context.Context, all bool) ([]exarch.StoredSession, error) {
	setup, err := resolve(ctx, baseOptions())
	if err != nil {
		return nil, err
	}
	entries, err := setup.StoredSessions(ctx)
	isElsewhere := func(e exarch.StoredSession) bool { return !all && e.Project != setup.Place().Project }
	return slices.DeleteFunc(entries, isElsewhere), err
}

// chosenRecord reads the session that args names, or else this project's newest.
func chosenRecord(ctx context.Context, args []string) (*exarch.Record, error) {
	if len(args) == 0 {
		entries, err := storedSessions(ctx, false)
		if err != nil {
			return nil, err
		} else if len(entries) == 0 {
			return nil, exitWith(exitUsage, errors.New("this project has no sessions; 'exarch runs --all' lists the others"))
		}
		return entries[0].Read()
	}
	setup, err := resolve(ctx, baseOptions())
	if err != nil {
		return nil, err
	}
	entry, err := setup.FindSession(ctx, args[0])
	if err != nil {
		return nil, exitWith(exitUsage, err)
	}
	return entry.Read()
}
