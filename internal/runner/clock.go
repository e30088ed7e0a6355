package runner

import (
	"context"
	"sync"
	"time"
)

// A Clock times an agent's calls, leaving out the time that they spend waiting
// for the user or for other agents. It is safe for concurrent use.
type Clock struct {
	mu     sync.Mutex
	pauses int
	timer  *time.Timer // of the running call
	left   time.Duration
	since  time.Time
}

// Pause stops the clock until resume is called. Pauses may overlap.
func (c *Clock) Pause() (resume func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pauses++
	if c.pauses == 1 && c.timer != nil {
		c.timer.Stop()
		c.left -= time.Since(c.since)
	}
	return sync.OnceFunc(c.resume)
}

func (c *Clock) resume() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pauses--
	if c.pauses == 0 && c.timer != nil {
		c.since = time.Now()
		c.timer.Reset(c.left)
	}
}

// PauseFor is Pause if ctx is that of the call being timed. For a background worker it does nothing.
func (c *Clock) PauseFor(ctx context.Context) (resume func()) {
	if InCall(ctx) {
		return c.Pause()
	}
	return func() {}
}

// limit is context.WithTimeout by this clock, for one call at a time.
func (c *Clock) limit(ctx context.Context, timeout time.Duration) (context.Context, context.CancelCauseFunc) {
	ctx, cancel := context.WithCancelCause(context.WithValue(ctx, callKey{}, true))
	c.mu.Lock()
	defer c.mu.Unlock()
	timer := time.AfterFunc(timeout, func() { cancel(context.DeadlineExceeded) })
	if c.pauses > 0 {
		timer.Stop()
	}
	c.timer = timer
	c.left = timeout
	c.since = time.Now()

	return ctx, func(cause error) {
		cancel(cause)
		c.mu.Lock()
		defer c.mu.Unlock()
		timer.Stop()
		if c.timer == timer {
			c.timer = nil
		}
	}
}

// callKey marks the context of a call. Its background workers do not have the mark.
type callKey struct{}

// InCall reports whether a context is that of a call, and not of a worker or of no program at all.
func InCall(ctx context.Context) bool { return ctx.Value(callKey{}) != nil }
