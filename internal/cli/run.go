package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/internal/textfile"
	"github.com/exarch-go/exarch/internal/tui"
)

// runFlags are the flags of bare exarch.
type runFlags struct {
	exarch.Options
	authority            *exarch.Authority
	prompt, file, system string
	format               string
	maxCost              float64
	roles                []string
	resume               string
	rewind               int
	headless             bool
}

const newest = "newest"

// addSessionFlags adds the flags that mean the same to every front end.
func addSessionFlags(cmd *cobra.Command) *runFlags {
	f := &runFlags{authority: addAuthorityFlags(cmd), format: "text"}
	flags := cmd.Flags()
	flags.StringVar(&f.system, "system", "", "add `FILE` to the system prompt")
	flags.BoolVar(&f.Trust, "trust", false, "trust this project for this run")
	flags.StringArrayVar(&f.Verify, "verify", nil, "a `COMMAND` that must pass before the task is done (repeatable)")
	flags.BoolVar(&f.NoVerify, "no-verify", false, "run no verify commands")
	flags.BoolVar(&f.NoUndo, "no-undo", false, "take no checkpoints, so that nothing can be undone")
	flags.BoolVar(&f.Plan, "plan", false, "let nothing be written until the plan is accepted")
	flags.BoolVar(&f.Worktree, "worktree", false, "work in a new git worktree, on a branch of its own")
	flags.StringVar(&f.Edit, "edit", "replace", "the `KIND` of edit that the model is taught first: replace or hash")
	flags.BoolVar(&f.Search, "search", false, "let the provider search the web for the model")
	flags.Float64Var(&f.maxCost, "max-cost", 0, "spend at most `USD` on a task")
	flags.IntVar(&f.MaxTurns, "max-turns", 0, "stop a task after `N` replies")
	flags.StringVar(&f.Provider, "provider", "", "the provider's `NAME`")
	flags.StringVar(&f.Model, "model", "", "the `MODEL`, or provider/model")
	flags.StringVar(&f.Effort, "effort", "", "`LEVEL` of reasoning: auto, zero, low, med, high, xhigh or max")
	flags.IntVar(&f.MaxTokens, "max-tokens", 0, "at most `N` tokens in a reply")
	flags.StringArrayVar(&f.roles, "role", nil, "the model for a role, as `NAME=MODEL` (repeatable)")
	flags.BoolVar(&f.Offline, "offline", false, "use the local model, and allow no network")
	return f
}

// addRun makes cmd start a session.
func addRun(cmd *cobra.Command) {
	f := addSessionFlags(cmd)
	flags := cmd.Flags()
	flags.StringVarP(&f.prompt, "prompt", "p", "", "run one task, `TEXT`, headless; piped input is attached")
	flags.StringVar(&f.file, "file", "", "read the task from `FILE`")
	flags.BoolVar(&f.headless, "headless", false, "never ask a question or draw a screen")
	flags.StringVar(&f.format, "output-format", "text", "`FORMAT` of headless output: text, json or stream-json")
	flags.StringVar(&f.resume, "resume", "", "go on with the session `ID`, or with this project's newest")
	flags.Lookup("resume").NoOptDefVal = newest
	flags.BoolVar(&f.Branch, "branch", false, "with --resume: go on in a copy of the session")
	flags.IntVar(&f.rewind, "rewind", 0, "with --resume: first take back the last `N` tasks, files and all")
	flags.BoolVar(&f.AcceptPlan, "accept-plan", false, "with --resume: leave plan mode and carry the plan out")
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if f.resume == newest && len(args) == 1 { // an optional value is not parsed as the flag's
			f.resume = args[0]
			return nil
		}
		return noStrayWords(cmd, args)
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := f.settle(cmd); err != nil {
			return newHeadless(cmd, f.format).refuse(err)
		}
		return f.run(cmd)
	}
}

// settle checks the flags against each other, and reads the files that they name.
func (f *runFlags) settle(cmd *cobra.Command) (err error) {
	given := cmd.Flags().Changed
	switch {
	case !slices.Contains([]string{"text", "json", "stream-json"}, f.format):
		return fmt.Errorf("unknown output format %q; choose text, json or stream-json", f.format)
	case given("prompt") && given("file"):
		return errors.New("give the task with --prompt or with --file, not both; to attach a file, pipe it in")
	case given("prompt") && strings.TrimSpace(f.prompt) == "":
		return errors.New("--prompt is empty; say what to do")
	case given("resume") && f.resume == "":
		return errors.New("--resume was given an empty id; 'exarch runs' lists the sessions")
	case (f.Branch || f.AcceptPlan || given("rewind")) && !given("resume"):
		return errors.New("--branch, --rewind and --accept-plan go with --resume")
	case given("rewind") && f.rewind < 1:
		return errors.New("--rewind must be at least 1")
	case given("rewind") && (f.Worktree || f.Plan || f.AcceptPlan):
		return errors.New("--rewind cannot go with --worktree, --plan or --accept-plan; rewind first, then resume again")
	case given("max-turns") && f.MaxTurns < 1:
		return errors.New("--max-turns must be at least 1")
	case given("max-tokens") && f.MaxTokens < 1:
		return errors.New("--max-tokens must be at least 1")
	}
	f.Authority = *f.authority
	if given("max-cost") {
		f.MaxCost = &f.maxCost
	}
	f.Resume = f.resume
	base := baseOptions()
	f.Env = base.Env
	f.WipeEnv = base.WipeEnv
	f.Version = base.Version
	f.OnBusy = base.OnBusy
	if err := f.Check(); err != nil {
		return err
	}
	f.Roles = map[string]string{}
	for _, role := range f.roles {
		name, model, _ := strings.Cut(role, "=")
		if name == "" || model == "" {
			return fmt.Errorf("--role %s is not NAME=MODEL, such as worker=anthropic/claude-haiku-4-5", role)
		}
		f.Roles[name] = model
	}
	if given("system") {
		f.System, err = readTextFile("--system", f.system)
		if err != nil {
			return err
		}
	}
	if given("file") {
		f.prompt, err = readTextFile("--file", f.file)
	}
	return err
}

func (f *runFlags) run(cmd *cobra.Command) error {
	opts := f.Options
	h := newHeadless(cmd, f.format)
	if given := cmd.Flags().Changed; !f.headless && !given("prompt") && !given("output-format") && hasScreen() {
		return interact(cmd.Context(), tui.Options{Session: opts, Prompt: f.prompt, Rewind: f.rewind})
	}
	input, err := pipedInput(cmd.ErrOrStderr())
	if err == nil && f.prompt == "" && (input != nil || f.Resume == "") {
		if input == nil {
			return h.refuse(errors.New("say what to do with --prompt TEXT or --file FILE; 'exarch demo' shows a run, and 'exarch --help' the rest"))
		}
		f.prompt, err = promptText("the piped task", input)
		input = nil
	}
	if err != nil {
		return h.refuse(err)
	}
	h.rewind = f.rewind
	return h.run(cmd.Context(), opts, f.prompt, input)
}

const (
	maxPrompt = 4 << 20
	maxInput  = 64 << 20
)

func readTextFile(flag, name string) (string, error) {
	file, err := os.Open(name)
	if err != nil {
		return "", fmt.Errorf("%s: %w", flag, err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxPrompt+1))
	if err != nil {
		return "", fmt.Errorf("%s: %w", flag, err)
	}
	return promptText(flag+" "+name, data)
}

func promptText(what string, data []byte) (string, error) {
	if len(data) > maxPrompt {
		return "", fmt.Errorf("%s is over %d MiB; name the file in a short prompt, and the agent will read what it needs", what, maxPrompt>>20)
	}
	text, err := textfile.Decode(data)
	text = strings.TrimSpace(text)
	if err != nil {
		return "", fmt.Errorf("%s %w", what, err)
	} else if text == "" {
		return "", fmt.Errorf("%s is empty", what)
	}
	return text, nil
}

// pipedInput reads standard input, unless it is a terminal or has nothing.
func pipedInput(stderr io.Writer) ([]byte, error) {
	if info, err := os.Stdin.Stat(); err != nil || info.Mode()&os.ModeCharDevice != 0 {
		return nil, nil
	}
	slow := time.AfterFunc(time.Second, func() {
		fmt.Fprintln(stderr, "exarch: waiting for standard input to end; if there is none to attach, add </dev/null")
	})
	defer slow.Stop()
	data, err := io.ReadAll(io.LimitReader(os.Stdin, maxInput+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("cannot read standard input: %w", err)
	case len(data) > maxInput:
		return nil, fmt.Errorf("standard input is over %d MiB; save it in the project and name the file in the prompt", maxInput>>20)
	case len(bytes.TrimSpace(data)) == 0:
		return nil, nil
	}
	return data, nil
}
