package verdict

import (
	"cmp"
	"context"
)

// A claim is a verification's hold on the spares. They are checked while the sides run in them.
type claim struct {
	spares *spares // set once taking has finished
	// checking cancels fresh if the spares are stale.
	taking, checking *job
	fresh            context.Context
}

func (s *standby) claim() *claim {
	c := new(claim)
	fresh, spoil := context.WithCancel(context.Background())
	c.fresh = fresh
	c.taking = startJob(func(ctx context.Context) {
		c.spares = s.take(ctx)
		if !c.spares.isCurrent(ctx) {
			c.spares.close()
			c.spares = nil
		}
	})
	c.checking = startJob(func(ctx context.Context) {
		if c.taking.wait(ctx) != nil || c.spares == nil || !c.spares.isUntouched(ctx) {
			spoil()
		}
	})
	return c
}

// run runs a side in its spare. It reports false if there is none, or if that turns out to be stale.
func (c *claim) run(ctx context.Context, s side) (runs sideRuns, ok bool) {
	if c.taking.wait(ctx) != nil {
		return sideRuns{}, false
	}
	stage := c.spares.stageFor(s)
	if stage == nil {
		return sideRuns{}, false
	}
	defer stage.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stop := context.AfterFunc(c.fresh, cancel)
	defer stop()

	confirm := func() error { return cmp.Or(c.checking.wait(ctx), c.fresh.Err()) }
	runs, err := c.spares.judge.runSideIn(ctx, stage, s, true, confirm)
	return runs, err == nil
}

// release is for when no side runs any more.
func (c *claim) release() {
	if c != nil {
		c.checking.finishWithin(0)
		c.taking.finishWithin(0)
		c.spares.close()
	}
}
