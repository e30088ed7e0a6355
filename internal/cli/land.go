package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/phrase"
	"github.com/exarch-go/exarch/internal/report"
)

// This file has the commands that bring a background task's work out: diff and land.

func diffCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "diff ID",
		Short: "Print a background task's changes, as a patch that git apply takes",
		Args:  cobra.ExactArgs(1),
		RunE:  printDiff,
	}
}

func printDiff(cmd *cobra.Command, args []string) error {
	ctx := cmd.Context()
	tasks, found, err := findTasks(ctx, args)
	if err != nil {
		return err
	}
	patch, err := tasks.Diff(ctx, found[0].ID)
	if err != nil {
		return safeError(err)
	}
	if out := cmd.OutOrStdout(); isTerminal(out) {
		err = printSafely(out, "%s", patch)
	} else {
		_, err = out.Write(patch)
	}
	if ignored, _ := tasks.Ignored(ctx, found[0].ID); len(ignored) > 0 {
		printSafely(cmd.ErrOrStderr(), "Ignored files are in no patch, and the task has changed these:\n%s",
			phrase.Lines(ignored))
	}
	return err
}

type landFlags struct {
	options exarch.LandOptions
	resolve bool
}

func landCommand() *cobra.Command {
	f := &landFlags{}
	cmd := &cobra.Command{
		Use:   "land ID...",
		Short: "Merge a background task's work with your files, if the result passes in a copy",
		Long: "Merge a background task's work with your files, if the result passes in a copy.\n\n" +
			"Tasks land in the order given, each whole or not at all, and the first that does not stops the rest.\n" +
			"It exits with 1 for a conflict, 3 for new failures, and 5 for a question that got no yes.\n" +
			"'exarch undo' takes a landing back.",
		Args: cobra.MinimumNArgs(1),
		RunE: f.run,
	}
	flags := cmd.Flags()
	flags.BoolVar(&f.options.Force, "force", false, "land work that needs review without asking")
	flags.BoolVar(&f.options.Commit, "commit", false, "commit the task's change, and none of your other work")
	flags.StringVar(&f.options.Branch, "branch", "", "switch to a new branch of this `name`, and commit there")
	flags.BoolVar(&f.options.PullRequest, "pr", false,
		"commit on a new branch, push it, and have gh open a pull request with the task's report")
	flags.StringVarP(&f.options.Message, "message", "m", "", "the commit's `text`, in place of what the task was asked")
	flags.BoolVar(&f.resolve, "resolve", false,
		"after a conflict or new failures, have the task's agent resolve them, and try once more")
	return cmd
}

func (f *landFlags) check(cmd *cobra.Command) error {
	o := f.options
	switch {
	case cmd.Flags().Changed("branch") && o.Branch == "":
		return usageError("--branch needs a name")
	case cmd.Flags().Changed("message") && strings.TrimSpace(o.Message) == "":
		return usageError("the commit's message is empty")
	case o.Message != "" && !o.Commit && o.Branch == "" && !o.PullRequest:
		return usageError("--message goes with --commit, --branch or --pr")
	}
	return nil
}

func (f *landFlags) run(cmd *cobra.Command, args []string) error {
	if err := f.check(cmd); err != nil {
		return err
	}
	h := newHeadless(cmd, formatText)
	ctx, stop := interruptible(cmd.Context(), &h.stdout, &h.progress.Out)
	defer stop()
	context.AfterFunc(ctx, stop)
	tasks, found, err := findTasks(ctx, args)
	if err != nil {
		return err
	}

	// Progress is written from two goroutines.
	var showing sync.Mutex
	f.options.Watch = func(e event.Event) {
		showing.Lock()
		defer showing.Unlock()
		switch e.Data.(type) {
		case *event.Session, *event.Run, *event.Sandbox: // these are the task's own, which the user has chosen
		default:
			h.progress.Apply(e)
		}
	}
	f.options.Progress = func(text string) { f.options.Watch(event.Event{Data: &event.Notice{Text: text}}) }
	f.options.Confirm = func(ctx context.Context, question exarch.LandQuestion) bool {
		showing.Lock()
		defer showing.Unlock()
		if !hasKeyboard() {
			// Other refusals point to 'exarch diff'.
			if question.RunsLater {
				printSafely(h.progress.Out, "%s", question.Diff)
			}
			return false
		}
		return saysYes(ctx, question.Diff+question.Text+"\nLand it?")
	}
	for i, task := range found {
		if err := f.land(ctx, h, tasks, task); err != nil {
			return explainRefusal(task, len(found)-i-1, err)
		}
	}
	return nil
}

func (f *landFlags) land(ctx context.Context, h *headless, tasks *exarch.Tasks, task exarch.TaskStatus) error {
	landing, err := tasks.Land(ctx, task.ID, f.options)
	if refusal, ok := errors.AsType[*exarch.LandError](err); ok && refusal.CanResolve && f.agreesToResolve(ctx, err) {
		f.options.Progress("the task's agent is resolving it")
		if err := resolveAndWait(ctx, tasks, task.ID); err != nil {
			return err
		}
		landing, err = tasks.Land(ctx, task.ID, f.options)
	}
	if errors.Is(err, exarch.ErrTaskLanded) {
		return printSafely(h.stdout, "%s: It has landed already.\n", report.OneLine(task.Name))
	}
	if landing != nil {
		printSafely(h.stdout, "%s: %s", report.OneLine(task.Name), landing.Description)
		if err != nil {
			return exitWith(exitError, safeError(fmt.Errorf("the task has landed, but: %w", err)))
		}
	}
	return err
}

func (f *landFlags) agreesToResolve(ctx context.Context, refusal error) bool {
	return f.resolve || (hasKeyboard() && saysYes(ctx, refusal.Error()+"\nHave the task's agent resolve it?"))
}

func resolveAndWait(ctx context.Context, tasks *exarch.Tasks, id string) error {
	if err := tasks.Resolve(ctx, id); err != nil {
		return err
	}
	ended, err := tasks.Wait(ctx, id)
	if err == nil && ended.State != exarch.TaskDone {
		reason := fmt.Sprintf("%s did not land, since it is %s: %s", ended.Name, ended.State, report.Doing(ended))
		return exitFor(statusOfTask(ended), reason)
	}
	return err
}

// explainRefusal gives the error of a task its exit status and its next step. So many tasks were to follow it.
func explainRefusal(task exarch.TaskStatus, following int, err error) error {
	if _, hasStatus := errors.AsType[*statusError](err); hasStatus || errors.Is(err, context.Canceled) {
		return err
	}
	status := exitError
	text := fmt.Sprintf("%s did not land: %v", report.OneLine(task.Name), err)
	id := report.ShortID(task.ID)
	if refusal, ok := errors.AsType[*exarch.LandError](err); ok {
		text += "\nNothing has changed."
		switch refusal.Reason {
		case exarch.LandFailed:
			status = exitUnverified
		case exarch.LandNeedsReview:
			status = exitNeedsReview
			text += fmt.Sprintf(" See 'exarch diff %s', and then 'exarch land --force %[1]s'.", id)
		case exarch.LandRunsLater:
			status = exitNeedsReview
		}
		if refusal.CanResolve {
			text += fmt.Sprintf(" To have the task's agent resolve it: exarch land --resolve %s", id)
		}
	}
	_, isUntrusted := errors.AsType[*exarch.UntrustedError](err)
	if isUntrusted || errors.Is(err, exarch.ErrTaskActive) {
		status = exitUsage
	}
	if following > 0 {
		text += fmt.Sprintf("\nThat leaves %s untried.", phrase.Count(following, "more task"))
	}
	return exitFor(status, text)
}
