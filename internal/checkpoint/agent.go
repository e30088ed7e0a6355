package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"
)

// BeginTask starts what one undo takes back, and returns its Task.ID. It does not wait for the baseline.
func (t *Tracker) BeginTask(title string) (id string, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.task != nil && len(t.spans) > 0 {
		// A worker of the last task may have gone on.
		err = errors.Join(t.sweep(), t.closeTask(), t.prune())
	}
	t.task = newTask(t.opts.Store, title)
	t.changes = nil
	t.reported = 0
	t.spans = nil
	if t.working > 0 {
		err = errors.Join(err, t.openSpan())
	}
	return t.task.ID, err
}

func (t *Tracker) closeTask() error {
	if t.task == nil || t.task.file == nil {
		return nil
	}
	defer t.task.file.Close()
	return cmp.Or(t.blobs.sync(), t.task.file.Sync())
}

// begin notes that one more agent is at work, and counts it even if it fails.
func (t *Tracker) begin() error {
	t.working++
	if t.working > 1 {
		return nil
	}
	return t.openSpan()
}

func (t *Tracker) openSpan() error {
	t.spans = append(t.spans, [2]int64{time.Now().UnixNano(), 0})
	if t.task != nil && t.task.Started.IsZero() {
		t.task.Started, t.task.Head = time.Now(), t.opts.Head()
	}
	if err := t.live.begin(t.task); err != nil {
		return t.failure(err)
	}
	return nil
}

func (t *Tracker) end() {
	t.working--
	if t.working == 0 {
		t.spans[len(t.spans)-1][1] = time.Now().UnixNano()
		t.live.end()
	}
}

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
	t := a.tracker
	if err := t.Wait(ctx, nil); err != nil {
		return err
	}
	if err := t.turns.beginCall(ctx, a); err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	err := t.look()
	if err == nil && !a.working {
		err = t.begin()
		if err != nil {
			t.end()
		}
		a.working = err == nil
	}
	if err != nil {
		t.turns.endCall(a)
	}
	return err
}

// A Report is a change that an agent has not been told of yet.
type Report struct {
	Change
	// Reverted says that the path is now as the task found it.
	Reverted bool
}

// Changes looks, and reports the changes since the last report. With thorough
// it also scans, as is worth doing once when a task is about to end.
func (a *Agent) Changes(thorough bool) (reports []Report, err error) {
	t := a.tracker
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case len(t.spans) == 0 || t.closing.Load():
		return nil, nil
	case thorough:
		err = t.sweep()
	default:
		err = t.look()
	}
	fresh := t.changes[t.reported:]
	t.reported = len(t.changes)
	if t.task != nil {
		for _, c := range fresh {
			if _, seen := t.task.found[c.Path]; !seen {
				t.task.found[c.Path] = c.Before
			}
		}
	}
	for _, c := range net(fresh) {
		reports = append(reports, Report{Change: c, Reverted: t.task != nil && t.task.found[c.Path] == c.After})
	}
	return reports, err
}

// Untouched reports whether a path is, as far as agents are concerned, as the task found it.
func (a *Agent) Untouched(path Path) bool {
	t := a.tracker
	t.mu.Lock()
	defer t.mu.Unlock()
	parent, _ := path.split()
	if n := t.tree.find(parent); n == nil || n.LeftOut || t.task == nil {
		return false // there is no telling
	}
	found, changed := t.task.found[path]
	return !changed || found == t.tree.find(path).state()
}

// EndCall lets another agent have the tree to itself. Changes are still this one's.
func (a *Agent) EndCall() { a.tracker.turns.endCall(a) }

// Rest is called when nothing of the agent's runs any more. What changed since
// the last look is taken for the user's, so call Changes first.
func (a *Agent) Rest() {
	t := a.tracker
	t.mu.Lock()
	defer t.mu.Unlock()
	if a.working && !t.closing.Load() {
		a.working = false
		t.end()
	}
}

// Atomically runs block while no other agent makes a call and, if it fails, puts
// back every file that changed meanwhile and that may permits. A block that is
// inside another says so with nested.
func (a *Agent) Atomically(ctx context.Context, nested bool, may func(Path) bool, block func() error) (undone *Outcome, err error) {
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
	err = t.begin()
	during, mark := t.task, len(t.changes)
	t.mu.Unlock()

	if err == nil {
		err = block()
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closing.Load() {
		return nil, err
	}
	defer t.end()
	if t.task != during { // a worker's block has outlasted its task
		mark = 0
	}
	if err == nil {
		return nil, t.look()
	}
	// The old contents are safe even if the new ones cannot be saved.
	t.sweep()
	var changes []Change
	for _, c := range t.changes[mark:] {
		if may(c.Path) {
			changes = append(changes, c)
		}
	}
	undone = t.plan(changes)
	t.apply(undone)
	t.look()
	return undone, err
}

// turns lets any number of agents make calls, or one have the tree to itself.
type turns struct {
	mu      sync.Mutex
	changed chan struct{}
	calls   map[*Agent]bool
	queued  map[*Agent]int // waiting for the lock, and so changing nothing
	owner   *Agent
}

// await runs take once may holds, both under the lock.
func (s *turns) await(ctx context.Context, may func() bool, take func()) error {
	for {
		s.mu.Lock()
		if s.calls == nil {
			s.calls = map[*Agent]bool{}
			s.queued = map[*Agent]int{}
		}
		if may() {
			take()
			if s.changed != nil {
				close(s.changed)
				s.changed = nil
			}
			s.mu.Unlock()
			return nil
		}
		if s.changed == nil {
			s.changed = make(chan struct{})
		}
		changed := s.changed
		s.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (s *turns) now(change func()) {
	s.await(context.Background(), func() bool { return true }, change)
}

func (s *turns) beginCall(ctx context.Context, a *Agent) error {
	return s.await(ctx, func() bool { return s.owner == nil || s.owner == a }, func() { s.calls[a] = true })
}

func (s *turns) endCall(a *Agent) { s.now(func() { delete(s.calls, a) }) }

func (s *turns) lock(ctx context.Context, a *Agent) error {
	s.now(func() { s.queued[a]++ })
	defer s.now(func() { s.queued[a]-- })
	return s.await(ctx, func() bool {
		for other := range s.calls {
			if s.queued[other] == 0 {
				return false
			}
		}
		return s.owner == nil
	}, func() { s.owner = a })
}

func (s *turns) unlock() { s.now(func() { s.owner = nil }) }
