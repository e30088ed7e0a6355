package runner

import (
	"context"
	"sync/atomic"

	"github.com/exarch-go/exarch/internal/openfiles"
)

// filesPerCall is twice what a call with a long pipeline holds open, which leaves half for all else.
const filesPerCall = 32

// Slots bound how many calls run at once, so that where few files may be open, agents wait and do not fail.
// It is whole calls that wait, since the programs of one may need each other, and its time limit has not begun.
type Slots chan struct{}

// NewSlots returns as many as the system's limit on open files allows.
func NewSlots() Slots { return make(Slots, max(openfiles.Limit()/filesPerCall, 1)) }

// A slot is one runner's share of some Slots. With none, it never waits.
type slot struct {
	slots Slots
	held  atomic.Bool
}

func (s *slot) take(ctx context.Context) error {
	if s.slots == nil {
		return nil
	}
	select {
	case s.slots <- struct{}{}:
		s.held.Store(true)
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// release does nothing if the slot is not held.
func (s *slot) release() {
	if s.held.Swap(false) {
		<-s.slots
	}
}
