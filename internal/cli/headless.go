package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/paint"
	"github.com/exarch-go/exarch/internal/report"
)

// The values of --output-format.
const (
	formatText   = "text"
	formatJSON   = "json"
	formatStream = "stream-json"
)

// headless is the front end that runs one task and asks nothing.
type headless struct {
	format   string
	stdout   io.Writer
	progress report.Progress
	result   report.Result
	started  time.Time

	stdoutTheme paint.Theme
}

// A headlessTask is what a headless run is asked to do.
type headlessTask struct {
	prompt string
	input  []byte      // attached to the prompt
	late   *pipedInput // in place of input, if that has not begun to come
	rewind int         // how many tasks to take back first
}

func newHeadless(cmd *cobra.Command, format string) *headless {
	h := &headless{
		format:   format,
		stdout:   cmd.OutOrStdout(),
		progress: report.Progress{Out: cmd.ErrOrStderr(), Theme: themeOf(cmd.ErrOrStderr())},
		started:  time.Now(),

		stdoutTheme: themeOf(cmd.OutOrStdout()),
	}
	if format == formatText {
		h.progress.Detail = report.Steps
	}
	return h
}

func (h *headless) show(e event.Event) {
	if _, isDraft := e.Data.(*event.Draft); isDraft {
		return
	}
	h.progress.Apply(e)
	h.result.Apply(e)
	if h.format == formatStream {
		report.WriteJSON(h.stdout, e) // a closed pipe interrupts the run, and other failures recur with the result
	}
}

func (h *headless) run(ctx context.Context, options exarch.Options, task headlessTask) error {
	ctx, stop := interruptible(ctx, &h.stdout, &h.progress.Out)
	defer stop()
	// Once the first signal has come, a second has its usual effect.
	context.AfterFunc(ctx, stop)

	session, err := openSession(ctx, options)
	if err != nil && ctx.Err() != nil {
		return h.finish(failure(event.StopInterrupted, errors.New("interrupted")), exitInterrupted)
	}
	if err != nil {
		return h.refuse(err)
	}

	watcher := session.Watch(session.Earlier(), h.show)
	end, err := h.work(ctx, session, watcher, task)
	closeErr := session.Close()
	watcher.CatchUp(context.WithoutCancel(ctx))
	return h.conclude(end, cmp.Or(err, closeErr))
}

func openSession(ctx context.Context, options exarch.Options) (*exarch.Session, error) {
	setup, err := exarch.Resolve(ctx, options)
	if err != nil {
		return nil, err
	}
	return setup.Open(ctx)
}

func (h *headless) work(
	ctx context.Context, session *exarch.Session, watcher *exarch.Watcher, task headlessTask,
) (*event.End, error) {
	if task.rewind > 0 {
		err := session.Rewind(ctx, task.rewind)
		if err != nil || task.prompt == "" {
			return &event.End{Stop: event.StopDone, Verification: event.Verification{Status: event.Skipped}}, err
		}
	}

	end, err := h.runTask(ctx, session, task)
	if err != nil {
		return end, err
	}
	watcher.CatchUp(context.WithoutCancel(ctx))
	switch {
	case end.Plan:
		fmt.Fprintf(h.progress.Out, "To carry out the plan: exarch --resume %s --accept-plan\n", session.ID())
	case !end.Stop.IsFinished():
		fmt.Fprintf(h.progress.Out, "To go on: exarch --resume %s\n", session.ID())
	}
	return end, nil
}

// runTask goes on after the task has ended, if input came too late for the model to read it.
func (h *headless) runTask(ctx context.Context, session *exarch.Session, task headlessTask) (*event.End, error) {
	message := exarch.Message{Text: task.prompt, Input: bytes.NewReader(task.input)}
	if task.late == nil {
		return session.Run(ctx, message)
	}

	late := task.late.steerWhenItComes(ctx, session, h.progress.Out)
	end, err := session.Run(ctx, message)
	mayGoOn := err == nil && end.Stop.IsFinished()
	isGiven, lateErr := late.finish(ctx, session, mayGoOn)
	if !mayGoOn || !isGiven || lateErr != nil {
		return end, cmp.Or(err, lateErr)
	}
	next, err := session.Run(ctx, exarch.Message{})
	if errors.Is(err, exarch.ErrFinished) {
		return end, nil // the model had read it in time
	}
	return next, err
}

// conclude ends a run whose session was opened. end may be nil if err is not.
func (h *headless) conclude(end *event.End, err error) error {
	if err == nil {
		return h.finish(*end, statusOf(end.Stop))
	}
	if errors.Is(err, exarch.ErrFinished) || errors.Is(err, exarch.ErrTooFarBack) {
		return h.refuse(err)
	}
	failed := failure(event.StopError, err)
	if end != nil {
		failed.Result = end.Result
		failed.Verification = end.Verification
	}
	return h.finish(failed, exitError)
}

// refuse ends a run that could not start.
func (h *headless) refuse(err error) error {
	return h.finish(failure(event.StopError, err), exitUsage)
}

// failure stands in for the End of a task that the record has none for.
func failure(stop event.Stop, err error) event.End {
	return event.End{Stop: stop, Error: err.Error(), Verification: event.Verification{Status: event.Skipped}}
}

// finish prints the result, and returns the task's error with the status to exit with.
func (h *headless) finish(end event.End, status int) error {
	if err := h.printResult(end); err != nil {
		return err
	}
	return exitFor(status, end.Error)
}

// exitFor is exitWith for a reason, which may be empty, that may hold the names of tests.
func exitFor(status int, reason string) error {
	if reason == "" {
		return exitWith(status, nil)
	}
	return exitWith(status, safeError(errors.New(reason)))
}

func (h *headless) printResult(end event.End) error {
	if h.format == formatJSON || h.format == formatStream {
		return h.result.WriteJSON(h.stdout, end, time.Since(h.started))
	}
	alreadyShown := h.progress.Detail == report.Whole
	if end.Result == "" || alreadyShown {
		return nil
	}
	return printSafely(h.stdout, "%s\n", end.Result)
}

func statusOf(stop event.Stop) int {
	switch stop {
	case event.StopDone:
		return 0
	case event.StopUnverified:
		return exitUnverified
	case event.StopNeedsReview:
		return exitNeedsReview
	case event.StopTurns, event.StopSpend:
		return exitLimit
	case event.StopInterrupted:
		return exitInterrupted
	}
	return exitError
}
