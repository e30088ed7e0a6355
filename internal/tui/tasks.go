package tui

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/tui/transcript"
)

// tasks keeps what the user has sent until the session can take it, and asks what to do when a task has ended.
type tasks struct {
	connection *connection
	terminal   *terminal
	viewport   *viewport
	prompt     *promptEditor
	dialogs    *dialogStack

	// outbox has the messages that wait for the session, oldest first.
	outbox    []exarch.Message
	followUps followUps
	// nextStep is the last dialog that asked what to do after a task. It may be nil, or closed.
	nextStep *dialog
	// readsOutput says that the output of the running command is being fetched.
	readsOutput bool
}

func (t *tasks) send(message exarch.Message) { t.outbox = append(t.outbox, message) }

// deliverNext starts a task with the oldest message, or steers the running one, if the session can take it now.
func (t *tasks) deliverNext() {
	t.sendFollowUp()
	if len(t.outbox) == 0 {
		return
	}
	switch {
	case t.connection.attachment != nil && (t.connection.job == nil || t.connection.isRunningTask()):
		t.sendToTask(t.outbox[0])
	case t.connection.isIdle():
		t.run(t.outbox[0])
	case t.connection.canSteer():
		t.connection.steer(t.outbox[0])
	default:
		return
	}
	t.outbox = t.outbox[1:]
}

func (t *tasks) run(message exarch.Message) {
	t.connection.startTask(func(ctx context.Context, session session) (callback, error) {
		end, err := session.Run(ctx, message)
		if _, unsent := errors.AsType[exarch.MessageError](err); unsent {
			return func() { t.prompt.takeBack(message.Text, err) }, nil
		}
		if err != nil {
			return nil, err
		}
		return t.afterTask(session, end), nil
	})
}

// continueLast has the agent go on with nothing new from the user.
func (t *tasks) continueLast() {
	if t.connection.attachment != nil {
		t.sendToTask(exarch.Message{})
	} else {
		t.run(exarch.Message{})
	}
}

// hasUnfinished reports whether the last task was cut short, and nothing else is running.
func (t *tasks) hasUnfinished() bool {
	session := t.connection.session
	return session != nil && t.connection.job == nil && session.Unfinished()
}

// continueUnfinished is for Enter with no text, which also brings back the questions that were put off.
func (t *tasks) continueUnfinished() {
	t.dialogs.bringBack()
	if t.hasUnfinished() {
		t.continueLast()
	}
}

// wake sets the agent going again, unless the user is in the middle of a decision.
func (t *tasks) wake(reason exarch.Wake) {
	if !t.dialogs.isEmpty() {
		return
	}
	if reason == exarch.WorkerEnded {
		t.viewport.addNotice("a worker has finished")
	}
	t.continueLast()
}

// showRecentOutput refreshes the last lines of the command that the agent on screen is running.
func (t *tasks) showRecentOutput() {
	if !t.connection.isRunningTask() || t.readsOutput {
		return
	}
	t.readsOutput = true
	session := t.connection.session
	agent := t.viewport.agent()
	activity := agent.Activity
	t.connection.background.run(func() callback {
		output := session.Recent(agent.Name)
		return func() {
			t.readsOutput = false
			if agent.Activity == activity {
				agent.ShowRecentOutput(output)
			}
		}
	})
}

// afterTask is called in the background. It returns the callback that tells the user, and asks what comes next.
func (t *tasks) afterTask(session session, end *event.End) callback {
	if end.Stop == event.StopInterrupted {
		return nil
	}
	var standings []exarch.Standing
	var spendErr error
	if end.Stop == event.StopSpend {
		standings, spendErr = session.Spend()
	}

	return func() {
		reached := slices.IndexFunc(standings, func(s exarch.Standing) bool { return s.Scope == end.Limit })
		switch {
		case end.Plan:
			t.askNextStep(t.planDialog())
		case spendErr != nil:
			t.viewport.addError(spendErr)
		case reached >= 0:
			t.askNextStep(t.limitDialog(standings[reached]))
		}
		t.terminal.notify(cmp.Or(end.Error, end.Result, "Done."))
	}
}

func (t *tasks) askNextStep(question *dialog) {
	question.unrequested = true
	t.connection.nameTaskIn(question)
	t.nextStep = question
	t.dialogs.push(question)
}

func (t *tasks) planDialog() *dialog {
	return &dialog{
		title: "Accept the plan?",
		choices: []choice{
			{key: "y", label: "Yes, carry it out", onChoose: t.acceptPlan},
			{key: "n", label: "No, keep planning"},
			{key: "l", label: "Leave plan mode, and do nothing", onChoose: t.leavePlanMode},
		},
	}
}

func (t *tasks) acceptPlan() {
	if attachment := t.connection.attachment; attachment != nil {
		t.awaitEnd(attachment.AcceptPlan)
		return
	}
	t.connection.startTask(func(ctx context.Context, session session) (callback, error) {
		end, err := session.AcceptPlan(ctx)
		if err != nil {
			return nil, err
		}
		return t.afterTask(session, end), nil
	})
}

func (t *tasks) leavePlanMode() {
	t.connection.startJob("leaving plan mode", func(ctx context.Context, session session) (callback, error) {
		return nil, session.SetPlanning(ctx, false)
	})
}

// limitDialog offers to double a limit that was reached, leaving at least a dollar to spend.
func (t *tasks) limitDialog(reached exarch.Standing) *dialog {
	raised := max(2*reached.Limit, reached.Spent+1)
	raise := func() {
		t.connection.setLimit(reached.Scope, raised)
		t.continueLast()
	}
	summary := fmt.Sprintf("%s of the %s limit of %s is spent. /limit sets any other.",
		event.Dollars(reached.Spent), reached.Scope, event.Dollars(reached.Limit))
	return &dialog{
		title: "Spend more?",
		body:  textBody(summary),
		choices: []choice{
			{key: "n", label: "No, stop here"},
			{key: "y", label: "Yes, raise it to " + event.Dollars(raised) + " and go on", onChoose: raise},
		},
	}
}

// rewind takes back the last count tasks, and gives the user the prompt of the first of them to edit.
func (t *tasks) rewind(count int) {
	prompts := t.viewport.transcript.TaskPrompts
	t.connection.startJob("rewinding", func(ctx context.Context, session session) (callback, error) {
		// Events can only add to a transcript, so a new one is loaded, even if the rewind fails halfway.
		t.connection.stopFollowing()
		countBefore := len(session.History())
		err := session.Rewind(ctx, count)
		events := session.History()
		reloaded := transcript.Load(session.Place(), events)

		return func() {
			t.connection.follow(reloaded, len(events))
			if err != nil {
				t.outbox = nil // it was meant for after the rewind
				t.viewport.addError(err)
				return
			}
			reloaded.ShowRewindNotices(events[countBefore:])
			if !t.prompt.hasDraft() && len(t.outbox) == 0 {
				t.prompt.editor.Set(prompts[len(prompts)-count])
			}
		}, nil
	})
}
