package checkpoint

import "context"

// An Agent is one agent's part in a tracker.
type Agent struct {
	tracker *Tracker
	working bool // guarded by the tracker's lock
}

// NewAgent adds an agent.
func (t *Tracker) NewAgent() *Agent { return &Agent{tracker: t} }

// Begin is called before a call runs. From then until Rest, changes are the agent's.
// If it fails, the call could not be undone and must not run.
func (a *Agent) Begin(ctx context.Context) error {
	if err := a.tracker.Wait(ctx, nil); err != nil {
		return err
	}
	if err := a.tracker.turns.beginCall(ctx, a); err != nil {
		return err
	}
	if err := a.takeCheckpoint(); err != nil {
		a.EndCall()
		return err
	}
	return nil
}

func (a *Agent) takeCheckpoint() error {
	t := a.tracker
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := t.look(); err != nil {
		return err
	}
	if a.working {
		return nil
	}
	if err := t.beginWork(); err != nil {
		t.endWork()
		return err
	}
	a.working = true
	return nil
}

// Changes looks, and reports the changes since the last report. With thorough
// it also scans, as is worth doing once when a task is about to end.
func (a *Agent) Changes(thorough bool) (reports []Report, err error) {
	t := a.tracker
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.activity.hasWorked() || t.isClosing() {
		return nil, nil
	}
	if thorough {
		err = t.lookEverywhere()
	} else {
		err = t.look()
	}
	return t.activity.takeReports(), err
}

// Untouched reports whether a path is, as far as agents are concerned, as the task found it.
// It says no where there is no telling.
func (a *Agent) Untouched(path Path) bool {
	t := a.tracker
	t.mu.Lock()
	defer t.mu.Unlock()
	dir, name := path.split()
	parent := t.scanner.tree.find(dir)
	if parent == nil || parent.LeftOut {
		return false
	}
	return t.activity.isUntouched(path, parent.children[name].state())
}

// EndCall lets another agent have the tree to itself. Changes are still this one's.
func (a *Agent) EndCall() { a.tracker.turns.endCall(a) }

// Rest is called when nothing of the agent's runs any more. What changed since
// the last look is taken for the user's, so call Changes first.
func (a *Agent) Rest() {
	t := a.tracker
	t.mu.Lock()
	defer t.mu.Unlock()
	if a.working && !t.isClosing() {
		a.working = false
		t.endWork()
	}
}

// Atomically runs block while no other agent makes a call and, if it fails, puts
// back every file that changed meanwhile and that mayRestore permits. A block that is
// inside another says so with nested.
func (a *Agent) Atomically(
	ctx context.Context, nested bool, mayRestore func(Path) bool, block func() error,
) (undone *Outcome, err error) {
	t := a.tracker
	if err := t.Wait(ctx, nil); err != nil {
		return nil, err
	}
	if !nested {
		if err := t.turns.lock(ctx, a); err != nil {
			return nil, err
		}
		defer t.turns.unlock()
	}

	t.mu.Lock()
	if err := t.look(); err != nil {
		t.mu.Unlock()
		return nil, err
	}
	err = t.beginWork()
	start := t.activity.bookmark()
	t.mu.Unlock()

	if err == nil {
		err = block()
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	if t.isClosing() {
		return nil, err
	}
	defer t.endWork()
	if err == nil {
		return nil, t.look()
	}
	return a.rollBack(start, mayRestore), err
}

// rollBack takes back the changes since a bookmark. It needs the tracker's lock.
// It drops the errors of its looks, because the old contents are safe even if the new ones cannot be saved.
func (a *Agent) rollBack(start bookmark, mayRestore func(Path) bool) *Outcome {
	t := a.tracker
	t.lookEverywhere()
	var changes []Change
	for _, change := range t.activity.since(start) {
		if mayRestore(change.Path) {
			changes = append(changes, change)
		}
	}
	steps := planUndo(changes, t.scanner.tree, t.store.blobs)
	restore(steps, t.opts.Root, t.store.blobs)
	t.look()
	return &Outcome{Steps: steps}
}
