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
	"github.com/exarch-go/exarch/internal/runner"
	"github.com/exarch-go/exarch/ral/value"
	"github.com/exarch-go/exarch/sandbox/world"
)

const (
	// maxNudges is how often in a row the model is asked to mend the same kind of fault.
	maxNudges = 3
	// childTurns stops a child that nothing else stops.
	childTurns = 500
)

// A Request is a task to work on.
type Request struct {
	// Prompt is nil to go on with what the agent has been told since it last ran.
	Prompt     *event.Prompt
	Account    *budget.Account
	Checkpoint string
	// Complete, if it is set, finishes Prompt by running programs in a world. It is called once the task has begun.
	Complete func(context.Context, world.World)
	// Extends has the verdict cover the earlier tasks' work too.
	Extends bool
}

// A task is the work on one request.
type task struct {
	agent   *Agent
	journal *journal
	opts    *Options
	ctx     context.Context // which its children's work ends with
	account *budget.Account

	asker    *modelAsker
	verifier verifier
	repeats  repeats

	turns      int
	prose      string // the model's closing words, which may take several replies
	hasResult  bool   // the model's last reply gave a result that fits the schema
	todoBefore []event.Item

	// These count what the model has been reminded of.
	nudges        int // empty or cut replies in a row
	reminders     int // unfinished items
	silences      int // times that a child stopped without replying
	hookRounds    int // times that hooks would not let it stop
	mismatches    int // results in a row that did not fit
	warnedWorkers bool
}

// A stopError ends a task early for a reason of its own.
type stopError struct {
	stop event.Stop
	text string
}

func (e *stopError) Error() string { return e.text }

func stopf(stop event.Stop, format string, args ...any) error {
	return &stopError{stop: stop, text: fmt.Sprintf(format, args...)}
}

// Run works until the task ends, and returns how it did. No child outlives it.
// The error is for a record that could not be written.
func (a *Agent) Run(ctx context.Context, request Request) (*event.End, error) {
	if a.isRoot() {
		a.model = a.team.opts.Model()
	}
	t := &task{
		agent:      a,
		journal:    a.journal,
		opts:       &a.team.opts,
		account:    request.Account,
		asker:      &modelAsker{agent: a, account: request.Account},
		verifier:   verifier{agent: a},
		todoBefore: a.journal.now().todo,
	}
	err := t.work(ctx, request)
	t.tidyUp(err)

	end := t.end(ctx, err)
	if err := a.journal.closeCalls(); err != nil {
		return end, err
	}
	if err := a.journal.Record(end); err != nil {
		return end, err
	}
	a.journal.wake()
	// The caller gets the event as it was recorded, and so redacted.
	end = a.journal.now().end
	if a.isRoot() {
		return end, a.team.log.Sync()
	}
	return end, nil
}

func (t *task) work(ctx context.Context, request Request) (err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	node := t.agent.node
	t.ctx = ctx
	node.setTask(t)
	defer func() {
		// Children that a finished task leaves behind are not wanted. The others may go on after a resume.
		if err == nil {
			cancel(errCancelled)
		}
		cancel(nil)
		node.setTask(nil)
		stopAll(nil, node.childList()...)
	}()

	if err := t.begin(ctx, request); err != nil {
		return err
	}
	return t.loop(ctx)
}

// tidyUp ends a child's workers, and records what a task that was stopped had changed.
func (t *task) tidyUp(failure error) {
	if t.agent.isRoot() {
		t.agent.team.judge.End()
	}
	run := t.agent.runner
	if !run.Started() {
		return
	}
	if !t.agent.isRoot() && len(run.Workers()) > 0 {
		run.CancelWorkers()
	}
	if failure != nil {
		run.RecordChanges(t.agent.isRoot())
	}
}

func (t *task) begin(ctx context.Context, request Request) error {
	isNew := t.journal.now().talk.System == ""
	if isNew {
		start := &event.Epoch{Reason: event.EpochStart, System: t.opts.System, Tools: []event.Tool{runner.Tool()}}
		if err := t.agent.beginEpoch(start); err != nil {
			return err
		}
	}
	// A crash may have left calls open.
	if err := t.journal.closeCalls(); err != nil {
		return err
	}
	continued := t.agent.isRoot() && request.Prompt == nil && !t.agent.HasUnsentWork()
	opening := &event.Task{Checkpoint: request.Checkpoint, Continued: continued, Extends: request.Extends}
	if err := t.journal.Record(opening); err != nil {
		return err
	}
	if t.agent.isRoot() {
		team := t.agent.team
		team.judge.Begin(ctx, team.project.tasksToJudge())
	}
	if !t.agent.runner.Started() {
		if err := t.agent.revive(ctx); err != nil {
			return err
		}
	}
	if isNew {
		if news := t.opts.Opening(); news != "" {
			t.journal.Tell(news)
		}
	}
	t.agent.runner.Hooks().Started(ctx)
	if err := t.reviveChildren(); err != nil {
		return err
	}
	if err := t.completePrompt(ctx, request); err != nil {
		return err
	}
	if request.Prompt != nil {
		return t.journal.Record(request.Prompt)
	}
	return nil
}

// loop is the heart of the agent: ask the model, and act on its reply, until the task is over.
func (t *task) loop(ctx context.Context) error {
	limit := t.opts.MaxTurns
	if limit == 0 && !t.agent.isRoot() {
		limit = childTurns
	}
	if spawn := t.agent.node.spawn; spawn != nil && spawn.Turns > 0 {
		limit = min(limit, spawn.Turns)
	}
	for {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if limit > 0 && t.turns >= limit {
			return turnLimitReached(limit)
		}
		t.announceChildren()
		reply, err := t.asker.nextReply(ctx)
		if err != nil {
			return err
		}
		t.turns++
		t.hasResult = false
		done, err := t.act(ctx, reply)
		if done || err != nil {
			return err
		}
	}
}

// act does what a reply calls for, and reports whether that ends the task.
func (t *task) act(ctx context.Context, reply *provider.Reply) (done bool, err error) {
	text := reply.Message.Text()
	switch {
	case reply.Stop == event.FinishRefused:
		return false, stopf(event.StopRefused,
			"the model declined to go on (%s); reword the task or choose another model", reply.StopRaw)
	case len(t.journal.now().talk.Open) > 0:
		return t.actOnCalls(ctx)
	case reply.Stop == event.FinishPause:
		return false, nil
	case reply.Stop == event.FinishLength:
		t.prose += text
		return false, t.nudge("was cut off at the output limit",
			"Go on from exactly where it stopped, and write large files in several calls.")
	case strings.TrimSpace(text) == "":
		return false, t.nudge("was empty", "Go on with the task, or say what the outcome is.")
	}

	// After a nudge, this reply is the rest of the one before.
	if t.nudges == 0 {
		t.prose = ""
	}
	t.nudges = 0
	t.prose += text
	return t.conclude(ctx)
}

// actOnCalls runs the reply's calls. The task ends only if one of them gave the agent's answer.
func (t *task) actOnCalls(ctx context.Context) (done bool, err error) {
	t.nudges = 0
	t.silences = 0
	t.prose = ""
	answerBefore := t.journal.now().answer
	team := t.agent.team
	team.judge.BeforeCall()
	if err := t.runCalls(ctx); err != nil {
		return false, err
	}
	if t.agent.isRoot() && team.project.isUnverified() {
		team.judge.Anticipate()
	}
	if t.journal.now().answer == answerBefore {
		return false, nil
	}
	return t.finish(ctx)
}

// runCalls answers the last reply's calls, in order.
func (t *task) runCalls(ctx context.Context) error {
	for _, call := range slices.Clone(t.journal.now().talk.Open) {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err := t.runCall(ctx, call); err != nil {
			return err
		}
	}
	return nil
}

func (t *task) runCall(ctx context.Context, call event.Part) error {
	var result *event.Result
	args, err := runner.ParseCall(call)
	if err != nil {
		result = runner.Refusal(call.ID, err)
	} else {
		result, err = t.agent.runner.Call(ctx, call.ID, args)
		if err != nil {
			return err
		}
	}
	if err := t.journal.Record(result); err != nil {
		return err
	}
	if err := t.haltIfHooksWant(); err != nil {
		return err
	}

	failures := t.repeats.count(cmp.Or(args.Command, call.Arguments), result.Status != 0)
	if failures >= stopRepeats {
		return stopf(event.StopLoop, "stopped, because the model made the same failing call %d times", failures)
	}
	if failures == warnRepeats {
		return t.journal.nudge(fmt.Sprintf("The same call has failed %d times. "+
			"Do something different, or say what blocks you. At %d the task is stopped.", failures, stopRepeats))
	}
	return nil
}

// nudge asks the model to mend a reply, unless it has had its chances.
func (t *task) nudge(fault, advice string) error {
	t.nudges++
	if t.nudges > maxNudges {
		return fmt.Errorf("the model's reply %s, %d times in a row; try another model, or a higher --max-tokens",
			fault, t.nudges)
	}
	return t.journal.nudge("Your reply " + fault + ". " + advice)
}

// conclude decides whether a reply with no call is the task's end.
func (t *task) conclude(ctx context.Context) (done bool, err error) {
	if err := t.awaitChildren(ctx); err != nil {
		return false, err
	}
	if err := t.awaitWorkers(ctx); err != nil {
		return false, err
	}
	if t.journal.hasMail() {
		return false, nil
	}

	now := t.journal.now()
	// The user may have moved on from a list that this task has not worked on.
	workedOnList := !slices.Equal(now.todo, t.todoBefore)
	if open := openItems(now.todo); len(open) > 0 && workedOnList && t.reminders < maxNudges {
		t.reminders++
		items := t.journal.log.Sanitize(strings.Join(open, "\n"))
		return false, t.journal.nudge(
			"Your task list still has:\n" + items + "\nFinish them, or mark each done or blocked.")
	}

	if !t.agent.isRoot() && !now.answered {
		t.silences++
		if t.silences <= maxNudges {
			return false, t.journal.nudge(
				"Your parent cannot see that. Give your result with exarch-agents `reply VALUE.")
		}
		if err := recordAnswer(t.journal, value.String(t.prose)); err != nil {
			return false, err
		}
	}
	return t.finish(ctx)
}

// openItems lists the items of a to-do list that are open or under way.
func openItems(todo []event.Item) (lines []string) {
	for _, item := range todo {
		if item.Status == event.ItemOpen || item.Status == event.ItemDoing {
			lines = append(lines, item.String())
		}
	}
	return lines
}

// finish ends the task, if the work is verified and no one has asked for more.
func (t *task) finish(ctx context.Context) (done bool, err error) {
	if t.agent.HasUnsentWork() {
		return false, nil
	}
	if !t.agent.isRoot() {
		return t.hooksLetItEnd(ctx)
	}
	if fits, err := t.resultFits(); !fits {
		return false, err
	}
	stopAll(errCancelled, t.agent.node.childList()...) // the files must hold still
	if mayEnd, err := t.hooksLetItEnd(ctx); !mayEnd {
		return false, err
	}
	t.agent.runner.RecordChanges(true)
	passed, err := t.verifier.verify(ctx)
	return passed && !t.agent.HasUnsentWork(), err
}

// end says how the task ended, given the error that stopped it, if any.
func (t *task) end(ctx context.Context, err error) *event.End {
	end := &event.End{Stop: event.StopDone, Result: strings.TrimSpace(t.prose)}
	if t.agent.isRoot() {
		end.Verification = t.verifier.verdict()
		if t.mustFit() && !t.hasResult {
			end.Result = "" // a program must never get what does not fit, or is out of date
		} else if t.turns > 0 && t.journal.now().answered {
			answerErr := putAnswer(t.journal, end)
			err = cmp.Or(err, answerErr)
		}
		if err == nil {
			err = t.verifier.needsReview()
		}
	}
	if err == nil {
		end.Plan = t.agent.Planning()
		return end
	}

	end.Stop = event.StopError
	end.Error = err.Error()
	if stopped, ok := errors.AsType[*stopError](cmp.Or(context.Cause(ctx), err)); ok {
		end.Stop = stopped.stop
		end.Error = stopped.text
	} else if limit, ok := errors.AsType[*budget.LimitError](err); ok {
		end.Stop = event.StopSpend
		end.Limit = event.Scope(limit.Scope)
	} else if ctx.Err() != nil {
		end.Stop = event.StopInterrupted
		end.Error = "interrupted"
	}
	return end
}

func turnLimitReached(limit int) error {
	turns := "turns"
	if limit == 1 {
		turns = "turn"
	}
	return stopf(event.StopTurns, "stopped at the limit of %d %s; --max-turns raises it", limit, turns)
}
