package agent

import (
	"context"
	"strings"
	"time"
)

// A model that has stopped while its children or workers run is left asleep until there is news.

// announceChildren gives the model a line for each child that has ended unobserved, and reports whether any still runs.
func (t *task) announceChildren() (running bool) {
	ended, running := t.agent.node.takeEnded()
	if len(ended) > 0 {
		// If this fails, so does the next request.
		t.journal.recordNews(strings.Join(statusLines(ended), "\n"))
	}
	return running
}

// awaitChildren waits until a child ends or a message comes.
func (t *task) awaitChildren(ctx context.Context) error {
	for {
		changed := t.journal.changed()
		running := t.announceChildren()
		if !running || t.journal.hasMail() {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// awaitWorkers waits until a worker ends or a message comes. A server never
// ends, so after a while the model is asked, once, what it wants.
func (t *task) awaitWorkers(ctx context.Context) error {
	userWillWait := t.opts.Attended && t.agent.isRoot()
	if ctx.Err() != nil || userWillWait || t.warnedWorkers || t.journal.hasMail() {
		return nil
	}
	workers := t.agent.runner.Workers()
	if len(workers) == 0 {
		return nil
	}
	if err := t.journal.notify("waiting for the workers: " + strings.Join(workers, ", ")); err != nil {
		return err
	}

	patience := time.After(t.opts.Patience)
	for {
		changed := t.journal.changed()
		if t.journal.hasMail() {
			return nil
		}
		select {
		case <-changed:
		case <-patience:
			return t.warnOfWorkers()
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (t *task) warnOfWorkers() error {
	workers := t.agent.runner.Workers()
	if len(workers) == 0 {
		return nil
	}
	t.warnedWorkers = true
	titles := t.journal.log.Sanitize(strings.Join(workers, ", "))
	return t.journal.nudge("These workers are still running: " + titles + ". Await what you need, " +
		"with a long timeout_secs. Or give your final answer, which ends the task and cancels them.")
}
