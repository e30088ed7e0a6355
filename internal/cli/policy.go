package cli

import (
	"encoding/json"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/event"
)

func policyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "policy",
		Short: "Show what the agent may do here, and why; list and revoke remembered answers",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(policyShowCommand(), policyWhyCommand(), policyListCommand(), policyRevokeCommand())
	return cmd
}

// grantFlags are the flags of the commands that explain a grant.
type grantFlags struct {
	authority exarch.Authority
	asJSON    bool
}

func (f *grantFlags) addTo(cmd *cobra.Command) {
	addAuthorityFlags(cmd, &f.authority)
	cmd.Flags().BoolVar(&f.authority.Offline, "offline", false, "allow no host")
}

// resolve returns a setup that prints what comes up while the grant is built.
func (f *grantFlags) resolve(cmd *cobra.Command) (*exarch.Setup, error) {
	show := func(body event.Body) {
		switch body := body.(type) {
		case *event.Notice:
			printSafely(cmd.ErrOrStderr(), "%s\n", body.Text)
		case *event.Decision:
			printSafely(cmd.ErrOrStderr(), "%s\n", strings.TrimSpace(body.Message+"\n"+body.Remedy))
		}
	}
	return resolve(cmd.Context(), withProcess(exarch.Options{Authority: f.authority, Report: show}))
}

func policyShowCommand() *cobra.Command {
	f := &grantFlags{}
	cmd := &cobra.Command{
		Use:       "show [PROFILE]",
		Short:     "Show the grant that these flags give here, or print a profile's source",
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: exarch.Profiles(),
		RunE:      f.show,
	}
	f.addTo(cmd)
	return cmd
}

func (f *grantFlags) show(cmd *cobra.Command, args []string) error {
	if len(args) == 1 {
		return showProfile(cmd.OutOrStdout(), args[0])
	}
	setup, err := f.resolve(cmd)
	if err != nil {
		return err
	}
	text, err := setup.Policy(cmd.Context())
	if err != nil {
		return asUsageError(err)
	}
	return printSafely(cmd.OutOrStdout(), "%s", text)
}

func showProfile(out io.Writer, name string) error {
	source, err := exarch.ProfileSource(name)
	if err != nil {
		return usageError("%v; choose one of %s", err, strings.Join(exarch.Profiles(), ", "))
	}
	_, err = io.WriteString(out, source)
	return err
}

func policyWhyCommand() *cobra.Command {
	f := &grantFlags{}
	cmd := &cobra.Command{
		Use:   "why read|write|exec|connect|mcp|push|outside TARGET",
		Short: "Give the verdict on one effect, with the rule and the layer that it comes from",
		Long: "Give the verdict on one effect, with the rule and the layer that it comes from.\n" +
			"The exit status is 0 if the effect is allowed, and 1 if it is denied or would be asked about.",
		Example:   "  exarch policy why read ~/.ssh/id_ed25519\n  exarch policy why connect example.org --base minimal",
		Args:      cobra.ExactArgs(2),
		ValidArgs: []string{"read", "write", "exec", "connect", "mcp", "push", "outside"},
		RunE:      f.why,
	}
	f.addTo(cmd)
	cmd.Flags().BoolVar(&f.asJSON, "json", false, "print the decision as JSON")
	return cmd
}

func (f *grantFlags) why(cmd *cobra.Command, args []string) error {
	setup, err := f.resolve(cmd)
	if err != nil {
		return err
	}
	ruling, err := setup.Judge(cmd.Context(), args[0], args[1])
	if err != nil {
		return asUsageError(err)
	}

	if f.asJSON {
		json.NewEncoder(cmd.OutOrStdout()).Encode(ruling)
	} else {
		printRuling(cmd.OutOrStdout(), ruling)
	}
	if !ruling.Allowed() {
		return exitWith(exitError, nil)
	}
	return nil
}

func printRuling(out io.Writer, ruling exarch.Ruling) {
	printSafely(out, "%s: %s\n", ruling.Verdict, ruling.Reason)
	if ruling.Remedy != "" {
		printSafely(out, "to allow it: %s\n", ruling.Remedy)
	}
}
