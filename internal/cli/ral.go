package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/repl"
	"github.com/exarch-go/exarch/internal/textfile"
)

const defaultRecursionLimit = 100_000

type ralFlags struct {
	authority    exarch.Authority
	capabilities []string
	code         string
	fromStdin    bool
	interactive  bool
	noStartup    bool
	check        bool
	audit        bool
	pretty       bool
	maxFrames    int
}

func ralCommand() *cobra.Command {
	f := &ralFlags{}
	cmd := &cobra.Command{
		Use:   "ral [-c CODE | FILE | -s] [ARGS]",
		Short: "Run the shell alone: a script, or a REPL on a terminal",
		Long: "Run the shell alone: a script, or a REPL on a terminal.\n\n" +
			"It has your own authority, unless a flag such as --base asks for a grant.",
		Args: cobra.ArbitraryArgs,
		RunE: f.run,
	}
	addAuthorityFlags(cmd, &f.authority)
	flags := cmd.Flags()
	flags.SetInterspersed(false) // what follows the script's name is for the script
	flags.StringVarP(&f.code, "command", "c", "", "run `CODE`")
	flags.BoolVarP(&f.fromStdin, "stdin", "s", false, "read the program from standard input")
	flags.BoolVarP(&f.interactive, "interactive", "i", false, "start the REPL even without a terminal")
	flags.BoolVar(&f.noStartup, "norc", false, "do not run rc.ral, in exarch's config directory, before the REPL")
	flags.BoolVar(&f.check, "check", false, "check the program, and run nothing")
	flags.BoolVar(&f.audit, "audit", false, "write what the program did to stderr, as JSON")
	flags.BoolVar(&f.pretty, "pretty", false, "indent the JSON of --audit")
	flags.StringSliceVar(&f.capabilities, "capabilities", nil, "narrow your authority by the grants in these `FILES`")
	flags.IntVar(&f.maxFrames, "recursion-limit", defaultRecursionLimit, "allow `N` frames")
	flags.BoolVar(&f.authority.Offline, "offline", false, "allow no network")
	addIgnoredShellFlags(flags)
	return cmd
}

// addIgnoredShellFlags accepts what programs pass to any shell that they start. It asks for what ral does anyway.
func addIgnoredShellFlags(flags *pflag.FlagSet) {
	flags.BoolP("errexit", "e", false, "")
	flags.BoolP("nounset", "u", false, "")
	flags.BoolP("login", "l", false, "")
	flags.Bool("noprofile", false, "")
	flags.String("surface", "", "")
	for _, name := range []string{"errexit", "nounset", "login", "noprofile", "surface"} {
		flags.MarkHidden(name)
	}
}

func (f *ralFlags) run(cmd *cobra.Command, args []string) error {
	script, args, err := f.chooseScript(cmd, args)
	if err != nil {
		return err
	}
	options := f.toOptions(args)
	if script == nil {
		options.Shell.OnWorkerDone = repl.ShowWorkerDone
	}
	setup, err := resolve(cmd.Context(), options)
	if err != nil {
		return err
	}

	ctx, stop := stopOn(cmd.Context(), exarch.Terminated, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	surviveBrokenPipes()
	shell, err := setup.Shell(ctx)
	if err != nil {
		return asUsageError(err)
	}
	defer shell.Close()

	if script == nil {
		return f.runREPL(ctx, shell, setup.Place())
	}
	return f.runScript(ctx, shell, *script)
}

func (f *ralFlags) toOptions(args []string) exarch.Options {
	authority := f.authority
	if f.capabilities != nil && !authority.Given() {
		authority.Base = "dangerous" // which is the user's own authority, as a grant that can be narrowed
	}
	authority.Restrict = append(authority.Restrict, f.capabilities...)
	hasGrant := authority.Given()

	options := withProcess(exarch.Options{Authority: authority, Report: showShellEvent, Bare: true})
	options.WipeEnv = hasGrant
	options.Shell = exarch.ShellOptions{
		OwnAuthority: !hasGrant,
		Extensions:   true,
		Args:         args,
		MaxFrames:    f.maxFrames,
		Terminal:     isTerminal(os.Stdout),
		Ask:          askOnTerminal,
	}
	if isTerminal(os.Stdin) && isTerminal(os.Stderr) {
		options.Asker = lineAsker{}
	}
	return options
}

// chooseScript returns the script to run, or nil for the REPL, and the arguments that are left for it.
func (f *ralFlags) chooseScript(cmd *cobra.Command, args []string) (*exarch.Program, []string, error) {
	hasCode := cmd.Flags().Changed("command")
	if f.maxFrames < 1 {
		return nil, nil, usageError("--recursion-limit must be at least 1")
	}
	if hasCode && f.fromStdin {
		return nil, nil, usageError("give the program with -c or with -s, not both")
	}

	namesScript := len(args) > 0 && !f.fromStdin
	hasNothingToRun := len(args) == 0 && !f.fromStdin && !f.check
	switch {
	case hasCode:
		return f.scriptFromFlag(), args, nil
	case namesScript && args[0] != "-":
		script, err := scriptFromFile(args[0])
		return script, args[1:], err
	case f.interactive || (hasNothingToRun && isTerminal(os.Stdin)):
		return nil, args, nil
	case namesScript:
		args = args[1:] // past the "-"
	}
	source, err := readSource("stdin", os.Stdin)
	return &exarch.Program{Name: "stdin", Source: source}, args, err
}

func (f *ralFlags) scriptFromFlag() *exarch.Program {
	script := &exarch.Program{Name: "command", Source: f.code, Stdin: os.Stdin}
	// Values are for a person at a terminal. Elsewhere, a script's output is only what it writes.
	if isTerminal(os.Stdout) {
		script.Show = repl.ShowValue
	}
	return script
}

func scriptFromFile(name string) (*exarch.Program, error) {
	path, err := filepath.Abs(name)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no script %s; to run code, use -c", name)
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	source, err := readSource(name, file)
	return &exarch.Program{Name: name, File: path, Source: source, Stdin: os.Stdin}, err
}

// readSource leaves it to the parser to say that a program is too long, or where it is not text.
func readSource(name string, from io.Reader) (string, error) {
	// Even as UTF-16 with a byte order mark, this much is over the limit.
	const enough = 2*exarch.MaxSource + 4
	data, err := io.ReadAll(io.LimitReader(from, enough))
	if err != nil {
		return "", fmt.Errorf("cannot read %s: %w", name, err)
	}
	if text, err := textfile.Decode(data); err == nil {
		return text, nil
	}
	return string(data), nil
}

func (f *ralFlags) runScript(ctx context.Context, shell *exarch.Shell, script exarch.Program) error {
	ctx, stop := stopOn(ctx, exarch.Interrupted, os.Interrupt)
	defer stop()
	if f.check {
		exit := shell.Validate(ctx, script)
		if exit.CannotRun {
			return exitWith(exit.Status, exit.Err)
		}
		return exit.Err
	}

	script.Stdout = os.Stdout
	script.Stderr = os.Stderr
	script.Script = true
	script.Audit = f.audit
	exit := shell.Execute(ctx, script)
	if exit.Audit != nil {
		return exitWith(exit.Status, f.writeAudit(exit.Audit))
	}
	repl.ShowExit(exit)
	return exitWith(exit.Status, nil)
}

func (f *ralFlags) writeAudit(audit []byte) error {
	if f.pretty {
		var indented bytes.Buffer
		if err := json.Indent(&indented, audit, "", "  "); err != nil {
			return err
		}
		audit = indented.Bytes()
	}
	_, err := os.Stderr.Write(append(audit, '\n'))
	return err
}

func (f *ralFlags) runREPL(ctx context.Context, shell *exarch.Shell, place exarch.Place) error {
	// Completion offers the functions of servers and skills from the first line on.
	if err := shell.DefineDeferred(ctx); err != nil {
		return asUsageError(err)
	}
	if !f.noStartup && place.Config != "" {
		runStartupFile(ctx, shell, filepath.Join(place.Config, "rc.ral"))
	}
	if isTerminal(os.Stdin) {
		fmt.Println("ral: `help` lists the functions, `explain NAME` describes one, and Ctrl-D leaves.")
	}
	status, err := repl.Run(ctx, shell, place)
	if err != nil {
		return err
	}
	return exitWith(status, nil)
}

// runStartupFile does nothing if the file cannot be read, since most users have none.
func runStartupFile(ctx context.Context, shell *exarch.Shell, path string) {
	startup, err := scriptFromFile(path)
	if err != nil {
		return
	}
	startup.Stdin = nil
	startup.Stdout = os.Stdout
	startup.Stderr = os.Stderr
	repl.ShowExit(shell.Execute(ctx, *startup))
}

// showShellEvent prints notices, and the remedy of a decision. The program's own error says what was denied.
func showShellEvent(body event.Body) {
	switch body := body.(type) {
	case *event.Notice:
		for line := range strings.Lines(body.Text) {
			printSafely(os.Stderr, "exarch: %s\n", strings.TrimSuffix(line, "\n"))
		}
	case *event.Decision:
		if body.Remedy == "" {
			return
		}
		if body.Outcome == event.Denied {
			printSafely(os.Stderr, "exarch: to allow it: %s\n", body.Remedy)
		} else {
			printSafely(os.Stderr, "exarch: %s\n", body.Remedy)
		}
	}
}
