package cli

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/phrase"
)

type trustFlags struct {
	full      bool
	readOnly  bool
	revoke    bool
	verify    []string
	noVerify  bool
	movedFrom string
}

func trustCommand() *cobra.Command {
	f := &trustFlags{}
	cmd := &cobra.Command{
		Use:   "trust",
		Short: "Decide whether the agent may work in this project",
		Long: "Decide whether the agent may work in this project.\n\n" +
			"Until you do, exarch evaluates nothing from it and opens no connection. With no\n" +
			"flag, this asks on a terminal, and elsewhere shows where things stand.",
		Args: cobra.NoArgs,
		RunE: f.run,
	}
	flags := cmd.Flags()
	flags.BoolVar(&f.full, "full", false, "let the agent change the project, and accept its "+exarch.ProjectConfig)
	flags.BoolVar(&f.readOnly, "read-only", false, "let the agent only read, and ignore the project's config")
	flags.BoolVar(&f.revoke, "revoke", false, "forget the decision")
	flags.StringArrayVar(&f.verify, "verify", nil,
		"with --full: verify this project with `COMMAND`, not the detected one (repeatable)")
	flags.BoolVar(&f.noVerify, "no-verify", false, "with --full: skip the detected verify commands")
	flags.StringVar(&f.movedFrom, "moved-from", "",
		"bring the trust, notes, undo and sessions from the `FOLDER` that the project was in")
	return cmd
}

func (f *trustFlags) check() error {
	if (f.full && f.readOnly) || (f.full && f.revoke) || (f.readOnly && f.revoke) {
		return usageError("choose one of --full, --read-only and --revoke")
	}
	if f.movedFrom != "" && (f.full || f.readOnly || f.revoke) {
		return usageError("--moved-from brings the earlier decision, so it goes alone")
	}
	hasVerify := len(f.verify) > 0
	choosesVerify := hasVerify || f.noVerify
	if (choosesVerify && !f.full) || (hasVerify && f.noVerify) {
		return usageError("one of --verify and --no-verify may go with --full")
	}
	return nil
}

func (f *trustFlags) run(cmd *cobra.Command, _ []string) (err error) {
	if err := f.check(); err != nil {
		return err
	}
	ctx := cmd.Context()
	d := &trustDialog{out: cmd.OutOrStdout(), in: bufio.NewReader(os.Stdin)}
	d.setup, err = resolve(ctx, withProcess(exarch.Options{Report: d.warn}))
	if err != nil {
		return err
	}

	switch {
	case f.movedFrom != "":
		err = d.followMove(ctx, f.movedFrom)
	case f.revoke:
		err = d.save(ctx, exarch.Decision{Level: exarch.Untrusted})
	case f.readOnly:
		err = d.save(ctx, exarch.Decision{Level: exarch.TrustReadOnly})
	case f.full:
		err = d.trustFully(ctx, exarch.Decision{Level: exarch.TrustFull, Verify: f.verify, NoVerify: f.noVerify})
	default:
		err = d.review(ctx)
	}
	return asUsageError(err)
}

// A trustDialog shows and changes the user's trust in the project that they are in.
type trustDialog struct {
	setup *exarch.Setup
	out   io.Writer
	in    *bufio.Reader
}

func (d *trustDialog) warn(body event.Body) {
	if notice, ok := body.(*event.Notice); ok {
		printSafely(d.out, "warning: %s\n", notice.Text)
	}
}

func (d *trustDialog) ask(question string) string {
	printSafely(d.out, "%s ", question)
	answer, _ := d.in.ReadString('\n')
	return strings.TrimSpace(answer)
}

// trustFully shows the config that is being accepted. It replaces even a stored decision that cannot be read.
func (d *trustDialog) trustFully(ctx context.Context, decision exarch.Decision) error {
	question, err := d.setup.ReviewTrust(ctx)
	if question == nil {
		return err
	}
	d.showConfig(question)
	d.showMove(question)
	return d.save(ctx, decision)
}

func (d *trustDialog) showMove(question *exarch.TrustQuestion) {
	if question.MovedFrom != "" {
		printSafely(d.out, "If it has moved, this brings its trust, notes, undo and sessions: "+
			"exarch trust --moved-from %s\n", phrase.ShellWord(question.MovedFrom))
	}
}

func (d *trustDialog) followMove(ctx context.Context, from string) error {
	left, err := d.setup.FollowMove(from)
	for _, sentence := range left {
		printSafely(d.out, "warning: %s\n", sentence)
	}
	if err != nil {
		return err
	}
	printSafely(d.out, "What was stored for %s has followed it here.\n", from)
	question, err := d.setup.ReviewTrust(ctx)
	if err == nil {
		d.showStored(question.Level, question.StoredVerify)
	}
	return err
}

// review says where things stand and, on a terminal, lets the user decide.
func (d *trustDialog) review(ctx context.Context) error {
	question, err := d.setup.ReviewTrust(ctx)
	if err != nil {
		return err
	}
	d.showStored(question.Level, question.StoredVerify)
	d.showConfig(question)
	if !isTerminal(os.Stdin) {
		fmt.Fprintln(d.out, "To decide, run 'exarch trust' with --full, --read-only or --revoke.")
		d.showMove(question)
		return nil
	}
	if question.MovedFrom != "" {
		answer := d.ask("Has it moved from " + question.MovedFrom +
			"? Yes brings its trust, notes, undo and sessions. [y/N]")
		if strings.EqualFold(answer, "y") || strings.EqualFold(answer, "yes") {
			return d.followMove(ctx, question.MovedFrom)
		}
	}

	answer := d.ask("Trust it? [f]ull, [r]ead-only, [n]o, or Enter to leave it:")
	switch strings.ToLower(answer) {
	case "f", "full", "y", "yes":
		return d.save(ctx, exarch.Decision{Level: exarch.TrustFull, ConfirmVerify: d.confirmVerify})
	case "r", "read-only":
		return d.save(ctx, exarch.Decision{Level: exarch.TrustReadOnly})
	case "n", "no":
		return d.save(ctx, exarch.Decision{Level: exarch.Untrusted})
	}
	fmt.Fprintln(d.out, "Nothing was changed.")
	return nil
}

func (d *trustDialog) showConfig(question *exarch.TrustQuestion) {
	if question.Change != "" {
		printSafely(d.out, "Its %s has changed since you accepted it:\n\n%s\n", exarch.ProjectConfig, question.Change)
	} else if question.Config != "" {
		config := indent("    ", strings.TrimSpace(question.Config))
		printSafely(d.out, "Full trust accepts its %s:\n\n%s\n\n", exarch.ProjectConfig, config)
	}
	if len(question.Remotes) > 0 {
		remotes := indent("    ", strings.Join(question.Remotes, "\n"))
		printSafely(d.out, "Full trust lets git use your credentials for:\n\n%s\n\n", remotes)
	}
}

// confirmVerify lets the user accept, replace or skip the proposed verify commands.
func (d *trustDialog) confirmVerify(proposed []string) []string {
	printSafely(d.out, "A task will not be done until this passes: %s\n", strings.Join(proposed, "; "))
	answer := d.ask("Enter to accept, [s]kip, or type another command:")
	switch strings.ToLower(answer) {
	case "", "y", "yes":
		return proposed
	case "s", "skip", "n", "no":
		return nil
	}
	return []string{answer}
}

func (d *trustDialog) save(ctx context.Context, decision exarch.Decision) error {
	if err := d.setup.Trust(ctx, decision); err != nil {
		return err
	}
	// There is no review if the repository's config cannot be read, but the decision is stored all the same.
	var verify []string
	if stored, _ := d.setup.ReviewTrust(ctx); stored != nil {
		verify = stored.StoredVerify
	}
	d.showStored(decision.Level, verify)
	return nil
}

func (d *trustDialog) showStored(level exarch.TrustLevel, verify []string) {
	words := map[exarch.TrustLevel]string{
		exarch.Untrusted:     "not trusted",
		exarch.TrustReadOnly: "trusted read-only",
		exarch.TrustFull:     "fully trusted",
	}
	printSafely(d.out, "%s is %s.\n", d.setup.Place().Root, words[level])
	if len(verify) > 0 {
		printSafely(d.out, "Tasks are verified with: %s\n", strings.Join(verify, "; "))
	}
}
