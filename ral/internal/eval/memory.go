package eval

import (
	"context"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
	"time"

	"github.com/exarch-go/exarch/ral/value"
)

// maxGrowth is how much more memory may be in use than when a unit or a worker started.
const maxGrowth = 2 << 30

// watchMemory ends the context if memory grows without bound, as it does in a
// loop that keeps all it makes. A short unit never pays for it.
func watchMemory(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	const interval = 100 * time.Millisecond
	timer := time.AfterFunc(interval, func() {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for start := liveHeap(); liveHeap() < start+maxGrowth; {
			select {
			case <-ticker.C:
			case <-ctx.Done():
				return
			}
		}
		cancel(&Failure{
			Kind:    Stopped,
			Cause:   Aborted,
			Status:  Aborted.status(),
			Message: "stopped: the program holds more than 2 GiB of values",
		})
	})
	return ctx, func() {
		timer.Stop()
		cancel(nil)
	}
}

func liveHeap() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// busyAfter is how many turns of a loop show that a thread is computing, not waiting for programs.
const busyAfter = 4096

// collectorEased is global because the collector is: only one thread at a time may pace it.
var collectorEased atomic.Bool

// easeCollector spaces out garbage collections until ctx ends. The collector
// paces itself by the size of the heap, and with a small one it takes most of
// a loop's time. Outside loops the heap is left small.
func easeCollector(ctx context.Context) {
	if !collectorEased.CompareAndSwap(false, true) {
		return
	}
	const headroom, most = 96 << 20, 1200
	usual := debug.SetGCPercent(most)
	go func() {
		defer collectorEased.Store(false)
		defer debug.SetGCPercent(usual)
		for usual > 0 && ctx.Err() == nil {
			debug.SetGCPercent(max(usual, min(most, int(100*headroom/(liveHeap()+1)))))
			select {
			case <-time.After(20 * time.Millisecond):
			case <-ctx.Done():
			}
		}
	}()
}

// newString keeps short texts side by side, to save an allocation for each.
func (t *Thread) newString(text []byte) value.Value {
	if len(text) > 64 {
		return value.String(text)
	}
	if t.shortTexts.Cap()-t.shortTexts.Len() < len(text) {
		t.shortTexts.Reset()
		t.shortTexts.Grow(512)
	}
	start := t.shortTexts.Len()
	t.shortTexts.Write(text)
	return t.texts.Box(value.String(t.shortTexts.String()[start:]))
}
