package tui

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/internal/paint"
	"github.com/exarch-go/exarch/internal/report"
	"github.com/exarch-go/exarch/internal/tui/transcript"
)

// An action is something that the board is doing to a task.
type action struct {
	task exarch.TaskStatus
	// verb says what, as in "landing", and step how far it has come. The step may be empty.
	verb    string
	step    string
	started time.Time
	// cancel gives up a landing. It is nil for the other actions, which are short.
	cancel context.CancelFunc
}

func (a *action) isLanding() bool { return a.cancel != nil }

// A boardKey is one thing that the user can do to a task.
type boardKey struct {
	key, label string
	do         func(exarch.TaskStatus)
}

// keysFor lists what can be done to a task as it stands.
func (b *board) keysFor(task exarch.TaskStatus) []boardKey {
	if busy := b.actions[task.ID]; busy != nil {
		if !busy.isLanding() {
			return nil
		}
		return []boardKey{{key: "s", label: "stop " + busy.verb, do: func(exarch.TaskStatus) { busy.cancel() }}}
	}

	keys := []boardKey{{key: "enter", label: "open", do: b.onOpenTask}}
	if task.State == exarch.TaskWaiting {
		keys[0].label = "answer"
	}
	keys = append(keys, boardKey{key: "d", label: "diff", do: b.diff})
	if task.State.IsActive() {
		keys = append(keys, boardKey{key: "s", label: "stop", do: b.stop})
	}
	if canLand(task) {
		keys = append(keys, boardKey{key: "l", label: "land", do: b.askToLand})
	}
	return append(keys, boardKey{key: "x", label: "drop", do: b.askToDrop})
}

// act does what a key stands for. If that is only for tasks in other states, it says so.
func (b *board) act(key string, task exarch.TaskStatus) {
	keys := b.keysFor(task)
	if i := slices.IndexFunc(keys, func(k boardKey) bool { return k.key == key }); i >= 0 {
		keys[i].do(task)
		return
	}
	if !slices.Contains([]string{"enter", "d", "l", "s", "x"}, key) {
		return
	}
	switch busy := b.actions[task.ID]; {
	case busy != nil:
		b.outcome = transcript.Notice("not while " + busy.verb + " " + task.Name)
	case task.State.IsActive():
		b.outcome = transcript.Notice(task.Name + " is still at work; wait for it, or stop it")
	case task.State == exarch.TaskLanded:
		b.outcome = transcript.Notice(task.Name + " has landed already")
	default:
		b.outcome = transcript.Notice(task.Name + " is not at work")
	}
}

// isBusy reports whether the board shows an action's waiting bar.
func (b *board) isBusy() bool { return b.isOpen && len(b.actions) > 0 }

// countLandings counts those that are under way.
func (b *board) countLandings() (count int) {
	for _, running := range b.actions {
		if running.isLanding() {
			count++
		}
	}
	return count
}

func (b *board) begin(task exarch.TaskStatus, verb string, cancel context.CancelFunc) *action {
	begun := &action{task: task, verb: verb, started: time.Now(), cancel: cancel}
	b.actions[task.ID] = begun
	return begun
}

func (b *board) end(ended *action) { delete(b.actions, ended.task.ID) }

// run does some work on a task in the background, and then brings the list up to date before it calls its callback.
func (b *board) run(running *action, work func() callback) {
	b.background.run(func() callback {
		then := work()
		show := b.look()
		return func() {
			b.end(running)
			show()
			then()
		}
	})
}

// conclude shows how an action has ended, and keeps that in the user's transcript.
func (b *board) conclude(outcome transcript.Content) {
	b.outcome = outcome
	b.onOutcome(outcome)
	b.terminal.sayIfLeaving(outcome)
}

func (b *board) problem(err error) transcript.Content {
	return transcript.Problem(b.viewport.secrets.redact(err.Error()))
}

// showError does nothing if err is nil.
func (b *board) showError(err error) {
	if err != nil {
		b.conclude(b.problem(err))
	}
}

func (b *board) stop(task exarch.TaskStatus) {
	b.run(b.begin(task, "stopping", nil), func() callback {
		err := b.setup.Tasks().Stop(context.WithoutCancel(b.background.ctx), task.ID)
		return func() { b.showError(err) }
	})
}

// askToDrop asks even if there is nothing to lose, since it takes one key. The board may not know of all the work.
func (b *board) askToDrop(task exarch.TaskStatus) {
	if task.State.IsActive() || (task.State != exarch.TaskLanded && len(task.Files) > 0) {
		b.askToLoseWork(task, &exarch.UnlandedError{Active: task.State.IsActive(), Files: task.Files})
		return
	}
	b.dialogs.push(&dialog{
		title: "Drop " + task.Name + "?",
		body:  textBody("Its record stays. If it has work to lose, you are asked again."),
		choices: []choice{
			{key: "y", label: "Yes", onChoose: func() { b.drop(task, &exarch.UnlandedError{}) }},
			{key: "n", label: "No"},
		},
	})
}

func (b *board) askToLoseWork(task exarch.TaskStatus, unlanded *exarch.UnlandedError) {
	loss := paint.Line{paint.Warn.Of("Its work would be lost for good: " + unlanded.Error() + ".")}
	if items := unlanded.Items(); len(items) > 0 {
		loss = append(loss, paint.Plain.Of("\n"+report.SomeOf(items)))
	}
	b.dialogs.push(&dialog{
		title: "Drop " + task.Name + "?",
		body:  paragraph(loss...),
		choices: []choice{
			{key: "n", label: "No, keep it"},
			{key: "y", label: "Yes, and lose its work", onChoose: func() { b.drop(task, unlanded) }},
		},
	})
}

// drop asks again if more would be lost than the user has agreed to.
func (b *board) drop(task exarch.TaskStatus, agreed *exarch.UnlandedError) {
	b.run(b.begin(task, "dropping", nil), func() callback {
		ctx := context.WithoutCancel(b.background.ctx)
		err := b.setup.Tasks().Drop(ctx, task.ID, agreed.Active)
		unlanded, wouldLose := errors.AsType[*exarch.UnlandedError](err)
		if wouldLose && !unlanded.Active && slices.Equal(unlanded.Items(), agreed.Items()) {
			err = b.setup.Tasks().Drop(ctx, task.ID, true)
		}
		return func() {
			if unlanded, wouldLose := errors.AsType[*exarch.UnlandedError](err); wouldLose {
				b.askToLoseWork(task, unlanded)
				b.dialogs.top().unrequested = true
			} else if err != nil {
				b.showError(err)
			} else {
				b.conclude(transcript.Notice("dropped task " + task.Name))
			}
		}
	})
}
