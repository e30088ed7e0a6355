package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/report"
)

func verifyCommand() *cobra.Command {
	f := &sinceFlags{}
	cmd := &cobra.Command{
		Use:   "verify [REV]",
		Short: "Run the verify commands with no model, and compare each test with HEAD or REV",
		Args:  cobra.MaximumNArgs(1),
		RunE:  f.withSetup(f.verify),
	}
	f.addGrantFlags(cmd)
	f.addVerifyFlags(cmd)
	cmd.Flags().BoolVar(&f.json, "json", false, "print the verification as JSON")
	return cmd
}

func (f *sinceFlags) verify(ctx context.Context, h *headless, setup *exarch.Setup, revision string) error {
	end, err := setup.Verify(ctx, exarch.VerifyOptions{Revision: revision, Watch: h.show})
	if end == nil {
		return couldNotStart(ctx, err)
	}
	if err := f.printVerification(h, end.Verification); err != nil {
		return err
	}
	if err != nil {
		return err
	}
	return exitFor(statusOf(end.Stop), end.Error)
}

func (f *sinceFlags) printVerification(h *headless, verification event.Verification) error {
	if f.json {
		return report.WriteJSON(h.stdout, verification.WithLists())
	}
	return printSafely(h.stdout, "%s\n", report.Verification(verification))
}
