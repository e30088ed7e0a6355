package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/internal/report"
)

// This file has the commands that act on background tasks: send, stop, wait and drop.

// tasksHere returns the background tasks of the project that the command is run in.
func tasksHere(ctx context.Context) (*exarch.Tasks, error) {
	setup, err := resolveHere(ctx)
	if err != nil {
		return nil, err
	}
	return setup.Tasks(), nil
}

// findTasks looks all the tasks up first, so that a mistyped id keeps the command from acting on any.
func findTasks(ctx context.Context, ids []string) (*exarch.Tasks, []exarch.TaskStatus, error) {
	tasks, err := tasksHere(ctx)
	if err != nil {
		return nil, nil, err
	}
	var found []exarch.TaskStatus
	for _, id := range ids {
		status, err := tasks.Status(id)
		if err != nil {
			return nil, nil, asUsageError(safeError(err))
		}
		if !slices.ContainsFunc(found, func(s exarch.TaskStatus) bool { return s.ID == status.ID }) {
			found = append(found, status)
		}
	}
	return tasks, found, nil
}

// refusal is for an error that kept a command from doing anything.
func refusal(err error) error {
	if errors.Is(err, context.Canceled) {
		return err
	}
	return asUsageError(safeError(err))
}

func sendCommand() *cobra.Command {
	f := &wordFlags{}
	cmd := &cobra.Command{
		Use:   "send ID [TEXT]",
		Short: "Steer a background task, ask it for more, or have it go on",
		Args:  cobra.MinimumNArgs(1),
		RunE:  f.send,
	}
	f.addTo(cmd)
	return cmd
}

func (f *wordFlags) send(cmd *cobra.Command, args []string) error {
	tasks, found, err := findTasks(cmd.Context(), args[:1])
	if err != nil {
		return err
	}
	task := found[0]
	message, err := f.message(cmd, args[1:])
	if err != nil {
		return asUsageError(err)
	}
	if message.Text == "" && task.Stop.IsFinished() {
		return usageError("the task has finished; say what more it should do")
	}
	if err := tasks.Send(cmd.Context(), task.ID, message); err != nil {
		return refusal(err)
	}
	if task.State == exarch.TaskWaiting {
		cmd.PrintErrf("It reads this once its question is answered: exarch attach %s\n", task.ID)
	}
	return nil
}

func stopCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "stop ID...",
		Short: "End a background task and its processes, and keep its work",
		Args:  cobra.MinimumNArgs(1),
		RunE:  stopTasks,
	}
}

func stopTasks(cmd *cobra.Command, args []string) error {
	tasks, found, err := findTasks(cmd.Context(), args)
	if err != nil {
		return err
	}
	// The newest go first, so that none that is queued gets the turn of one that is stopped.
	slices.SortFunc(found, func(a, b exarch.TaskStatus) int { return b.Started.Compare(a.Started) })
	for _, task := range found {
		err = errors.Join(err, tasks.Stop(cmd.Context(), task.ID))
	}
	return safeError(err)
}

func waitCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "wait [ID...]",
		Short: "Wait for background tasks, by default all that are at work, and exit with the worst status",
		RunE:  waitForTasks,
	}
}

func waitForTasks(cmd *cobra.Command, args []string) error {
	ctx, stop := untilInterrupted(cmd.Context())
	defer stop()
	tasks, found, err := findTasks(ctx, args)
	if err == nil && len(args) == 0 {
		found, err = tasks.List()
		isAtRest := func(s exarch.TaskStatus) bool { return !s.State.IsActive() && !s.IsComparing() }
		found = slices.DeleteFunc(found, isAtRest)
	}
	if err != nil {
		return err
	}

	worst := 0
	var attempts []exarch.TaskStatus
	for _, task := range found {
		ended, err := tasks.Wait(ctx, task.ID)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			printError(cmd.ErrOrStderr(), safeError(fmt.Errorf("%s: %w", task.Name, err)))
			worst = worseStatus(worst, exitError)
			continue
		}
		worst = worseStatus(worst, statusOfTask(ended))
		if ended.Attempt != nil {
			attempts = append(attempts, ended)
		} else if err := report.WriteTaskEnd(cmd.OutOrStdout(), ended); err != nil {
			return err
		}
	}
	if err := writeRanked(cmd.OutOrStdout(), tasks, attempts); err != nil {
		return err
	}
	return exitWith(worst, nil)
}

// writeRanked is for attempts that have ended, some of them before they could be ranked. The best comes first.
func writeRanked(out io.Writer, tasks *exarch.Tasks, attempts []exarch.TaskStatus) error {
	for i, attempt := range attempts {
		if now, err := tasks.Status(attempt.ID); err == nil {
			attempts[i] = now
		}
	}
	slices.SortStableFunc(attempts, func(a, b exarch.TaskStatus) int {
		return cmp.Or(strings.Compare(a.Attempt.Group, b.Attempt.Group), a.Attempt.Rank-b.Attempt.Rank)
	})
	for _, attempt := range attempts {
		if err := report.WriteTaskEnd(out, attempt); err != nil {
			return err
		}
	}
	return nil
}

func statusOfTask(task exarch.TaskStatus) int {
	switch task.State {
	case exarch.TaskWaiting:
		return exitNeedsReview
	case exarch.TaskLanded:
		return 0
	}
	return statusOf(task.Stop)
}

// worseStatus ranks work that is known to be wrong below work that is unfinished, and that below work to look at.
func worseStatus(a, b int) int {
	fromBest := []int{0, exitNeedsReview, exitInterrupted, exitLimit, exitUnverified, exitUsage, exitError}
	if slices.Index(fromBest, b) > slices.Index(fromBest, a) {
		return b
	}
	return a
}

type dropFlags struct{ yes bool }

func dropCommand() *cobra.Command {
	f := &dropFlags{}
	cmd := &cobra.Command{
		Use:   "drop ID...",
		Short: "Remove a background task and its copy",
		Args:  cobra.MinimumNArgs(1),
		RunE:  f.run,
	}
	cmd.Flags().BoolVarP(&f.yes, "yes", "y", false, "do not ask, even if it has work that has not landed")
	cmd.Flags().BoolVarP(&f.yes, "force", "f", false, "the same as --yes")
	return cmd
}

func (f *dropFlags) run(cmd *cobra.Command, args []string) error {
	ctx, stop := untilInterrupted(cmd.Context())
	defer stop()
	tasks, err := tasksHere(ctx)
	if err != nil {
		return err
	}
	for _, id := range args {
		err := tasks.Drop(ctx, id, f.yes)
		if unlanded, ok := errors.AsType[*exarch.UnlandedError](err); ok {
			if !agreesToDrop(ctx, id, unlanded) {
				return refusal(fmt.Errorf("%s was kept: %s'exarch drop --yes' removes it for good",
					id, describeLoss(unlanded)))
			}
			err = tasks.Drop(ctx, id, true)
		}
		if err != nil {
			return refusal(err)
		}
	}
	return nil
}

func agreesToDrop(ctx context.Context, id string, unlanded *exarch.UnlandedError) bool {
	return hasKeyboard() && saysYes(ctx, id+": "+describeLoss(unlanded)+"Drop it, and lose that work?")
}

// describeLoss says, in whole lines, what would go and where to look at it.
func describeLoss(unlanded *exarch.UnlandedError) string {
	text := unlanded.Error() + ".\n"
	if items := unlanded.Items(); len(items) > 0 {
		text += indent("  ", report.SomeOf(items)) + "\n"
	}
	if len(unlanded.Refs) > 0 {
		text += "You can fetch from its repository, " + unlanded.Repository + "\n"
	}
	if len(unlanded.Ignored) > 0 {
		text += "The ignored files are in " + unlanded.IgnoredDir + "\n"
	}
	if unlanded.Active || len(unlanded.Files) > 0 {
		text += "'exarch diff' shows its changes.\n"
	}
	return text
}
