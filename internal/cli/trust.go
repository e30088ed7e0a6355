package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/exarch-go/exarch/internal/config"
	"github.com/exarch-go/exarch/internal/screen"
	"github.com/exarch-go/exarch/internal/session"
	"github.com/exarch-go/exarch/internal/trust"
)

// A trustDialog settles the user's trust in the project that they are in.
type trustDialog struct {
	full, readOnly, revoke bool
	verify                 []string
	noVerify               bool

	place session.Place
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
			d.place, err = session.Locate()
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
	flags.BoolVar(&d.full, "full", false, "let the agent change the project, and accept its "+trust.ConfigPath)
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
	root := d.place.Root()
	store := d.place.Trust()
	switch {
	case d.full && d.readOnly, d.revoke && (d.full || d.readOnly):
		return errors.New("choose one of --full, --read-only and --revoke")
	case (d.noVerify || len(d.verify) > 0) && !d.full, d.noVerify && len(d.verify) > 0:
		return errors.New("one of --verify and --no-verify may go with --full")
	case d.revoke:
		return d.save(trust.Decision{})
	case d.readOnly:
		return d.save(trust.Decision{Level: trust.ReadOnly})
	}
	before, err := store.Get(root)
	if err != nil && !d.full {
		return err
	}
	text, err := d.place.RepositoryConfig()
	if err != nil {
		return err
	}
	if !d.full {
		d.describe(before)
	}
	if change := before.Change(text); change != "" {
		d.sayf("Its %s has changed since you accepted it:\n\n%s\n", trust.ConfigPath, change)
	} else if text != "" {
		d.sayf("Full trust accepts its %s:\n\n    %s\n\n", trust.ConfigPath, strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n    "))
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
			return d.save(trust.Decision{Level: trust.ReadOnly})
		case "n", "no":
			return d.save(trust.Decision{})
		default:
			d.sayf("Nothing was changed.\n")
			return nil
		}
	}
	return d.trustFully(ctx, before, text)
}

func (d *trustDialog) trustFully(ctx context.Context, before trust.Decision, text string) error {
	c, err := config.Load(ctx, d.place.Dirs)
	if err != nil {
		return err
	}
	if text != "" {
		proposal, err := config.LoadProposal(ctx, filepath.Join(d.place.Project, trust.ConfigPath), text)
		if err != nil {
			return err
		}
		for _, reason := range c.Accept(proposal).Ignored {
			d.sayf("warning: %s\n", reason)
		}
	}
	decision := trust.Decision{Level: trust.Full, Config: text, Verify: config.Distinct(d.verify)}
	switch {
	case d.noVerify, len(d.verify) > 0:
	case before.Level == trust.Full && (d.in == nil || len(c.Verify) > 0):
		decision.Verify = before.Verify
	case len(c.Verify) == 0 && d.place.Project != "":
		decision.Verify = before.Verify
		if len(before.Verify) == 0 {
			decision.Verify = trust.DetectVerify(d.place.Project)
		}
		decision.Verify = d.confirm(decision.Verify)
	}
	if len(c.Verify) > 0 && len(decision.Verify) > 0 {
		d.sayf("warning: a config's verify commands are used instead: %s\n", strings.Join(c.Verify, "; "))
	}
	return d.save(decision)
}

// confirm lets the user accept, replace or skip verify commands.
func (d *trustDialog) confirm(commands []string) []string {
	if d.in == nil || len(commands) == 0 {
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

func (d *trustDialog) save(decision trust.Decision) error {
	if err := d.place.Trust().Set(d.place.Root(), decision); err != nil {
		return fmt.Errorf("cannot save the decision: %w; XDG_STATE_HOME can name another place for it", err)
	}
	d.describe(decision)
	return nil
}

func (d *trustDialog) describe(decision trust.Decision) {
	standing := map[trust.Level]string{
		trust.Undecided: "not trusted",
		trust.ReadOnly:  "trusted read-only",
		trust.Full:      "fully trusted",
	}
	d.sayf("%s is %s.\n", d.place.Root(), standing[decision.Level])
	if len(decision.Verify) > 0 {
		d.sayf("Tasks are verified with: %s\n", strings.Join(decision.Verify, "; "))
	}
}
