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
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/repl"
	"github.com/exarch-go/exarch/internal/screen"
	"github.com/exarch-go/exarch/internal/textfile"
	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/value"
)

type ralFlags struct {
	authority                       *exarch.Authority
	code                            string
	fromStdin, interactive, noStart bool
	check, audit, pretty            bool
	capabilities                    []string
	frames                          int
}

func ralCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ral [-c CODE | FILE | -s] [ARGS]",
		Short: "Run the shell alone: a script, or a REPL on a terminal",
		Long: "Run the shell alone: a script, or a REPL on a terminal.\n\n" +
			"It has your own authority, unless a flag such as --base asks for a grant.",
		Args: cobra.ArbitraryArgs,
	}
	f := &ralFlags{authority: addAuthorityFlags(cmd)}
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.StringVarP(&f.code, "command", "c", "", "run `CODE`")
	flags.BoolVarP(&f.fromStdin, "stdin", "s", false, "read the program from standard input")
	flags.BoolVarP(&f.interactive, "interactive", "i", false, "start the REPL even without a terminal")
	flags.BoolVar(&f.noStart, "norc", false, "do not run rc.ral, in exarch's config directory, before the REPL")
	flags.BoolVar(&f.check, "check", false, "check the program, and run nothing")
	flags.BoolVar(&f.audit, "audit", false, "write what the program did to stderr, as JSON")
	flags.BoolVar(&f.pretty, "pretty", false, "indent the JSON of --audit")
	flags.StringSliceVar(&f.capabilities, "capabilities", nil, "narrow your authority by the grants in these `FILES`")
	flags.IntVar(&f.frames, "recursion-limit", 100_000, "allow `N` frames")
	flags.BoolVar(&f.authority.Offline, "offline", false, "allow no network")
	// Programs that start a shell pass these, which ask for what ral does anyway.
	flags.BoolP("errexit", "e", false, "")
	flags.BoolP("nounset", "u", false, "")
	flags.BoolP("login", "l", false, "")
	flags.Bool("noprofile", false, "")
	flags.String("surface", "", "")
	for _, name := range []string{"errexit", "nounset", "login", "noprofile", "surface"} {
		_ = flags.MarkHidden(name)
	}
	cmd.RunE = f.run
	return cmd
}

func (f *ralFlags) run(cmd *cobra.Command, args []string) (err error) {
	unit, args, err := f.program(cmd, args)
	if err != nil {
		return err
	}
	opts := baseOptions()
	opts.Authority = *f.authority
	opts.Report = showEvent
	opts.Bare = true
	// A script that cannot be using them does not depend on the user's config.
	opts.Shell.Extensions = unit == nil || strings.Contains(unit.Source, "mcp") || strings.Contains(unit.Source, "skill")
	opts.Shell.Args = args
	opts.Shell.MaxFrames = f.frames
	opts.Shell.Terminal = ral.IsTerminal(os.Stdout)
	opts.Shell.Ask = askOnTerminal
	if ral.IsTerminal(os.Stdin) && ral.IsTerminal(os.Stderr) {
		opts.Asker = lineAsker{}
	}
	if f.capabilities != nil && !opts.Authority.Given() {
		opts.Authority.Base = "dangerous"
	}
	opts.Authority.Restrict = append(opts.Authority.Restrict, f.capabilities...)
	opts.Shell.OwnAuthority = !opts.Authority.Given()
	opts.WipeEnv = opts.Authority.Given()
	if unit == nil {
		opts.Shell.OnWorkerDone = func(title string, status int) {
			fmt.Fprintf(os.Stderr, "\r\n[%s: ended with status %d]\r\n", screen.ForTerminal(title), status)
		}
	}
	setup, err := resolve(cmd.Context(), opts)
	if err != nil {
		return err
	}
	ctx, stop := stopOn(cmd.Context(), ral.Terminated, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	// With SIGPIPE handled, a write to a closed stdout is an error that ends the program in good order.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	shell, err := setup.Shell(ctx)
	if err != nil {
		return exitWith(exitUsage, err)
	}
	defer shell.Close()
	if unit == nil {
		return f.converse(ctx, shell.Shell, setup.Place())
	}
	return f.runScript(ctx, shell.Shell, *unit)
}

// program returns the unit to run, or nil for the REPL, and the arguments that are left for it.
func (f *ralFlags) program(cmd *cobra.Command, args []string) (unit *ral.Unit, rest []string, err error) {
	unit = &ral.Unit{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Audit: f.audit}
	switch hasCode := cmd.Flags().Changed("command"); {
	case f.frames < 1:
		return nil, nil, usageError("--recursion-limit must be at least 1")
	case hasCode && f.fromStdin:
		return nil, nil, usageError("give the program with -c or with -s, not both")
	case hasCode:
		unit.Name = "command"
		unit.Source = f.code
	case len(args) > 0 && !f.fromStdin && args[0] != "-":
		unit.Name = args[0]
		args = args[1:]
		unit.File, err = filepath.Abs(unit.Name)
		if err == nil {
			unit.Source, err = readScript(unit.Name)
		}
	case f.interactive || ral.IsTerminal(os.Stdin) && !f.fromStdin && !f.check && len(args) == 0:
		return nil, args, nil
	default:
		if !f.fromStdin && len(args) > 0 {
			args = args[1:]
		}
		unit.Name = "stdin"
		unit.Stdin = nil
		unit.Source, err = decodeScript(unit.Name, os.Stdin)
	}
	return unit, args, err
}

func readScript(path string) (string, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("there is no script %s; to run code, use -c", path)
	} else if err != nil {
		return "", err
	}
	defer file.Close()
	return decodeScript(path, file)
}

func decodeScript(name string, from io.Reader) (string, error) {
	data, err := io.ReadAll(io.LimitReader(from, 2*ral.MaxSource+4))
	if err != nil {
		return "", fmt.Errorf("cannot read %s: %w", name, err)
	}
	if text, err := textfile.Decode(data); err == nil {
		return text, nil
	}
	return string(data), nil // the parser says where it is not text
}

func (f *ralFlags) runScript(ctx context.Context, shell *ral.Shell, unit ral.Unit) error {
	ctx, stop := stopOn(ctx, ral.Interrupted, os.Interrupt)
	defer stop()
	if f.check {
		err := shell.CheckUnit(ctx, unit)
		if refused, ok := err.(diag.List); ok {
			return exitWith(ral.RefusalStatus(refused), err)
		}
		return err
	}
	// Values are for a person at a terminal. A script's output is only what it writes.
	showValues := unit.Name == "command" && ral.IsTerminal(os.Stdout)
	if showValues {
		unit.Show = repl.Show
	}
	result := shell.Run(ctx, unit)
	if result.Err == nil && !result.Exited {
		shell.Wait(ctx, os.Stdout, os.Stderr)
	}
	if showValues {
		repl.Show(result.Value)
	}
	if failure, ok := errors.AsType[*ral.Failure](result.Err); ok && failure.Cause == ral.ReaderGone {
		result.Err = nil
	}
	if result.Report != nil {
		return exitWith(result.Status, f.writeAudit(result.Report))
	}
	repl.Report(os.Stderr, result)
	return exitWith(result.Status, nil)
}

func (f *ralFlags) writeAudit(report value.Value) error {
	encoded, err := ral.AppendJSON(nil, report)
	if err == nil && f.pretty {
		var indented bytes.Buffer
		err = json.Indent(&indented, encoded, "", "  ")
		encoded = indented.Bytes()
	}
	if err == nil {
		_, err = os.Stderr.Write(append(encoded, '\n'))
	}
	return err
}

func (f *ralFlags) converse(ctx context.Context, shell *ral.Shell, place exarch.Place) error {
	startup := filepath.Join(place.Config, "rc.ral")
	if source, err := readScript(startup); err == nil && !f.noStart && place.Config != "" {
		repl.Report(os.Stderr, shell.Run(ctx, ral.Unit{
			Name:   startup,
			File:   startup,
			Source: source,
			Stdout: os.Stdout,
			Stderr: os.Stderr,
		}))
	}
	if ral.IsTerminal(os.Stdin) {
		fmt.Println("ral: `help` lists the functions, `explain NAME` describes one, and Ctrl-D leaves.")
	}
	prompt := &repl.REPL{Shell: shell, Home: place.Home}
	if place.State != "" {
		prompt.History = filepath.Join(place.State, "ral-history")
	}
	status, err := prompt.Run(ctx)
	if err != nil {
		return err
	}
	return exitWith(status, nil)
}

// stopOn ends the context with a cause at the first of the signals. A second has its usual effect.
func stopOn(ctx context.Context, cause error, signals ...os.Signal) (context.Context, func()) {
	signalled, unsubscribe := signal.NotifyContext(context.WithoutCancel(ctx), signals...)
	ctx, cancel := context.WithCancelCause(ctx)
	context.AfterFunc(signalled, func() {
		unsubscribe()
		cancel(cause)
	})
	return ctx, unsubscribe
}

func showEvent(body event.Body) {
	switch body := body.(type) {
	case *event.Notice:
		for line := range strings.Lines(body.Text) {
			fmt.Fprintln(os.Stderr, "exarch: "+screen.ForTerminal(strings.TrimSuffix(line, "\n")))
		}
	case *event.Decision:
		if body.Outcome == event.Denied && body.Remedy != "" {
			fmt.Fprintln(os.Stderr, "exarch: to allow it: "+screen.ForTerminal(body.Remedy))
		} else if body.Remedy != "" {
			fmt.Fprintln(os.Stderr, "exarch: "+screen.ForTerminal(body.Remedy))
		}
	}
}
