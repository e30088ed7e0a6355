package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/screen"
)

// A trustDialog settles the user's trust in the project that they are in.
type trustDialog struct {
	full, readOnly, revoke bool
	verify                 []string
	noVerify               bool

	setup *exarch.Setup
	out   io.Writer
	in    *bufio.Reader // nil if there is no one to ask
}

func trustCommand() *cobra.Command {
	d := new(trustDialog)
	cmd := &cobra.Command{
		Use:   "trust",
		Short: "Decide whether the agent may work in this project",
		Long: "Decide whether the agent may work in this project.\n\n" +
			"Until you do, exarch evaluates nothing from it and opens no connection. With no\n" +
			"flag, this asks on a terminal, and elsewhere shows where things stand.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			options := baseOptions()
			options.Report = func(body event.Body) {
				if notice, ok := body.(*event.Notice); ok {
					d.sayf("warning: %s\n", notice.Text)
				}
			}
			d.setup, err = exarch.Resolve(cmd.Context(), options)
			if err == nil {
				d.out = cmd.OutOrStdout()
				err = d.run(cmd.Context())
			}
			if err != nil {
				return exitWith(exitUsage, err)
			}
			return nil
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&d.full, "full", false, "let the agent change the project, and accept its "+exarch.ProjectConfig)
	flags.BoolVar(&d.readOnly, "read-only", false, "let the agent only read, and ignore the project's config")
	flags.BoolVar(&d.revoke, "revoke", false, "forget the decision")
	flags.StringArrayVar(&d.verify, "verify", nil, "with --full: verify this project with `COMMAND`, not the detected one (repeatable)")
	flags.BoolVar(&d.noVerify, "no-verify", false, "with --full: skip the detected verify commands")
	return cmd
}

func (d *trustDialog) sayf(format string, args ...any) {
	fmt.Fprint(d.out, screen.ForTerminal(fmt.Sprintf(format, args...)))
}

func (d *trustDialog) ask(question string) string {
	d.sayf("%s ", question)
	answer, _ := d.in.ReadString('\n')
	return strings.TrimSpace(answer)
}

func (d *trustDialog) run(ctx context.Context) error {
	switch {
	case d.full && d.readOnly, d.revoke && (d.full || d.readOnly):
		return errors.New("choose one of --full, --read-only and --revoke")
	case (d.noVerify || len(d.verify) > 0) && !d.full, d.noVerify && len(d.verify) > 0:
		return errors.New("one of --verify and --no-verify may go with --full")
	case d.revoke:
		return d.save(ctx, exarch.Decision{})
	case d.readOnly:
		return d.save(ctx, exarch.Decision{Level: exarch.TrustReadOnly})
	}
	question, err := d.setup.ReviewTrust(ctx)
	if question == nil || (err != nil && !d.full) {
		return err
	}
	if !d.full {
		d.describe(question)
	}
	if question.Change != "" {
		d.sayf("Its %s has changed since you accepted it:\n\n%s\n", exarch.ProjectConfig, question.Change)
	} else if question.Config != "" {
		d.sayf("Full trust accepts its %s:\n\n    %s\n\n", exarch.ProjectConfig, strings.ReplaceAll(strings.TrimSpace(question.Config), "\n", "\n    "))
	}
	if !d.full {
		if !term.IsTerminal(int(os.Stdin.Fd())) {
			d.sayf("To decide, run 'exarch trust' with --full, --read-only or --revoke.\n")
			return nil
		}
		d.in = bufio.NewReader(os.Stdin)
		switch strings.ToLower(d.ask("Trust it? [f]ull, [r]ead-only, [n]o, or Enter to leave it:")) {
		case "f", "full", "y", "yes":
		case "r", "read-only":
			return d.save(ctx, exarch.Decision{Level: exarch.TrustReadOnly})
		case "n", "no":
			return d.save(ctx, exarch.Decision{})
		default:
			d.sayf("Nothing was changed.\n")
			return nil
		}
	}
	decision := exarch.Decision{Level: exarch.TrustFull, Verify: d.verify, NoVerify: d.noVerify}
	if d.in != nil {
		decision.ConfirmVerify = d.confirm
	}
	return d.save(ctx, decision)
}

// confirm lets the user accept, replace or skip verify commands.
func (d *trustDialog) confirm(commands []string) []string {
	if len(commands) == 0 {
		return commands
	}
	d.sayf("A task will not be done until this passes: %s\n", strings.Join(commands, "; "))
	switch answer := d.ask("Enter to accept, [s]kip, or type another command:"); strings.ToLower(answer) {
	case "", "y", "yes":
		return commands
	case "s", "skip", "n", "no":
		return nil
	default:
		return []string{answer}
	}
}

func (d *trustDialog) save(ctx context.Context, decision exarch.Decision) error {
	if err := d.setup.Trust(ctx, decision); err != nil {
		return err
	}
	// The decision is stored even if the repository's config cannot be read.
	stored, _ := d.setup.ReviewTrust(ctx)
	if stored == nil {
		stored = &exarch.TrustQuestion{Level: decision.Level}
	}
	d.describe(stored)
	return nil
}

func (d *trustDialog) describe(decision *exarch.TrustQuestion) {
	standing := map[exarch.TrustLevel]string{
		exarch.Untrusted:     "not trusted",
		exarch.TrustReadOnly: "trusted read-only",
		exarch.TrustFull:     "fully trusted",
	}
	d.sayf("%s is %s.\n", d.setup.Place().Root, standing[decision.Level])
	if len(decision.StoredVerify) > 0 {
		d.sayf("Tasks are verified with: %s\n", strings.Join(decision.StoredVerify, "; "))
	}
}
