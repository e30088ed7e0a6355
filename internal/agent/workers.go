package agent

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/ral"
)

func (a *Agent) workerDone(w ral.Worker) {
	how := "has finished"
	if w.Status != 0 {
		how = fmt.Sprintf("has failed with status %d", w.Status)
	}
	if w.Name != "" {
		how += "; `await $" + w.Name + "` gives its result"
	}
	a.restIfIdle()
	a.Tell(fmt.Sprintf("The worker %.80q %s.", w.Title, how))
}

// awaitWorkers lets a model that has stopped sleep until a worker finishes. A
// server never does, so after a while the model is asked, once, what it wants.
func (t *task) awaitWorkers(ctx context.Context) error {
	if ctx.Err() != nil || t.opts.Attended && t.parent == nil || t.warnedWorkers || t.hasMail() || len(t.shell.Workers()) == 0 {
		return nil
	}
	if err := t.notify("waiting for the workers: " + strings.Join(t.runningWorkers(), ", ")); err != nil {
		return err
	}
	for patience := time.After(t.opts.Patience); !t.hasMail(); {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-t.woken:
		case <-patience:
			if running := t.runningWorkers(); len(running) > 0 {
				t.warnedWorkers = true
				return t.append(hostPrompt(event.FromNudge, "These workers are still running: "+t.admit(strings.Join(running, ", "))+
					". Await what you need, with a long timeout_secs. Or give your final answer, which ends the task and cancels them."))
			}
			return nil
		}
	}
	return nil
}

func (a *Agent) runningWorkers() (titles []string) {
	for _, w := range a.shell.Workers() {
		titles = append(titles, w.Title)
	}
	return titles
}

// renewShell cancels the workers, and keeps all else. It is for when no call runs.
func (a *Agent) renewShell(changes ...func(*ral.Options)) {
	a.shell.Close()
	a.restIfIdle()
	a.working.Lock()
	defer a.working.Unlock()
	a.shell = a.shell.Fork(changes...)
}
