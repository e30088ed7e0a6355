package cli

import (
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/exarch-go/exarch/internal/config"
	"github.com/exarch-go/exarch/internal/policy"
	"github.com/exarch-go/exarch/internal/state"
)

func doctorCommand() *cobra.Command {
	var flags policy.Flags
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Try each sandbox on this machine, and say what it enforces and how to get more",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := flags.Check(); err != nil {
				return exitWith(exitUsage, err)
			}
			dirs, err := state.FindDirs(os.Getenv)
			if err != nil {
				return err
			}
			settings, err := config.Load(cmd.Context(), dirs)
			if err != nil {
				return exitWith(exitUsage, err)
			}
			out := cmd.OutOrStdout()
			chosen := ""
			for _, d := range policy.Diagnose(cmd.Context(), flags.Sandbox, settings.Sandbox) {
				if d.Err != nil {
					printSafely(out, "%s: not available: %v\n", d.Name, d.Err)
				} else {
					printSafely(out, "%s: works: %s\n", d.Name, d.Summary)
				}
				for _, gap := range d.Gaps {
					printSafely(out, "  - %s\n", gap)
				}
				if d.Cure != "" {
					printSafely(out, "  %s\n", strings.ReplaceAll(d.Cure, "\n", "\n  "))
				}
				if chosen == "" && d.Err == nil {
					chosen = d.Name
				}
			}
			if flags.Sandbox != "" && chosen == "" {
				return errors.New("that sandbox does not work here")
			} else if flags.Sandbox != "" {
				return nil
			}
			if chosen == "" {
				return errors.New("no sandbox works here, so the agent can start no program\n" +
					"If something else confines exarch, as in CI, say so with --sandbox external; to do without limits, use --base dangerous")
			}
			printSafely(out, "\nexarch will use %s.\n", chosen)
			return nil
		},
	}
	cmd.Flags().StringVar(&flags.Sandbox, "sandbox", "", "try only this `kind`, such as container or vm")
	return cmd
}
