package cli

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/exarch-go/exarch/internal/acp"
	"github.com/exarch-go/exarch/internal/secret"
	"github.com/exarch-go/exarch/internal/session"
	"github.com/exarch-go/exarch/internal/state"
)

func acpCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "acp",
		Short: "Work for an editor, over the Agent Client Protocol on stdio",
		Args:  cobra.NoArgs,
	}
	f := addSessionFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if err := f.settle(cmd); err != nil {
			return exitWith(exitUsage, err)
		}
		opts := session.Options{Flags: f.Flags, Env: secret.Capture(), Version: buildVersion()}
		opts.Place.Dirs, err = state.FindDirs(os.Getenv)
		if err != nil {
			return err
		}
		ctx, stop := interruptible(cmd.Context())
		defer stop()
		return acp.Serve(ctx, opts, cmd.InOrStdin(), cmd.OutOrStdout())
	}
	return cmd
}
