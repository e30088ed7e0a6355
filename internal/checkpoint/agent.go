package checkpoint

import (
	"context"
	"slices"
)

// An Agent is one agent's part in a tracker.
type Agent struct {
	tracker *Tracker
	// These are guarded by the tracker's lock. An agent is working from Begin until Rest.
	inCall, working bool
}

// NewAgent adds an agent.
func (t *Tracker) NewAgent() *Agent { return &Agent{tracker: t} }

// Begin is called before a call runs. If it fails, the call could not be undone and must not run.
func (a *Agent) Begin(ctx context.Context) error {
	t := a.tracker
	if err := t.Wait(ctx); err != nil {
		return err
	}
	if err := t.turns.beginCall(ctx, a); err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closing.Load() {
		t.turns.endCall(a)
		return errClosed
	}
	// On a full disk the call must still run, so that it can free some room. Each write is judged by itself.
	t.unseen.look()
	if !a.inCall {
		a.inCall = true
		t.unseen.beginCall()
		t.live.noteCalls(t.activity.task, t.unseen.calls)
	}
	if !a.working {
		a.working = true
		t.unseen.working++
	}
	return nil
}

// Changes reports the changes to source files since the last report. Thorough is worth passing once, when a task is
// about to end.
func (a *Agent) Changes(thorough bool) (reports []Report, err error) {
	t := a.tracker
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.opening.succeeded() || t.closing.Load() {
		return nil, nil
	}
	if thorough {
		t.unseen.distrustWatch()
	}
	err = t.catchUp()
	return t.activity.takeReports(), err
}

// Untouched reports whether a path is, as far as reports go, as the task found it.
// It says no where there is no telling.
func (a *Agent) Untouched(path Path) bool {
	t := a.tracker
	t.mu.Lock()
	defer t.mu.Unlock()
	path = path.absolute(t.store.root)
	if !t.reports(path) {
		return false
	}
	original, changed := t.activity.original[path]
	return !changed || original.same(t.activity.latest[path])
}

// Reports says whether Changes tells of a real path.
func (a *Agent) Reports(real string) bool {
	t := a.tracker
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.reports(pathOf(real))
}

func (t *Tracker) reports(path Path) bool {
	sort, _ := t.recorder.sorter.sort(path, false)
	return t.activity.journal != nil && sort.Class == Source && path.isWithin(t.store.root)
}

// Unreported returns what Changes would tell of a real path now, or nil.
func (a *Agent) Unreported(real string) *Change {
	t := a.tracker
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.opening.succeeded() || t.closing.Load() {
		return nil
	}
	t.catchUp()
	for _, change := range netChanges(t.activity.unreported) {
		if change.Path == pathOf(real) {
			return &change
		}
	}
	return nil
}

// EndCall lets another agent have the files to itself.
func (a *Agent) EndCall() {
	t := a.tracker
	t.turns.endCall(a)
	t.mu.Lock()
	defer t.mu.Unlock()
	if a.inCall && !t.closing.Load() {
		a.inCall = false
		t.unseen.calls--
		t.live.noteCalls(t.activity.task, t.unseen.calls)
	}
}

// Rest is called when the agent has no call and no worker any more. Call Changes first.
func (a *Agent) Rest() {
	t := a.tracker
	t.mu.Lock()
	defer t.mu.Unlock()
	if a.working && !t.closing.Load() {
		a.working = false
		t.unseen.working--
		t.unseen.endIfQuiet()
		t.flush()
	}
}

// Atomically runs block while no other agent makes a call and, if it fails, takes back all that was done meanwhile to
// the real paths that mayRestore permits. A block that is inside another says so with nested.
func (a *Agent) Atomically(
	ctx context.Context, nested bool, mayRestore func(real string) bool, block func() error,
) (undone *Outcome, err error) {
	t := a.tracker
	if err := t.Wait(ctx); err != nil {
		return nil, err
	}
	if !nested {
		if err := t.turns.lock(ctx, a); err != nil {
			return nil, err
		}
		defer t.turns.unlock()
	}

	start := t.beginBlock()
	err = block()

	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closing.Load() {
		return nil, err
	}
	defer t.endBlock()
	if err == nil {
		return nil, nil
	}
	t.unseen.distrustWatch()
	t.cut()
	done := t.activity.since(start)
	done.changes = slices.DeleteFunc(done.changes, func(c Change) bool { return !mayRestore(c.Path.native()) })
	return t.rollBack(context.WithoutCancel(ctx), done), err
}

func (t *Tracker) beginBlock() bookmark {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.cut()
	t.unseen.beginCall()
	return t.activity.beginBlock()
}

func (t *Tracker) endBlock() {
	t.catchUp()
	t.unseen.calls--
	t.activity.endBlock()
	t.unseen.endIfQuiet()
}

// cut notes every change so far, even to a file that is still being written, so that later ones can be told apart.
func (t *Tracker) cut() {
	t.recorder.settleAll()
	t.unseen.look()
	t.recorder.cut(t.activity.task, func() {})
	t.flush()
}
