package verdict

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/exarch-go/exarch/internal/verdict/past"
)

// This file decides when to open the sides' copies ahead of a verification. Nobody knows which reply will be the
// model's last, so most of them are thrown away.

const (
	// standbyPause keeps the work out of the way of the next request, and of a reply that comes at once.
	standbyPause = 100 * time.Millisecond
	// The work may take standbyAllowance, and beyond that one part in standbyShare of the task's time.
	standbyAllowance = 2 * time.Second
	standbyShare     = 20
)

// A standby keeps spare copies for one task's next verification. It may be nil.
type standby struct {
	judge *Judge
	past  past.Past

	spares    atomic.Pointer[spares]
	isCopying atomic.Bool
	// affordable is when the work so far will have been paid for. It belongs to the job.
	affordable time.Time

	mu  sync.Mutex
	job *job
}

// newStandby returns nil if copies need setting up, since that may read what is outside the project and goes unchecked.
func (j *Judge) newStandby(earlier past.Past) *standby {
	if len(j.opts.Commands) == 0 || j.opts.Stager.HasSetup() {
		return nil
	}
	return &standby{judge: j, past: earlier, affordable: time.Now().Add(-standbyShare * standbyAllowance)}
}

// start brings the spares up to date, in the background.
func (s *standby) start() {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	previous := s.job
	previous.interrupt()
	s.job = startJob(func(ctx context.Context) {
		previous.wait(context.Background())
		select {
		case <-ctx.Done():
		case <-time.After(max(standbyPause, time.Until(s.affordable))):
			began := time.Now()
			s.renew(ctx)
			s.affordable = s.affordable.Add(standbyShare * time.Since(began))
		}
	})
}

func (s *standby) renew(ctx context.Context) {
	j := s.judge
	if !j.opts.Stager.CanSeal(j.runner.World()) || s.spares.Load().isCurrent(ctx) {
		return
	}
	s.spares.Swap(nil).close()
	next, sides := j.planSpares(ctx, s.past)
	s.isCopying.Store(true)
	defer s.isCopying.Store(false)
	next.open(ctx, sides)
	if ctx.Err() != nil {
		next.close()
		return
	}
	s.spares.Store(next)
}

func (s *standby) lastJob() *job {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.job
}

// interrupt gives up on spares that are not ready yet. It does not wait.
func (s *standby) interrupt() { s.lastJob().interrupt() }

// take hands the spares over, if there are any. It waits only for those that are already being copied.
func (s *standby) take(ctx context.Context) *spares {
	if s == nil {
		return nil
	}
	if s.isCopying.Load() {
		s.lastJob().wait(ctx)
	}
	s.interrupt()
	return s.spares.Swap(nil)
}

func (s *standby) stop() {
	if s != nil {
		s.lastJob().finishWithin(0)
		s.spares.Swap(nil).close()
	}
}
