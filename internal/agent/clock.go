package agent

import (
	"context"
	"sync"
	"time"
)

// A clock times an agent's calls, leaving out the time that they spend waiting
// for the user or for other agents.
type clock struct {
	mu    sync.Mutex
	holds int
	timer *time.Timer // of the running call
	left  time.Duration
	since time.Time
}

// hold stops the clock until release is called. Holds may overlap.
func (c *clock) hold() (release func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.holds++
	if c.holds == 1 && c.timer != nil {
		c.timer.Stop()
		c.left -= time.Since(c.since)
	}
	return sync.OnceFunc(func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.holds--
		if c.holds == 0 && c.timer != nil {
			c.since = time.Now()
			c.timer.Reset(c.left)
		}
	})
}

// limit is context.WithTimeout by this clock, for one call at a time.
func (c *clock) limit(ctx context.Context, timeout time.Duration) (context.Context, context.CancelCauseFunc) {
	ctx, cancel := context.WithCancelCause(context.WithValue(ctx, callKey{}, true))
	c.mu.Lock()
	defer c.mu.Unlock()
	timer := time.AfterFunc(timeout, func() { cancel(context.DeadlineExceeded) })
	if c.holds > 0 {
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

type callKey struct{}

// inCall tells the program that the model is waiting for from its workers.
func inCall(ctx context.Context) bool { return ctx.Value(callKey{}) != nil }

// offTheClock stops the agent's clock, if it is the call that ctx belongs to that waits.
func (a *Agent) offTheClock(ctx context.Context) (release func()) {
	if inCall(ctx) {
		return a.clock.hold()
	}
	return func() {}
}
