package tui

import (
	"context"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/paint"
	"github.com/exarch-go/exarch/internal/report"
	"github.com/exarch-go/exarch/internal/tui/transcript"
)

// This file has what differs for a session that is a background task's. Its work is done in
// another process, which others can give work to, and which goes on when the user leaves.

// attach opens a background task at a desk that has no session. If it cannot, it calls onFailure.
func (o *opener) attach(id string, onFailure func(error)) {
	c := o.connection
	questions := o.asker()
	questions.canPutOff = true
	// A question must not come before the transcript that leads to it.
	shown := make(chan struct{})
	questions.shown = shown
	options := exarch.AttachOptions{Asker: questions}
	options.OnChange = func() {
		c.catchUp(o.background.ctx)
		o.background.post(c.showTaskState)
	}

	setup := c.setup
	o.background.run(func() callback {
		attachment, err := setup.Tasks().Attach(o.background.ctx, id, options)
		if err != nil {
			return func() { onFailure(err) }
		}
		endedBefore := attachment.State().Task.Ended
		opened := loadSession(attachment, setup)
		return func() {
			c.heardEnd = endedBefore
			o.show(opened, exarch.Options{Env: c.options.Env})
			close(shown)
			c.showTaskState()
			o.tasks.offerPlan()
		}
	})
}

// showTaskState brings the desk up to date with its task.
func (c *connection) showTaskState() {
	if c.attachment == nil || c.lifetime.Err() != nil {
		return
	}
	before := c.taskState
	now := c.attachment.State()
	c.taskState = now
	c.model = c.attachment.Model()

	if !now.IsWorking() && (c.job == nil || c.job.isTask) {
		c.viewport.transcript.BecomeIdle() // a process that was killed has recorded no end
	}
	// A command that the task's process ends under says so itself, unless that is how the command works.
	runsCommand := c.job != nil && !c.job.isTask
	if news := describeChange(before, now); news != nil && (!runsCommand || now.IsReadOnly()) {
		c.viewport.add(news)
	}
	if now.Err != nil && now.Err != before.Err {
		c.viewport.addError(now.Err)
	}
	if c.isRunningTask() {
		c.job.label = now.Task.Doing
	}
	c.followTask()
}

// describeChange says what has become of a task, if its events do not. It returns nil if there is nothing to say.
func describeChange(before, now exarch.AttachedState) transcript.Content {
	const comesBack = "; your next message or command brings it back"
	task := now.Task
	switch {
	case now.Dropped && !before.Dropped:
		return transcript.Warning("this task has been dropped, and only its record is left")
	case task.State == exarch.TaskLanded && before.Task.State != exarch.TaskLanded:
		return transcript.Notice("this task has landed, and only its record is left")
	case task.State == exarch.TaskQueued && before.Task.ID == "":
		return paragraph(paint.Faint.Of("Queued: "), paint.Plain.Of(task.Task))
	case !before.Hosted || now.Hosted || now.IsReadOnly() || now.Err != nil:
		return nil
	case task.Killed:
		return transcript.Warning("the task's process was killed" + comesBack)
	case task.State == exarch.TaskStopped:
		return transcript.Warning("the task has been stopped" + comesBack)
	}
	return transcript.Notice("the task's process has ended" + comesBack)
}

// followTask has the desk wait for the task's work. It also does if that has come and gone unseen, to hear its end.
func (c *connection) followTask() {
	if !c.isIdle() || c.lifetime.Err() != nil {
		return
	}
	if state := c.attachment.State(); state.IsWorking() || !state.Task.Ended.Equal(c.heardEnd) {
		c.onWorking()
	}
}

// followsTask reports whether the job is a background task's work.
func (c *connection) followsTask() bool { return c.attachment != nil && c.isRunningTask() }

func (c *connection) interruptTask() {
	attachment := c.attachment
	ctx := c.lifetime
	c.background.runAfterOrdered(func() callback {
		err := attachment.Interrupt(ctx)
		return func() { c.viewport.addError(err) }
	})
}

// whyReadOnly returns "" unless the session is that of a task which has no copy any more. Then it returns a hint.
func (c *connection) whyReadOnly() string {
	switch {
	case c.taskState.Dropped:
		return "the task was dropped; /start begins another"
	case c.taskState.IsReadOnly():
		return "the task has landed; /start begins another"
	}
	return ""
}

// nameTaskIn says whose question a dialog is, if that is a background task's, since it hides the rule that does.
func (c *connection) nameTaskIn(question *dialog) {
	if c.attachment != nil {
		question.title += " · task " + c.taskState.Task.Name
	}
}

// usersPlace is where the files that the user saves go. In a task's copy they would be taken for its work.
func (c *connection) usersPlace() exarch.Place {
	if c.attachment != nil {
		return c.setup.Place()
	}
	return c.session.Place()
}

// sendToTask gives a background task a message, which reaches it even if the user leaves at once.
func (t *tasks) sendToTask(message exarch.Message) {
	c := t.connection
	attachment := c.attachment
	c.background.runInOrder(func() callback {
		err := attachment.Steer(context.WithoutCancel(c.background.ctx), message)
		return func() {
			if err == nil {
				t.showSent(message)
				return
			}
			t.prompt.takeBack(message.Text, err)
			t.terminal.sayIfLeaving(transcript.Problem("your last message was not sent: " + err.Error()))
		}
	})
}

func (t *tasks) showSent(message exarch.Message) {
	c := t.connection
	if message.Text != "" && c.attachment.State().Task.State == exarch.TaskQueued {
		text := report.OneLine(t.prompt.secrets.redact(message.Text))
		t.viewport.addNotice("it reads this when its turn comes: " + text)
	}
	if c.isRunningTask() {
		c.job.interrupted = false // if it was, it goes on with the message without a pause
	}
}

// follow makes a job of the work that a background task is doing.
func (t *tasks) follow() {
	t.dialogs.remove(t.nextStep) // it has been decided elsewhere
	t.awaitEnd(t.connection.attachment.Wait)
	t.connection.job.label = t.connection.taskState.Task.Doing
}

// awaitEnd makes a job of a call that returns when the task's work has ended.
func (t *tasks) awaitEnd(call func(context.Context) (*event.End, error)) {
	attachment := t.connection.attachment
	t.connection.startTask(func(ctx context.Context, session session) (callback, error) {
		end, err := call(ctx)
		if err != nil {
			return nil, err
		}
		ended := attachment.State().Task.Ended
		after := t.afterTask(session, end)
		return func() {
			t.connection.heardEnd = ended
			t.showUnrecorded(end)
			if after != nil {
				after()
			}
		}, nil
	})
}

// showUnrecorded says why a task has failed if its record does not, as when a file could not be attached.
func (t *tasks) showUnrecorded(end *event.End) {
	isSaid := end == t.viewport.transcript.Root().End || t.connection.attachment.State().Err != nil
	if end.Stop == event.StopError && !isSaid {
		t.viewport.add(transcript.Problem(end.Error))
	}
}

// offerPlan asks about a plan that the task had ended with before the user came.
func (t *tasks) offerPlan() {
	end := t.viewport.transcript.Root().End
	hasPlan := end != nil && end.Plan && t.viewport.transcript.Planning
	if hasPlan && t.connection.isIdle() && !t.connection.taskState.IsReadOnly() {
		t.askNextStep(t.planDialog())
	}
}

// taskTitle stands on the rule above the prompt, so that the user knows whom they are talking to.
func taskTitle(state exarch.AttachedState, isPlanning bool) paint.Span {
	title := "task " + state.Task.Name + " · "
	switch {
	case state.Dropped:
		return paint.Faint.Bold(title + "dropped")
	case isPlanning:
		return paint.Warn.Bold(title + string(state.Task.State) + " · plan mode")
	}
	return markOf(state.Task).Ink.Bold(title + string(state.Task.State))
}

// taskFarewell says that leaving has changed nothing for a task, and how to come back to it.
func taskFarewell(state exarch.AttachedState, wasSentMore bool) []paint.Row {
	task := state.Task
	attach := "exarch attach " + report.ShortID(task.ID)
	switch {
	case state.IsReadOnly():
		return nil
	case task.State == exarch.TaskWaiting:
		return []paint.Row{commandRow("The task goes on waiting for your answer: ", attach)}
	case state.IsWorking(), wasSentMore:
		return []paint.Row{commandRow("The task goes on in the background. To come back: ", attach)}
	}
	rows := []paint.Row{commandRow("The task is "+string(task.State)+", and is kept. To go on: ", attach)}
	if task.State == exarch.TaskFailed {
		rows[0] = commandRow("The task has failed, and is kept. To go on: ", attach)
	}
	if len(task.Files) > 0 {
		rows = append(rows, commandRow("To take its changes: ", "exarch land "+report.ShortID(task.ID)))
	}
	return rows
}
