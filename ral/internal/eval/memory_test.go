package eval

import (
	"context"
	"runtime"
	"strings"
	"testing"
	"time"
)

func TestGrowthThatNoCensusFindsIsStoppedAtLast(t *testing.T) {
	ctx, stop := context.WithCancelCause(t.Context())
	defer stop(nil)
	runtime.GC()
	watch := &memoryWatch{limit: 1 << 20, heapLimit: 8 << 20, stop: stop}
	go watch.run(ctx)

	var unseen [][]byte
	for ctx.Err() == nil && len(unseen) < 200 {
		unseen = append(unseen, make([]byte, 1<<20))
		runtime.GC()
		time.Sleep(watchInterval / 4)
	}
	if cause := context.Cause(ctx); cause == nil || !strings.Contains(cause.Error(), "memory grew by more than") {
		t.Errorf("after %d MiB: %v", len(unseen), cause)
	}
}
