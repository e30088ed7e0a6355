package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/budget"
	"github.com/exarch-go/exarch/internal/provider"
	"github.com/exarch-go/exarch/ral/value"
)

const maxNudges = 3 // in a row

// A Request is a task to work on.
type Request struct {
	// With no Prompt, the agent goes on with what it has been told since it last ran.
	Prompt     string
	Images     []event.Part
	Account    *budget.Account
	Checkpoint string
}

// A task is the work on one request.
type task struct {
	*Agent
	ctx     context.Context // children's too
	account *budget.Account

	turns, nudges int
	prose         string
	repeats       repeats
	verification  verification
	warnedWorkers bool
	todoBefore    []event.Item
	reminders     int // of unfinished items
	silences      int // of a child that stopped without replying
}

// A stopError ends a task early for a reason of its own.
type stopError struct {
	stop event.Stop
	text string
}

func (e *stopError) Error() string { return e.text }

func stopf(stop event.Stop, format string, args ...any) error {
	return &stopError{stop, fmt.Sprintf(format, args...)}
}

// Run works until the task ends, and returns how it did. No child outlives it.
// The error is for a record that could not be written.
func (a *Agent) Run(ctx context.Context, request Request) (*event.End, error) {
	t := &task{Agent: a, account: request.Account, todoBefore: a.todo}
	err := t.work(ctx, request)
	if a.shell != nil {
		if a.parent != nil && len(a.shell.Workers()) > 0 {
			a.renewShell()
		}
		if err != nil {
			a.recordChanges(a.parent == nil)
		}
	}
	end := t.end(ctx, err)
	if err := cmp.Or(a.closeCalls(), a.append(end)); err != nil || a.parent != nil {
		return end, err
	}
	return end, a.opts.Log.Sync()
}

func (t *task) work(ctx context.Context, request Request) (err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	t.ctx = ctx
	t.setTask(t)
	defer func() {
		// Those that a finished task leaves behind are not wanted. The others may go on after a resume.
		if err == nil {
			cancel(errCancelled)
		}
		cancel(nil)
		t.setTask(nil)
		stop(nil, t.kids()...)
	}()
	if err := t.begin(ctx, request); err != nil {
		return err
	}
	return t.loop(ctx)
}

func (a *Agent) setTask(t *task) {
	a.family.Lock()
	defer a.family.Unlock()
	a.task = t
}

func (t *task) begin(ctx context.Context, request Request) error {
	fresh := t.talk.System == ""
	if fresh {
		if err := t.append(&event.Epoch{Reason: event.EpochStart, System: t.opts.System, Tools: tools()}); err != nil {
			return err
		}
	}
	// A crash may have left calls open.
	if err := cmp.Or(t.closeCalls(), t.append(&event.Task{Checkpoint: request.Checkpoint})); err != nil {
		return err
	}
	if t.shell == nil {
		if err := t.revive(ctx); err != nil {
			return err
		}
	}
	if fresh && t.opts.Opening != nil {
		if news := t.opts.Opening(); news != "" {
			t.Tell(news)
		}
	}
	if err := t.reviveChildren(); err != nil {
		return err
	}
	if request.Prompt != "" {
		t.Steer(request.Prompt, request.Images...)
	}
	return nil
}

func (t *task) loop(ctx context.Context) error {
	limit := t.opts.MaxTurns
	if limit == 0 && t.parent != nil {
		limit = childTurns
	}
	for {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if limit > 0 && t.turns >= limit {
			return stopf(event.StopTurns, "stopped at the limit of %d turns; --max-turns raises it", limit)
		}
		t.announce()
		reply, err := t.turn(ctx)
		if err != nil {
			return err
		}
		if done, err := t.act(ctx, reply); done || err != nil {
			return err
		}
	}
}

// act does what a reply calls for, and reports whether that ends the task.
func (t *task) act(ctx context.Context, reply *provider.Reply) (done bool, err error) {
	switch text := reply.Message.Text(); {
	case reply.Stop == event.FinishRefused:
		return false, stopf(event.StopRefused, "the model declined to go on (%s); reword the task or choose another model", reply.StopRaw)
	case len(t.talk.Open) > 0:
		t.nudges = 0
		t.silences = 0
		t.prose = ""
		before := t.look().answer
		if err := t.runCalls(ctx); err != nil || t.look().answer == before {
			return false, err
		}
		return t.finish(ctx)
	case reply.Stop == event.FinishPause:
		return false, nil
	case reply.Stop == event.FinishLength:
		t.prose += text
		return false, t.nudge("was cut off at the output limit", "Go on from exactly where it stopped, and write large files in several calls.")
	case strings.TrimSpace(text) == "":
		return false, t.nudge("was empty", "Go on with the task, or say what the outcome is.")
	default:
		if t.nudges == 0 {
			t.prose = ""
		}
		t.nudges = 0
		t.prose = t.prose + text
		return t.conclude(ctx)
	}
}

func (t *task) nudge(fault, advice string) error {
	t.nudges++
	if t.nudges > maxNudges {
		return fmt.Errorf("the model's reply %s, %d times in a row; try another model, or a higher --max-tokens", fault, t.nudges)
	}
	return t.append(hostPrompt(event.FromNudge, "Your reply "+fault+". "+advice))
}

// conclude decides whether a reply with no call is the task's end.
func (t *task) conclude(ctx context.Context) (done bool, err error) {
	if err := cmp.Or(t.awaitChildren(ctx), t.awaitWorkers(ctx)); err != nil || t.hasMail() {
		return false, err
	}
	// Only of a list that this task has worked on: the user may have moved on from an older one.
	if open := t.unfinished(); len(open) > 0 && t.reminders < maxNudges && !slices.Equal(t.todo, t.todoBefore) {
		t.reminders++
		return false, t.append(hostPrompt(event.FromNudge, "Your task list still has:\n"+t.admit(strings.Join(open, "\n"))+
			"\nFinish them, or mark each done or blocked."))
	}
	if t.parent != nil && !t.look().answered {
		t.silences++
		if t.silences <= maxNudges {
			return false, t.append(hostPrompt(event.FromNudge, "Your parent cannot see that. Give your result with exarch-agents `reply VALUE."))
		}
		if err := t.reply(value.String(t.prose)); err != nil {
			return false, err
		}
	}
	return t.finish(ctx)
}

// finish ends the task, if the work is verified and no one has asked for more.
func (t *task) finish(ctx context.Context) (done bool, err error) {
	if t.look().hasWork() {
		return false, nil
	}
	if t.parent != nil {
		return true, nil
	}
	stop(errCancelled, t.kids()...) // the files must hold still
	t.recordChanges(true)
	passed, err := t.verify(ctx)
	return passed && !t.look().hasWork(), err
}

func (t *task) end(ctx context.Context, err error) *event.End {
	end := &event.End{Stop: event.StopDone, Result: t.opts.Redact(strings.TrimSpace(t.prose))}
	if t.parent == nil {
		end.Verification = t.verdict()
		if t.turns > 0 && t.look().answered {
			err = cmp.Or(err, t.giveAnswer(end))
		}
	}
	if err == nil {
		return end
	}
	end.Stop = event.StopError
	end.Error = t.opts.Redact(err.Error())
	if stopped, ok := errors.AsType[*stopError](cmp.Or(context.Cause(ctx), err)); ok {
		end.Stop = stopped.stop
		end.Error = t.opts.Redact(stopped.text)
	} else if _, ok := errors.AsType[*budget.LimitError](err); ok {
		end.Stop = event.StopSpend
	} else if ctx.Err() != nil {
		end.Stop = event.StopInterrupted
		end.Error = "interrupted"
	}
	return end
}
