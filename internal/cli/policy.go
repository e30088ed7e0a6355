package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/policy"
	"github.com/exarch-go/exarch/internal/screen"
	"github.com/exarch-go/exarch/sandbox/world"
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

// openAuthority builds the grant that a run with these flags would have in a trusted project.
func openAuthority(cmd *cobra.Command, flags exarch.Authority) (*policy.Authority, error) {
	setup, err := userSetup()
	if err != nil {
		return nil, exitWith(exitUsage, err)
	}
	setup.Authority = policy.Flags(flags)
	setup.Report = func(body event.Body) {
		switch body := body.(type) {
		case *event.Notice:
			printSafely(cmd.ErrOrStderr(), "%s\n", body.Text)
		case *event.Decision:
			printSafely(cmd.ErrOrStderr(), "%s\n", strings.TrimSpace(body.Message+"\n"+body.Remedy))
		}
	}
	authority, err := setup.UserAuthority(cmd.Context())
	if err != nil {
		return nil, exitWith(exitUsage, err)
	}
	return authority, nil
}

// printSafely prints text that may hold names from a repository.
func printSafely(w io.Writer, format string, args ...any) {
	io.WriteString(w, screen.ForTerminal(fmt.Sprintf(format, args...)))
}

func policyShowCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:       "show [PROFILE]",
		Short:     "Show the grant that these flags give here, or print a profile's source",
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: policy.Profiles(),
	}
	flags := addAuthorityFlags(cmd)
	cmd.Flags().BoolVar(&flags.Offline, "offline", false, "allow no host")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 1 {
			source, err := policy.ProfileSource(args[0])
			if err != nil {
				return usageError("%v; choose one of %s", err, strings.Join(policy.Profiles(), ", "))
			}
			_, err = io.WriteString(cmd.OutOrStdout(), source)
			return err
		}
		authority, err := openAuthority(cmd, *flags)
		if err != nil {
			return err
		}
		defer authority.Close()
		printSafely(cmd.OutOrStdout(), "%s", authority.Show())
		return nil
	}
	return cmd
}

func policyWhyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "why read|write|exec|connect|mcp TARGET",
		Short: "Give the verdict on one effect, with the rule and the layer that it comes from",
		Long: "Give the verdict on one effect, with the rule and the layer that it comes from.\n" +
			"The exit status is 0 if the effect is allowed, and 1 if it is denied or would be asked about.",
		Example:   "  exarch policy why read ~/.ssh/id_ed25519\n  exarch policy why connect example.org --base minimal",
		Args:      cobra.ExactArgs(2),
		ValidArgs: []string{"read", "write", "exec", "connect", "mcp"},
	}
	flags := addAuthorityFlags(cmd)
	cmd.Flags().BoolVar(&flags.Offline, "offline", false, "allow no host")
	asJSON := cmd.Flags().Bool("json", false, "print the decision as JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		effect, err := parseEffect(args[0], args[1])
		if err != nil {
			return err
		}
		authority, err := openAuthority(cmd, *flags)
		if err != nil {
			return err
		}
		defer authority.Close()
		why, err := authority.Why(effect)
		if err != nil {
			return usageError("%s: %v", args[1], err)
		}
		if *asJSON {
			json.NewEncoder(cmd.OutOrStdout()).Encode(why)
		} else if printSafely(cmd.OutOrStdout(), "%s: %s\n", why.Verdict, why.Reason); why.Remedy != "" {
			printSafely(cmd.OutOrStdout(), "to allow it: %s\n", why.Remedy)
		}
		if why.Verdict != grant.Allow.String() {
			return exitWith(exitError, nil)
		}
		return nil
	}
	return cmd
}

// parseEffect reads an effect as a person would type it.
func parseEffect(kind, target string) (effect world.Effect, err error) {
	if usual, ok := map[string]string{"net": "connect", "host": "connect", "run": "exec"}[kind]; ok {
		kind = usual
	}
	if err := effect.Kind.UnmarshalText([]byte(kind)); err != nil {
		return effect, usageError("%v", err)
	}
	effect.Target = target
	switch effect.Kind {
	case grant.Read, grant.Write, grant.Chdir:
		if !filepath.IsAbs(target) {
			dir, err := os.Getwd()
			return world.Effect{Kind: effect.Kind, Target: dir + string(filepath.Separator) + target}, err
		}
	case grant.Connect:
		port := "443"
		if u, err := url.Parse(target); err == nil && strings.Contains(target, "://") {
			effect.Target = u.Host
			if u.Scheme == "http" {
				port = "80"
			}
		}
		if _, _, err := net.SplitHostPort(effect.Target); err != nil {
			effect.Target = net.JoinHostPort(strings.Trim(effect.Target, "[]"), port)
		}
	}
	return effect, nil
}

// answersHere returns the store of answers, and the project that the command was run in.
func answersHere() (policy.Answers, string, error) {
	dir, err := os.Getwd()
	frame := grant.NewFrame(dir, os.Environ())
	if frame.Project == "" {
		frame.Project = frame.Dir
	}
	return policy.AnswersOf(frame), frame.Project, err
}

func printAnswers(w io.Writer, answers []policy.Remembered) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	defer table.Flush()
	for _, a := range answers {
		target, scope := a.Effect.Target, "in "+a.Project
		if a.By != "" {
			target += " by " + a.By
		}
		if a.Project == "" {
			scope = "in every project"
		}
		printSafely(table, "%s\t%s\t%s\t%s\n", a.Effect.Kind, target, scope, a.Given.Local().Format("2006-01-02"))
	}
}

func policyListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the remembered answers that hold here", Args: cobra.NoArgs}
	everywhere := cmd.Flags().Bool("all", false, "list those of every project")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		store, project, err := answersHere()
		if err != nil {
			return err
		}
		answers, err := store.List()
		if err != nil {
			return err
		}
		answers = slices.DeleteFunc(answers, func(a policy.Remembered) bool { return !*everywhere && !a.Applies(project) })
		if len(answers) == 0 {
			fmt.Fprintln(cmd.ErrOrStderr(), "No answers are remembered.")
		}
		printAnswers(cmd.OutOrStdout(), answers)
		return nil
	}
	return cmd
}

func policyRevokeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "revoke TARGET... | --all",
		Short:   "Forget remembered answers, so that you are asked again",
		Example: "  exarch policy revoke example.org",
	}
	all := cmd.Flags().Bool("all", false, "forget every answer that holds here")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *all == (len(args) > 0) {
			return usageError("name what to forget, as `exarch policy list` shows it, or give --all")
		}
		store, project, err := answersHere()
		if err != nil {
			return err
		}
		revoked, err := store.Revoke(func(a policy.Remembered) bool {
			return a.Applies(project) && (*all || slices.ContainsFunc(args, a.IsAbout))
		})
		if err != nil {
			return err
		}
		if len(revoked) == 0 && !*all {
			return fmt.Errorf("no answer about %s is remembered here; see `exarch policy list`", strings.Join(args, " or "))
		}
		fmt.Fprintf(cmd.OutOrStdout(), "Answers forgotten: %d\n", len(revoked))
		printAnswers(cmd.OutOrStdout(), revoked)
		return nil
	}
	return cmd
}
