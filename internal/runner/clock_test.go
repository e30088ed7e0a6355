package runner

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestWaitingIsOffTheClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var clock Clock
		start := time.Now()
		ctx, cancel := clock.limit(t.Context(), 10*time.Second)
		defer cancel(nil)
		time.Sleep(4 * time.Second)
		outer := clock.Pause()
		inner := clock.Pause()
		time.Sleep(time.Hour)
		inner()
		time.Sleep(time.Hour)
		outer()
		<-ctx.Done()
		took := time.Since(start)
		if took != 2*time.Hour+10*time.Second || !errors.Is(context.Cause(ctx), context.DeadlineExceeded) {
			t.Errorf("ended after %v with %v", took, context.Cause(ctx))
		}
	})
}
