package cli

import (
	"github.com/spf13/cobra"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/internal/acp"
)

func acpCommand() *cobra.Command {
	f := &acpFlags{}
	cmd := &cobra.Command{
		Use:   "acp",
		Short: "Work for an editor, over the Agent Client Protocol on stdio",
		Args:  cobra.NoArgs,
		RunE:  f.run,
	}
	f.addTo(cmd)
	cmd.Flags().BoolVar(&f.login, acp.LoginFlag, false, "only choose a provider and sign in; editors run this")
	return cmd
}

type acpFlags struct {
	sessionFlags
	login bool
}

func (f *acpFlags) run(cmd *cobra.Command, _ []string) error {
	if f.login {
		return withProviders(chooseAndLogIn)(cmd, nil)
	}
	options, err := f.toOptions(cmd)
	if err != nil {
		return asUsageError(err)
	}
	ctx, stop := interruptible(cmd.Context())
	defer stop()
	// Each of the editor's sessions has a setup of its own. This one wipes
	// the environment, and finds a missing home directory, before any of them.
	if _, err := exarch.Resolve(ctx, options); err != nil {
		return err
	}
	return acp.Serve(ctx, options, cmd.InOrStdin(), cmd.OutOrStdout())
}
