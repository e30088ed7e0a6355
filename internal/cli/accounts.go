package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/internal/report"
)

type logoutFlags struct{ account string }

func logoutCommand() *cobra.Command {
	f := &logoutFlags{}
	cmd := &cobra.Command{
		Use:   "logout [PROVIDER]",
		Short: "Sign out of ChatGPT, or forget a provider's stored key",
		Args:  cobra.MaximumNArgs(1),
		RunE:  withProviders(f.run),
	}
	cmd.Flags().StringVar(&f.account, "account", "", "the account's `NAME`, if it is not the one in use")
	return cmd
}

func (f *logoutFlags) run(cmd *cobra.Command, providers *exarch.Providers, args []string) error {
	account, leftover, err := providers.Logout(cmd.Context(), namedProvider(args), f.account)
	if err != nil {
		return err
	}
	if leftover != nil {
		warnf(cmd, "%v", leftover)
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "Logged out of the %s account %q.\n", account.Provider, account.Name)
	return err
}

type accountsFlags struct{ use string }

func accountsCommand() *cobra.Command {
	f := &accountsFlags{}
	cmd := &cobra.Command{
		Use:   "accounts",
		Short: "List stored keys and sign-ins, or choose which one a provider uses",
		Args:  cobra.NoArgs,
		RunE:  withProviders(f.run),
	}
	cmd.Flags().StringVar(&f.use, "use", "", "make `PROVIDER/NAME` the account that its provider uses")
	return cmd
}

func (f *accountsFlags) run(cmd *cobra.Command, providers *exarch.Providers, _ []string) error {
	if f.use != "" {
		provider, name, _ := strings.Cut(f.use, "/")
		if name == "" {
			return usageError("--use takes PROVIDER/NAME, as 'exarch accounts' lists them")
		}
		if err := providers.UseAccount(cmd.Context(), provider, name); err != nil {
			return asUsageError(err)
		}
	}

	accounts, err := providers.Accounts()
	if err != nil {
		return err
	}
	if len(accounts) == 0 {
		_, err := fmt.Fprintln(cmd.OutOrStdout(), "No account is stored. 'exarch login' adds one.")
		return err
	}
	rows := [][]string{{"ACCOUNT", "IN USE", "KEPT IN"}}
	for _, account := range accounts {
		rows = append(rows, []string{account.Provider + "/" + account.Name, inUse(account), keptIn(account)})
	}
	return report.Table(cmd.OutOrStdout(), rows)
}

func inUse(account exarch.Account) string {
	switch {
	case account.PlanDeclined:
		return "plan not allowed"
	case account.InUse:
		return "yes"
	}
	return "no"
}

// keptIn says where an account's secret is.
func keptIn(account exarch.Account) string {
	if account.InKeychain {
		return "the system keychain"
	}
	return cmp.Or(account.File, "signed out")
}
