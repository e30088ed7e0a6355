package cli

import (
	"github.com/spf13/cobra"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/internal/tui"
)

func attachCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "attach ID",
		Short: "Open the terminal on a background task; leaving does not stop it",
		Args:  cobra.ExactArgs(1),
		RunE:  attach,
	}
}

func attach(cmd *cobra.Command, args []string) error {
	if !hasScreen() {
		return usageError("attach needs a terminal; without one, 'exarch send' steers a task, " +
			"'exarch wait' waits for it, and 'exarch export' prints its conversation")
	}
	return interact(cmd.Context(), tui.Options{Session: withProcess(exarch.Options{}), Attach: args[0]})
}
