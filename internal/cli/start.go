package cli

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/exarch-go/exarch"
)

type startFlags struct {
	sessionFlags
	words    wordFlags
	name     string
	headless bool
	attempts int
}

func startCommand() *cobra.Command {
	f := &startFlags{}
	cmd := &cobra.Command{
		Use:   "start [flags] TASK",
		Short: "Start a task in the background, in a copy of the project, and print its id",
		RunE:  f.run,
	}
	f.addTo(cmd)
	f.words.addTo(cmd)
	flags := cmd.Flags()
	flags.MarkHidden("worktree") // a task has a copy of its own anyway
	flags.StringVar(&f.name, "name", "", "a `NAME` to use in place of the id")
	flags.BoolVar(&f.headless, "headless", false, "deny whatever needs a yes, and never wait for one")
	flags.IntVar(&f.attempts, "attempts", 1, "try it in `N` ways under one --max-cost, and rank them")
	flags.Lookup("model").Usage += "; repeat it to give the attempts different ones"
	return cmd
}

func (f *startFlags) run(cmd *cobra.Command, args []string) error {
	options, err := f.toOptions(cmd)
	if err != nil {
		return asUsageError(err)
	}
	message, err := f.words.message(cmd, args)
	if err != nil {
		return asUsageError(err)
	}
	ctx, stop := untilInterrupted(cmd.Context())
	defer stop()
	setup, err := resolve(ctx, options)
	if err != nil {
		return err
	}

	request := exarch.TaskRequest{Message: message, Name: f.name, Headless: f.headless}
	ids, err := setup.Tasks().StartAttempts(ctx, request, f.attempts, f.models...)
	if err != nil {
		return refusal(err)
	}
	_, err = fmt.Fprintln(cmd.OutOrStdout(), strings.Join(ids, "\n"))
	return err
}

// wordFlags are the ways to give a background task a message, besides arguments and standard input.
type wordFlags struct {
	prompt, file string
	waits        bool // for standard input to end
}

func (f *wordFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVarP(&f.prompt, "prompt", "p", "", "the same as giving `TEXT` as an argument")
	flags.StringVar(&f.file, "file", "", "read the text from `FILE`")
	addWaitFlag(cmd, &f.waits)
}

// message reads standard input too. That is attached to the text or, if there is none, is the text.
func (f *wordFlags) message(cmd *cobra.Command, args []string) (message exarch.Message, err error) {
	given := cmd.Flags().Changed
	hasFlag := given("prompt") || given("file")
	if (given("prompt") && given("file")) || (hasFlag && len(args) > 0) {
		return message, errors.New("give the text once: as an argument, with --prompt, or with --file")
	}
	message.Text = strings.TrimSpace(f.prompt + strings.Join(args, " "))
	if given("file") {
		message.Text, err = readTextFile("--file", f.file)
		if err != nil {
			return message, err
		}
	}

	stdin := readStdin()
	if message.Text != "" && !f.waits && stdin.staysSilent() {
		cmd.PrintErrf("exarch: standard input is open but silent, so none of it is attached; "+
			"to wait for a slow command, add --%s\n", waitFlag)
		return message, nil
	}

	input, err := stdin.await(cmd.Context(), cmd.ErrOrStderr())
	switch {
	case err != nil || input == nil:
	case message.Text != "":
		message.Input = bytes.NewReader(input)
	default:
		message.Text, err = promptText("the piped text", input)
	}
	return message, err
}
