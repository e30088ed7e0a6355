package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/internal/report"
)

// withProviders makes a command's body from one that needs the user's providers.
func withProviders(run func(cmd *cobra.Command, providers *exarch.Providers, args []string) error) runFunc {
	return func(cmd *cobra.Command, args []string) error {
		setup, err := resolveHere(cmd.Context())
		if err != nil {
			return err
		}
		providers, err := setup.Providers(cmd.Context())
		if err != nil {
			return asUsageError(err)
		}
		return run(cmd, providers, args)
	}
}

func providersCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "providers",
		Short: "List the providers, and which have a key",
		Args:  cobra.NoArgs,
		RunE:  withProviders(listProviders),
	}
}

func listProviders(cmd *cobra.Command, providers *exarch.Providers, _ []string) error {
	// If the accounts cannot be read, the table would wrongly say that keys are missing.
	if _, err := providers.Accounts(); err != nil {
		return err
	}
	rows := [][]string{{"PROVIDER", "KEY", "PROTOCOL", "USUAL MODEL", "ADDRESS"}}
	for _, p := range providers.List() {
		address := cmp.Or(p.Address, "not an http or https address")
		rows = append(rows, []string{p.Name, keyStatus(p), p.Protocol, cmp.Or(p.UsualModel, "-"), address})
	}
	return report.Table(cmd.OutOrStdout(), rows)
}

func keyStatus(p exarch.Provider) string {
	switch p.Access {
	case exarch.HasKey:
		return "ready: " + p.KeyVar
	case exarch.HasAccount:
		return "ready: account " + p.Account
	case exarch.NeedsSignIn:
		return "needs exarch login " + p.Name
	case exarch.NeedsNothing:
		return "none needed"
	}
	return "needs " + p.KeyVar
}
