package agent

import (
	"context"
	"errors"
	"slices"

	"github.com/exarch-go/exarch/event"
)

// beginWork takes the checkpoint before something runs. endWork must follow.
func (a *Agent) beginWork(ctx context.Context) error {
	// From here a worker that finishes leaves the checkpoints alone.
	a.working.Lock()
	if err := a.views.BeginCall(ctx); err != nil {
		a.working.Unlock()
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return errors.Join(err, errors.New("nothing was run, since it could not be undone; mend the cause, or pass --no-undo"))
	}
	return nil
}

// endWork follows the last look at what changed.
func (a *Agent) endWork() {
	defer a.working.Unlock()
	a.views.EndCall(len(a.shell.Workers()) > 0)
}

// restIfIdle is for when a worker finishes between calls: after the last one, changes are the user's again.
func (a *Agent) restIfIdle() {
	if !a.working.TryLock() {
		return
	}
	defer a.working.Unlock()
	if len(a.shell.Workers()) == 0 {
		a.recordChanges(false)
		a.views.Rest()
	}
}

// recordChanges records what has changed in the project, by whatever means. If
// that could not be saved, the next checkpoint fails too, and stops the task.
func (a *Agent) recordChanges(thorough bool) {
	changes, _ := a.views.Changes(thorough)
	for _, change := range changes {
		change.Diff = a.opts.Redact(change.Diff)
		if a.append(change) != nil {
			return // the next event fails too
		}
	}
}

// clearDesk takes up what a call has left besides its output.
func (a *Agent) clearDesk(result *event.Result) error {
	result.Images = a.views.TakeImages()
	if text := a.views.TakeInstructions(); text != "" {
		a.Tell("Instructions for the directories that you have just worked in:\n" + text)
	}
	if items := a.views.Tasks(); !slices.Equal(items, a.todo) {
		return a.append(&event.Todo{Items: items})
	}
	return nil
}

// unfinished lists the tasks that are open or under way.
func (a *Agent) unfinished() (lines []string) {
	for _, item := range a.todo {
		if item.Status == event.ItemOpen || item.Status == event.ItemDoing {
			lines = append(lines, item.String())
		}
	}
	return lines
}
