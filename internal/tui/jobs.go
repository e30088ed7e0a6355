package tui

import (
	"context"
	"errors"
	"time"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/internal/tui/transcript"
)

// A job is work that has the agent to itself: a task, or a command such as /compact.
type job struct {
	// label is shown beside the waiting bar, unless the agent has something better to say.
	label   string
	started time.Time
	isTask  bool
	// cancel interrupts the job.
	cancel      context.CancelFunc
	interrupted bool
}

// A sessionWork runs in the background. If it succeeds, its callback is called, unless that is nil.
type sessionWork func(context.Context, session) (callback, error)

func (c *connection) isIdle() bool { return c.session != nil && c.job == nil && !c.steering }

// requireIdle reports whether a job can start. If not, it tells the user.
func (c *connection) requireIdle() bool {
	if !c.isIdle() {
		c.prompt.hint = "not while it is working; esc interrupts"
	}
	return c.isIdle()
}

func (c *connection) isRunningTask() bool { return c.job != nil && c.job.isTask }

// startJob starts a job that is not a task.
func (c *connection) startJob(label string, work sessionWork) { c.start(&job{label: label}, work) }

// startTask starts a job that the user can steer.
func (c *connection) startTask(work sessionWork) {
	c.start(&job{label: "starting", isTask: true}, work)
}

func (c *connection) start(next *job, work sessionWork) {
	if !c.requireIdle() {
		return
	}
	c.stopAwaiting()
	ctx, cancel := context.WithCancel(c.lifetime)
	next.started = time.Now()
	next.cancel = cancel
	if next.isTask && c.attachment != nil {
		next.cancel = c.interruptTask // the context only ends the wait, which is why leaving stops nothing
	}
	c.job = next

	session := c.session
	c.background.runAfterOrdered(func() callback {
		defer cancel()
		then, err := work(ctx, session)
		c.catchUp(c.background.ctx)
		return func() { c.finishJob(then, err) }
	})
}

func (c *connection) finishJob(then callback, err error) {
	c.job = nil
	// A job that is not a task has no End event to say this.
	c.viewport.transcript.Root().BecomeIdle()
	if errors.Is(err, context.Canceled) {
		c.viewport.add(transcript.Warning("interrupted"))
	} else {
		c.showOutcome(then, err)
	}
	c.awaitWork()
}

// showOutcome acts on what a sessionWork returned.
func (c *connection) showOutcome(then callback, err error) {
	c.viewport.addError(err)
	if err == nil && then != nil {
		then()
	}
}

// interrupt cancels the job, if there is one.
func (c *connection) interrupt() {
	if c.job != nil {
		c.job.interrupted = true
		c.job.cancel()
	}
}

// runBesideJob starts work that does not need the agent to itself. Its context ends when the user leaves the session.
func (c *connection) runBesideJob(work sessionWork) {
	const hint = "looking…"
	c.prompt.hint = hint
	session := c.session
	ctx := c.lifetime
	c.background.runAfterOrdered(func() callback {
		then, err := work(ctx, session)
		c.catchUp(ctx)
		return func() {
			if c.prompt.hint == hint {
				c.prompt.hint = ""
			}
			if ctx.Err() == nil {
				c.showOutcome(then, err)
			}
		}
	})
}

// canSteer reports whether a task is under way. Until its first event has come, its own message may still be
// having files attached, and must not be overtaken. After its last, a message has to start another task.
func (c *connection) canSteer() bool {
	if !c.isRunningTask() || c.job.interrupted || c.steering {
		return false
	}
	return c.viewport.transcript.Root().IsBusy()
}

// steer adds a message to the running task.
func (c *connection) steer(message exarch.Message) {
	c.steering = true
	session := c.session
	c.background.runAfterOrdered(func() callback {
		err := session.Steer(c.background.ctx, message)
		return func() {
			c.steering = false
			if err != nil {
				c.prompt.takeBack(message.Text, err)
			}
			// The task may have ended before the message reached it.
			c.awaitWork()
		}
	})
}

// awaitWork calls onWake if a worker ends, or a message is found waiting, before the next job starts.
// A background task sees to those itself, and is only followed.
func (c *connection) awaitWork() {
	if !c.isIdle() {
		return
	}
	if c.attachment != nil {
		c.followTask()
		return
	}
	c.stopAwaiting()
	ctx, cancel := context.WithCancel(c.background.ctx)
	c.stopAwaiting = cancel

	session := c.own
	c.background.run(func() callback {
		reason, err := session.AwaitWork(ctx)
		if err != nil {
			return nil
		}
		c.catchUp(ctx)
		return func() {
			if ctx.Err() == nil {
				c.onWake(reason)
			}
		}
	})
}
