package runner

import (
	"context"
	"errors"
	"iter"
	"path/filepath"
	"sync/atomic"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/hook"
	"github.com/exarch-go/exarch/internal/workspace"
)

// A changeTracker records the files that one agent changes.
type changeTracker struct {
	caller *workspace.Caller
	owner  Owner
	hooks  *hook.Agent
	// unchecked says that a file has changed since the check commands last ran.
	unchecked atomic.Bool
}

func trackChanges(caller *workspace.Caller, project string, owner Owner, hooks *hook.Agent) *changeTracker {
	t := &changeTracker{caller: caller, owner: owner, hooks: hooks}
	go t.recordWrites(caller.Writes(), project)
	return t
}

// recordWrites records each edit as it is made, until the workspace is closed.
func (t *changeTracker) recordWrites(writes iter.Seq[workspace.Write], project string) {
	for write := range writes {
		rel, err := filepath.Rel(project, write.Path)
		if err == nil && filepath.IsLocal(rel) {
			t.record(&event.Change{Path: filepath.ToSlash(rel), Diff: write.Diff})
		}
	}
}

// recordFound records what the checkpoints find changed, by whatever means. If they could not
// save it, the next checkpoint fails too, and that stops the task.
func (t *changeTracker) recordFound(thorough bool) {
	changes, _ := t.caller.Changes(thorough)
	for _, change := range changes {
		t.record(change)
	}
}

// record ignores a failure to write, since the owner's next event fails too.
func (t *changeTracker) record(change *event.Change) {
	t.unchecked.Store(true)
	t.hooks.Changed(change)
	t.owner.Record(change)
}

// RecordChanges records the files that have changed since the last look. With thorough it
// scans the whole project, as is worth doing once when a task ends.
func (r *Runner) RecordChanges(thorough bool) { r.changes.recordFound(thorough) }

// beginWork takes the checkpoint before something runs. Unless it fails, endWork must follow.
func (r *Runner) beginWork(ctx context.Context) error {
	// While this is held, a worker that ends leaves the checkpoints alone.
	r.working.Lock()
	err := r.changes.caller.BeginCall(ctx)
	if err == nil {
		return nil
	}
	r.working.Unlock()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	advice := errors.New("nothing was run, since it could not be undone; mend the cause, or pass --no-undo")
	return errors.Join(err, advice)
}

// endWork follows the last look at what changed.
func (r *Runner) endWork() {
	defer r.working.Unlock()
	r.changes.caller.EndCall(len(r.shell.Workers()) > 0)
}

// restIfIdle is for a worker that ends between calls. After the last one, changes are the user's again.
func (r *Runner) restIfIdle() {
	if !r.working.TryLock() {
		return
	}
	defer r.working.Unlock()
	if len(r.shell.Workers()) == 0 {
		r.changes.recordFound(false)
		r.changes.caller.Rest()
	}
}

// WaitForOthers runs wait, in which a program waits for other agents. If the program is a call, and
// not a worker, the time does not count against it, and the others may use `atomically` meanwhile.
func (r *Runner) WaitForOthers(ctx context.Context, wait func() error) error {
	if workspace.Exclusive(ctx) {
		return errors.New("no other agent can run inside atomically, so this would wait for ever")
	}
	if !InCall(ctx) {
		return wait()
	}
	// The others may need the slot. It is not taken back, since another job of this call may be waiting too.
	r.slot.release()
	restartClock := r.Clock.Pause()
	defer restartClock()
	resumeCall := r.changes.caller.Pause()
	waitErr := wait()
	resumeErr := resumeCall(ctx)
	if waitErr != nil {
		return waitErr
	}
	return resumeErr
}
