package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/internal/tui"
)

// runFlags are the flags of bare exarch, which starts a session.
type runFlags struct {
	sessionFlags
	prompt     string
	promptFile string
	format     string
	schemaFile string
	rewind     int
	headless   bool
	continues  bool
	waits      bool // for standard input to end
	// afterResume is the task's words, if the first of them may be the name of a session instead.
	afterResume []string
}

// addRun makes cmd start a session.
func addRun(cmd *cobra.Command) {
	f := &runFlags{}
	f.addTo(cmd)
	flags := cmd.Flags()
	flags.StringVarP(&f.prompt, "prompt", "p", "", "run one task, `TEXT`, headless; piped input is attached")
	flags.StringVar(&f.promptFile, "file", "", "read the task from `FILE`")
	flags.BoolVar(&f.headless, "headless", false, "never ask a question or draw a screen")
	flags.StringVar(&f.format, "output-format", formatText, "`FORMAT` of headless output: text, json or stream-json")
	flags.StringVar(&f.schemaFile, "output-schema", "", "hold the result to the JSON Schema in `FILE`; headless")
	flags.StringVar(&f.options.Resume, "resume", "", "go on with a session, by `ID` or name, or the newest")
	flags.Lookup("resume").NoOptDefVal = exarch.Newest
	flags.BoolVarP(&f.continues, "continue", "c", false, "go on with this project's newest session")
	flags.StringVar(&f.options.Name, "name", "", "a `NAME` for the session, which --resume takes")
	flags.BoolVar(&f.options.Branch, "branch", false, "with --resume: go on in a copy of the session")
	flags.IntVar(&f.rewind, "rewind", 0, "with --resume: first take back the last `N` tasks, files and all")
	flags.BoolVar(&f.options.AcceptPlan, "accept-plan", false, "with --resume: leave plan mode and carry the plan out")
	addWaitFlag(cmd, &f.waits)
	cmd.Args = f.takeArgs
	cmd.RunE = f.run
}

// takeArgs takes the words for the task. The first may be the id after --resume: because that value is optional,
// it is not parsed as the flag's.
func (f *runFlags) takeArgs(cmd *cobra.Command, args []string) error {
	given := cmd.Flags().Changed
	if f.options.Resume == exarch.Newest && len(args) > 0 {
		if len(strings.Fields(args[0])) <= 1 || given("prompt") || given("file") {
			f.options.Resume = args[0]
			args = args[1:]
		} else {
			f.afterResume = args
		}
	}
	if f.continues && given("resume") {
		return errors.New("--continue is --resume with no id; drop one")
	}
	if f.continues {
		f.options.Resume = exarch.Newest
	}
	if err := f.checkNoHabit(cmd, args); err != nil {
		return err
	}
	if len(args) == 0 {
		return nil
	}

	if given("prompt") || given("file") {
		return fmt.Errorf("%q is left over; give the task once, and in quotes after --prompt", args[0])
	}
	f.prompt = strings.TrimSpace(strings.Join(args, " "))
	if f.prompt == "" {
		return errors.New("the task is empty; say what to do")
	}
	if f.options.Resume != "" {
		return nil // no command takes that flag
	}
	return checkNoCommandMeant(cmd, args)
}

func (f *runFlags) run(cmd *cobra.Command, _ []string) error {
	h := newHeadless(cmd, f.format)
	options, err := f.settle(cmd)
	if err != nil {
		return h.refuse(err)
	}

	if f.afterResume != nil && namesSession(cmd.Context(), options, f.afterResume[0]) {
		options.Resume = f.afterResume[0]
		f.prompt = strings.TrimSpace(strings.Join(f.afterResume[1:], " "))
	}

	given := cmd.Flags().Changed
	wantsHeadless := f.headless || given("prompt") || given("output-format") || given("output-schema")
	if !wantsHeadless && hasScreen() {
		return interact(cmd.Context(), tui.Options{Session: options, Prompt: f.prompt, Rewind: f.rewind})
	}

	task, err := f.headlessTask(cmd)
	if err != nil {
		return h.refuse(err)
	}
	return h.run(cmd.Context(), options, task)
}

// namesSession tells a session's name that has spaces from a task. A failure is reported when the session opens.
func namesSession(ctx context.Context, options exarch.Options, words string) bool {
	setup, err := exarch.Resolve(ctx, options)
	if err != nil {
		return false
	}
	stored, _ := setup.FindSession(ctx, words)
	return stored.ID != ""
}

// settle checks all the flags, and reads the files that they name.
func (f *runFlags) settle(cmd *cobra.Command) (options exarch.Options, err error) {
	if err := f.check(cmd); err != nil {
		return options, err
	}
	if cmd.Flags().Changed("output-schema") {
		f.options.OutputSchema, err = readTextFile("--output-schema", f.schemaFile)
		if err != nil {
			return options, err
		}
	}
	options, err = f.toOptions(cmd)
	if err == nil && cmd.Flags().Changed("file") {
		f.prompt, err = readTextFile("--file", f.promptFile)
	}
	return options, err
}

// check finds the mistakes in the flags that only bare exarch has.
func (f *runFlags) check(cmd *cobra.Command) error {
	given := cmd.Flags().Changed
	o := f.options
	switch {
	case !slices.Contains([]string{formatText, formatJSON, formatStream}, f.format):
		return fmt.Errorf("unknown output format %q; choose text, json or stream-json", f.format)
	case given("prompt") && given("file"):
		return errors.New("give the task with --prompt or with --file, not both; to attach a file, pipe it in")
	case given("prompt") && strings.TrimSpace(f.prompt) == "":
		return errors.New("--prompt is empty; say what to do")
	case given("resume") && o.Resume == "":
		return errors.New("--resume was given an empty id; 'exarch runs' lists the sessions")
	case given("rewind") && o.Resume == "":
		return errors.New("--branch, --rewind and --accept-plan go with --resume")
	case given("rewind") && f.rewind < 1:
		return errors.New("--rewind must be at least 1")
	case given("rewind") && (o.Worktree || o.Plan || o.AcceptPlan):
		return errors.New("--rewind cannot go with --worktree, --plan or --accept-plan; " +
			"rewind first, then resume again")
	}
	return nil
}

// headlessTask reads standard input. That is attached to the prompt or, if there is none, is the prompt.
func (f *runFlags) headlessTask(cmd *cobra.Command) (headlessTask, error) {
	task := headlessTask{prompt: f.prompt, rewind: f.rewind}
	stdin := readStdin()
	canStart := task.prompt != "" || f.options.Resume != ""
	if canStart && !f.waits && stdin.staysSilent() {
		cmd.PrintErrln("exarch: standard input is open but silent, so the task starts without it; " +
			"what comes while it runs is added")
		task.late = stdin
		return task, nil
	}

	input, err := stdin.await(cmd.Context(), cmd.ErrOrStderr())
	switch {
	case err != nil:
	case task.prompt != "":
		task.input = input
	case input != nil:
		task.prompt, err = promptText("the piped task", input)
	case f.options.Resume == "":
		err = errors.New("say what to do with --prompt TEXT or --file FILE; " +
			"'exarch demo' shows a run, and 'exarch --help' the rest")
	}
	return task, err
}
