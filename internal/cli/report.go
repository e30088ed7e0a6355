package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/report"
)

type reportFlags struct{ json bool }

func reportCommand() *cobra.Command {
	f := &reportFlags{}
	cmd := &cobra.Command{
		Use:   "report [ID]",
		Short: "Sum a session's work up as markdown, fit for a pull request",
		Args:  cobra.MaximumNArgs(1),
		RunE:  withRecord(hasTasks, f.run),
	}
	cmd.Flags().BoolVar(&f.json, "json", false, "print it as JSON, with no list cut short")
	return cmd
}

func hasTasks(stored exarch.StoredSession) bool {
	return stored.Purpose != event.PurposeReview && stored.Purpose != event.PurposeLanding
}

func (f *reportFlags) run(cmd *cobra.Command, record *exarch.Record) error {
	warnOfDamage(cmd, record)
	setup, err := resolveHere(cmd.Context())
	if err != nil {
		return err
	}
	summed, err := setup.Report(cmd.Context(), record)
	if err != nil {
		return err
	}
	if f.json {
		return report.WriteJSON(cmd.OutOrStdout(), summed)
	}
	_, err = io.WriteString(cmd.OutOrStdout(), summed.Markdown())
	return err
}
