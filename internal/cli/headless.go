package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/report"
	"github.com/exarch-go/exarch/internal/screen"
)

// headless is the front end that runs one task and asks nothing.
type headless struct {
	format   string
	rewind   int // tasks to take back first
	stdout   io.Writer
	progress report.Progress
	result   report.Result
	started  time.Time
	watcher  *exarch.Watcher
}

func newHeadless(cmd *cobra.Command, format string) *headless {
	h := &headless{
		format:   format,
		stdout:   cmd.OutOrStdout(),
		progress: report.Progress{Out: cmd.ErrOrStderr(), Theme: themeOf(cmd.ErrOrStderr())},
		started:  time.Now(),
	}
	if format == "text" {
		h.progress.Detail = report.Steps
	}
	return h
}

func (h *headless) watch(e event.Event) {
	if _, isDraft := e.Data.(*event.Draft); isDraft {
		return
	}
	h.progress.Apply(e)
	h.result.Apply(e)
	if h.format == "stream-json" {
		encoder := json.NewEncoder(h.stdout)
		encoder.SetEscapeHTML(false)
		encoder.Encode(e)
	}
}

func (h *headless) run(ctx context.Context, opts exarch.Options, prompt string, input []byte) error {
	ctx, stop := interruptible(ctx, &h.stdout, &h.progress.Out)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal does not wait

	setup, err := exarch.Resolve(ctx, opts)
	var s *exarch.Session
	if err == nil {
		s, err = setup.Open(ctx)
	}
	if ctx.Err() != nil && err != nil {
		return h.finish(failure(event.StopInterrupted, errors.New("interrupted")), exitInterrupted)
	} else if err != nil {
		return h.refuse(err)
	}
	h.watcher = s.Watch(s.Earlier(), h.watch)
	end, err := h.work(ctx, s, prompt, input)
	if closeErr := s.Close(); err == nil {
		err = closeErr
	}
	h.watcher.CatchUp(context.WithoutCancel(ctx))
	if errors.Is(err, exarch.ErrFinished) || errors.Is(err, exarch.ErrTooFarBack) {
		return h.refuse(err)
	}
	if err != nil {
		failed := failure(event.StopError, err)
		if end != nil {
			failed.Result = end.Result
			failed.Verification = end.Verification
		}
		end = &failed
	}
	return h.finish(*end, statusOf(end.Stop))
}

func (h *headless) work(ctx context.Context, s *exarch.Session, prompt string, input []byte) (*event.End, error) {
	if h.rewind > 0 {
		if err := s.Rewind(ctx, h.rewind); err != nil || prompt == "" {
			return &event.End{Stop: event.StopDone, Verification: event.Verification{Status: event.Skipped}}, err
		}
	}
	end, err := s.Run(ctx, exarch.Message{Text: prompt, Input: bytes.NewReader(input)})
	h.watcher.CatchUp(context.WithoutCancel(ctx))
	switch {
	case err != nil:
	case end.Plan:
		fmt.Fprintf(h.progress.Out, "To carry out the plan: exarch --resume %s --accept-plan\n", s.ID())
	case end.Stop != event.StopDone:
		fmt.Fprintf(h.progress.Out, "To go on: exarch --resume %s\n", s.ID())
	}
	return end, err
}

// refuse ends a run that could not start.
func (h *headless) refuse(err error) error {
	return h.finish(failure(event.StopError, err), exitUsage)
}

func failure(stop event.Stop, err error) event.End {
	return event.End{Stop: stop, Error: err.Error(), Verification: event.Verification{Status: event.Skipped}}
}

func (h *headless) finish(end event.End, status int) (err error) {
	if h.format == "json" || h.format == "stream-json" {
		err = h.result.WriteJSON(h.stdout, end, time.Since(h.started))
	} else if end.Result != "" && h.progress.Detail != report.Whole {
		_, err = fmt.Fprintln(h.stdout, screen.ForTerminal(end.Result))
	}
	if err == nil && end.Error != "" {
		err = exitWith(status, errors.New(end.Error))
	}
	return err
}

func statusOf(stop event.Stop) int {
	switch stop {
	case event.StopDone:
		return 0
	case event.StopUnverified:
		return exitUnverified
	case event.StopTurns, event.StopSpend:
		return exitLimit
	case event.StopInterrupted:
		return exitInterrupted
	}
	return exitError
}
