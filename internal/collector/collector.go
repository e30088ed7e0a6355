// Package collector tunes Go's garbage collector for a program that is computing in a loop.
//
// The collector's settings belong to the whole process, so only the exarch command and its benchmarks
// use this package. No library does.
package collector

import (
	"context"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
	"time"
)

const (
	headroom   = 96 << 20 // bytes of garbage to allow between collections
	maxPercent = 1200
	interval   = 20 * time.Millisecond // between adjustments
)

// A Pacer spaces out collections. A process should have only one. The zero Pacer is ready.
type Pacer struct{ easing atomic.Bool }

// Ease spaces out collections until ctx ends, unless that is being done already. It suits ral.Options.OnBusy.
//
// The collector paces itself by the size of the heap, and with a small one it takes most of a loop's time.
// Outside loops the heap is left small.
func (p *Pacer) Ease(ctx context.Context) {
	if !p.easing.CompareAndSwap(false, true) {
		return
	}
	usual := debug.SetGCPercent(maxPercent)
	go func() {
		defer p.easing.Store(false)
		defer debug.SetGCPercent(usual)
		if usual > 0 { // otherwise the user has turned the collector off
			keepHeadroom(ctx, usual)
		}
	}()
}

// keepHeadroom lowers the percent as the heap grows, but never below the usual one.
func keepHeadroom(ctx context.Context, usual int) {
	liveHeap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for ctx.Err() == nil {
		metrics.Read(liveHeap)
		percent := int(100 * headroom / (liveHeap[0].Value.Uint64() + 1))
		debug.SetGCPercent(max(usual, min(percent, maxPercent)))
		select {
		case <-time.After(interval):
		case <-ctx.Done():
		}
	}
}
