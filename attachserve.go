package exarch

import (
	"context"
	"fmt"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/exarch-go/exarch/event"
)

// This file has what a host does for each call of an Attachment's.

func (s *attachServer) serveCalls() {
	callLook.serve(s, onTheHost, func(context.Context, servedCall, nothing) (nothing, error) {
		return nothing{}, nil
	})
	callInterrupt.serve(s, onTheHost, func(context.Context, servedCall, nothing) (nothing, error) {
		s.host.interrupt()
		return nothing{}, nil
	})
	callAnswer.serve(s, onTheHost, func(_ context.Context, _ servedCall, given givenAnswer) (nothing, error) {
		s.host.questions.answer(given.Question, given.Answer)
		return nothing{}, nil
	})
	callCommand.serve(s, besideWork, s.runCommand)
	s.serveExclusiveCalls()
	s.serveLooks()
	s.serveSettings()
}

func (s *attachServer) serveExclusiveCalls() {
	callSetPlanning.serve(s, exclusive, func(ctx context.Context, c servedCall, on bool) (nothing, error) {
		return nothing{}, c.session.SetPlanning(ctx, on)
	})
	callCompact.serve(s, exclusive, func(ctx context.Context, c servedCall, _ nothing) (nothing, error) {
		return nothing{}, c.session.Compact(ctx)
	})
	callClear.serve(s, exclusive, func(ctx context.Context, c servedCall, _ nothing) (nothing, error) {
		return nothing{}, c.session.Clear(ctx)
	})
	callSwitchModel.serve(s, exclusive, func(ctx context.Context, c servedCall, name string) (nothing, error) {
		err := c.session.SwitchModel(ctx, name)
		s.host.progress.keeper.Note(func(status *TaskStatus) { status.Model = c.session.Model().Name() })
		return nothing{}, err
	})
	callSetEffort.serve(s, exclusive, func(ctx context.Context, c servedCall, level string) (nothing, error) {
		return nothing{}, c.session.SetEffort(ctx, level)
	})
	callUndo.serve(s, exclusive, func(ctx context.Context, c servedCall, o UndoOptions) (*Outcome, error) {
		return c.session.Undo(ctx, o)
	})
	callRewind.serve(s, exclusive, func(ctx context.Context, c servedCall, count int) (nothing, error) {
		return nothing{}, c.session.Rewind(ctx, count)
	})
	callVerify.serve(s, exclusive, func(ctx context.Context, c servedCall, revision string) (*event.End, error) {
		return c.session.Verify(ctx, revision)
	})
	callReview.serve(s, exclusive, func(ctx context.Context, c servedCall, revision string) (*Review, error) {
		watch := func(e event.Event) { c.progress(updateFor(e)) }
		return c.session.Review(ctx, ReviewOptions{Revision: revision, Watch: watch})
	})
}

func (s *attachServer) serveLooks() {
	callCheckLetter.serve(s, besideWork, func(ctx context.Context, c servedCall, letter taskLetter) (nothing, error) {
		return nothing{}, c.session.inner.Tasks.CheckMessage(ctx, letter.message())
	})
	callContext.serve(s, besideWork, func(_ context.Context, c servedCall, _ nothing) ([]Share, error) {
		return c.session.Context(), nil
	})
	callRecent.serve(s, besideWork, func(_ context.Context, c servedCall, agent string) (string, error) {
		return c.session.Recent(agent), nil
	})
	callWorkers.serve(s, besideWork, func(_ context.Context, c servedCall, _ nothing) ([]Worker, error) {
		return c.session.Workers(), nil
	})
	callFiles.serve(s, besideWork, func(ctx context.Context, c servedCall, _ nothing) ([]string, error) {
		return c.session.Files(ctx), nil
	})
	callFolder.serve(s, besideWork, func(ctx context.Context, c servedCall, dir string) ([]string, error) {
		return c.session.Folder(ctx, dir), nil
	})
	callDiff.serve(s, besideWork, func(ctx context.Context, c servedCall, all bool) ([]event.Change, error) {
		return c.session.Diff(ctx, all)
	})
	callReport.serve(s, besideWork, func(ctx context.Context, c servedCall, _ nothing) (*Report, error) {
		return c.session.Report(ctx)
	})
	callSpend.serve(s, besideWork, func(_ context.Context, c servedCall, _ nothing) ([]Standing, error) {
		return c.session.Spend()
	})
	callPolicyRows.serve(s, besideWork, func(_ context.Context, c servedCall, _ nothing) ([]PolicyRow, error) {
		return c.session.PolicyRows(), nil
	})
	callUsableModels.serve(s, besideWork, func(ctx context.Context, c servedCall, patience int64) ([]Model, error) {
		if patience == 0 {
			return c.session.UsableModels(ctx), nil
		}
		limited, cancel := context.WithTimeout(ctx, time.Duration(patience))
		defer cancel()
		return c.session.UsableModels(limited), nil
	})
}

func (s *attachServer) serveSettings() {
	callStopWorkers.serve(s, besideWork, func(_ context.Context, c servedCall, ids []int) (nothing, error) {
		return nothing{}, c.session.StopWorkers(ids...)
	})
	callSetLimit.serve(s, besideWork, func(_ context.Context, c servedCall, limit Standing) (nothing, error) {
		return nothing{}, c.session.SetLimit(limit.Scope, limit.Limit)
	})
	callExpose.serve(s, besideWork, func(_ context.Context, c servedCall, port int) (string, error) {
		return c.session.Expose(c.viewer.lifetime, port)
	})
}

// runCommand runs in the host, since only that may see the task's copy whole.
func (s *attachServer) runCommand(ctx context.Context, c servedCall, command typedCommand) (status int, err error) {
	v := c.viewer
	v.shellMu.Lock()
	defer v.shellMu.Unlock()
	if v.lifetime.Err() != nil {
		return 0, errHostGone
	}
	if v.shell == nil {
		inner, err := c.session.inner.OpenUsersShell(v.lifetime, command.Env)
		if err != nil {
			return 0, err
		}
		v.shell = &Shell{Shell: inner.Shell, setup: s.host.setup, inner: inner}
	}

	if command.Terminal == "" {
		output := &commandOutput{send: c.progress}
		status = v.shell.Command(ctx, command.Source, nil, output)
		output.close()
	} else {
		// If it became the host's own terminal, the agent's programs would have it too.
		terminal, err := os.OpenFile(command.Terminal, os.O_RDWR|syscall.O_NOCTTY, 0)
		if err != nil {
			return 0, fmt.Errorf("the task's process cannot reach your terminal; run the command without one: %w", err)
		}
		defer terminal.Close()
		status = v.shell.Command(ctx, command.Source, terminal, terminal)
	}
	// The command may have changed the task's files. One that is at work is measured when it ends.
	s.host.exclusively(ctx, func(*Session) error { return nil })
	return status, nil
}

// A commandOutput sends what is written to it as a call's progress. Programs that outlive the call write in vain.
type commandOutput struct {
	mu   sync.Mutex
	send func(any) error // nil once it is closed
}

func (o *commandOutput) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.send != nil {
		o.send(data) // a caller that has gone has also cancelled the command
	}
	return len(data), nil
}

func (o *commandOutput) close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.send = nil
}
