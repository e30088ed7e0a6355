package checkpoint

import (
	"context"
	"sync"
)

// turns lets any number of agents make calls, or one have the tree to itself. The zero value is ready to use.
type turns struct {
	mu      sync.Mutex
	changed chan struct{} // closed at the next change; nil while nobody waits
	inCall  map[*Agent]bool
	queued  map[*Agent]int // waiting for the lock, and so changing nothing
	owner   *Agent         // has the tree to itself
}

// beginCall waits until no other agent has the tree to itself.
func (t *turns) beginCall(ctx context.Context, agent *Agent) error {
	free := func() bool { return t.owner == nil || t.owner == agent }
	return t.changeWhen(ctx, free, func() { t.inCall[agent] = true })
}

func (t *turns) endCall(agent *Agent) { t.change(func() { delete(t.inCall, agent) }) }

// lock gives an agent the tree to itself, once every call that is under way has ended or is waiting here too.
func (t *turns) lock(ctx context.Context, agent *Agent) error {
	t.change(func() { t.queued[agent]++ })
	defer t.change(func() { t.queued[agent]-- })
	return t.changeWhen(ctx, t.isQuiet, func() { t.owner = agent })
}

func (t *turns) unlock() { t.change(func() { t.owner = nil }) }

func (t *turns) isQuiet() bool {
	for agent := range t.inCall {
		if t.queued[agent] == 0 {
			return false
		}
	}
	return t.owner == nil
}

// change is changeWhen with nothing to wait for.
func (t *turns) change(do func()) {
	t.changeWhen(context.Background(), func() bool { return true }, do)
}

// changeWhen runs do as soon as ready holds, both under the lock, and then wakes the others that wait.
func (t *turns) changeWhen(ctx context.Context, ready func() bool, do func()) error {
	for {
		retry := t.tryChange(ready, do)
		if retry == nil {
			return nil
		}
		select {
		case <-retry:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// tryChange returns nil if it made the change, and otherwise a channel that is closed when it is worth trying again.
func (t *turns) tryChange(ready func() bool, do func()) (retry <-chan struct{}) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.inCall == nil {
		t.inCall = map[*Agent]bool{}
		t.queued = map[*Agent]int{}
	}
	if !ready() {
		if t.changed == nil {
			t.changed = make(chan struct{})
		}
		return t.changed
	}
	do()
	if t.changed != nil {
		close(t.changed)
		t.changed = nil
	}
	return nil
}
