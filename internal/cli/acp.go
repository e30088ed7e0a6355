package cli

import (
	"github.com/spf13/cobra"

	"github.com/exarch-go/exarch/internal/acp"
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
		ctx, stop := interruptible(cmd.Context())
		defer stop()
		return acp.Serve(ctx, f.Options, cmd.InOrStdin(), cmd.OutOrStdout())
	}
	return cmd
}
