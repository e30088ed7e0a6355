package eval

// This file stops a program that keeps more and more values, without stopping any other in the process.
//
// Each unit and each worker has a memoryWatch, which reads the size of the process's heap now and then. That
// costs the program nothing, but cannot say whose the memory is. So once the heap has grown by the limit, the
// watch takes a census of its own program in two ways, and stops it only if either finds more than the limit:
//
//   - All that the program's threads can reach. Only a thread may read its own stack, so the watch raises each
//     thread's attention flag, and the thread counts itself at its next call.
//   - The large values that the program has made and the collector has not freed. This finds those that only
//     a Go variable holds, and those that are kept alive by a small part of them.
//
// Memory that is not in values is reserved instead: see meter.go.
//
// A census can miss some values. So as a last resort, a program is stopped if the heap grows by far more
// while it runs, whoever holds that.

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"runtime/metrics"
	"sync"
	"sync/atomic"
	"time"

	"github.com/exarch-go/exarch/ral/value"
)

const (
	watchInterval = 100 * time.Millisecond
	// lastResort is the growth of the whole heap at which a program is stopped, unless its own limit is near that.
	lastResort = 8 << 30
)

// A memoryWatch keeps one unit or one worker, with all its threads, to the Host's MaxMemory.
type memoryWatch struct {
	limit int
	// heapLimit is how far the whole heap may grow while the program runs.
	heapLimit int64
	stop      context.CancelCauseFunc
	large     largeValues
	reserved  atomic.Int64
	// redirected is here because it too belongs to the whole unit or worker.
	redirected redirectedFiles

	// grace ends with the program, or when it keeps growing in a guard after it has been stopped.
	grace    context.Context
	endGrace context.CancelCauseFunc

	mu      sync.Mutex
	threads map[*Thread]bool // true for those that the current census has counted
	census  *value.Sizer     // nil while the heap is within the limit
}

// watchMemory returns a context that ends if the program holds more than the host allows. Call unwatch when
// the program ends. One that ends within watchInterval never pays for the watch.
func watchMemory(ctx context.Context, host *Host) (_ context.Context, _ *memoryWatch, unwatch func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	limit := host.MaxMemory
	heapLimit := cmp.Or(host.MaxHeapGrowth, max(lastResort, 4*int64(limit)))
	w := &memoryWatch{limit: limit, heapLimit: heapLimit, stop: cancel, threads: map[*Thread]bool{}}
	w.grace, w.endGrace = context.WithCancelCause(context.Background())
	timer := time.AfterFunc(watchInterval, func() {
		w.run(ctx)
		w.watchGuards()
	})
	return ctx, w, func() {
		w.redirected.finish()
		timer.Stop()
		cancel(nil)
		w.endGrace(nil)
	}
}

func (w *memoryWatch) run(ctx context.Context) {
	smallest := liveHeap()
	atLastCensus := 0
	for sleep(ctx, watchInterval) {
		w.collectIfDue(smallest)
		size := liveHeap()
		smallest = min(smallest, size)
		atLastCensus = min(atLastCensus, size)
		growth := size - smallest
		w.large.following.Store(growth > w.limit/16)

		switch {
		case int64(growth) > w.heapLimit:
			w.stop(aborted("stopped: memory grew by more than " + sizeText(w.heapLimit) + " while the program ran"))
		case growth <= w.limit:
			w.startCensus(nil)
		case size-atLastCensus > w.limit/16: // a census can take seconds, so it is not repeated until there is more
			atLastCensus = size
			w.startCensus(&value.Sizer{Parts: partsOf})
			if w.large.exceed(ctx, w.countedLimit()) {
				w.stopProgram()
			}
		}
	}
}

// collectIfDue brings liveHeap up to date once the limit may have been passed. Left alone, the collector would not
// look again until the heap had doubled.
func (w *memoryWatch) collectIfDue(smallest int) {
	allocated := readMetric("/memory/classes/heap/objects:bytes")
	if allocated-smallest > w.limit && allocated-liveHeap() > w.limit/4 {
		runtime.GC()
	}
}

// watchGuards takes over once the program has been stopped, while its guards may still run.
func (w *memoryWatch) watchGuards() {
	atStop := liveHeap()
	for sleep(w.grace, watchInterval) {
		if liveHeap()-atStop > w.limit/2 {
			w.endGrace(w.overLimit())
		}
	}
}

// countedLimit is the limit as a census sees it. A census misses the room that the allocator and growing
// collections keep spare, so values that it counts at three quarters of the limit take about all of it.
func (w *memoryWatch) countedLimit() int { return w.limit / 4 * 3 }

func (w *memoryWatch) stopProgram() { w.stop(w.overLimit()) }

func (w *memoryWatch) overLimit() *Failure {
	return aborted("stopped: the program holds more than " + sizeText(int64(w.limit)) + " of values, calls and jobs")
}

func sizeText(bytes int64) string {
	if bytes%(1<<30) == 0 {
		return fmt.Sprintf("%d GiB", bytes>>30)
	}
	return fmt.Sprintf("%d MiB", bytes>>20)
}

func aborted(message string) *Failure {
	failure := stopped(Aborted)
	failure.Message = message
	return failure
}

// startCensus asks each thread to add its values to census. With nil it only ends the last census.
func (w *memoryWatch) startCensus(census *value.Sizer) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.census = census
	if census == nil {
		return
	}
	for t := range w.threads {
		w.threads[t] = false
		t.attention.Store(true)
	}
}

// add puts a new thread under the watch. It holds nothing yet, but may have to answer for the thread that waits for it.
func (w *memoryWatch) add(t *Thread) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.threads[t] = false
	if w.census != nil {
		t.attention.Store(true)
	}
}

func (w *memoryWatch) remove(t *Thread) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.threads, t)
}

// answer adds to the census the values of t, and of the threads that wait for t and so cannot answer.
func (w *memoryWatch) answer(t *Thread) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.census == nil {
		return
	}
	for t != nil && !w.threads[t] {
		w.threads[t] = true
		t.countValues(w.census)
		t = t.waiter
	}
	if w.census.Total() > w.countedLimit() {
		w.stopProgram()
	}
}

// countValues adds all that the thread keeps in use.
func (t *Thread) countValues(census *value.Sizer) {
	census.Add(t.stack...)
	for _, held := range t.held {
		held.count(census)
	}
	for _, output := range t.captures {
		census.Add(value.Bytes(output.String()))
	}
	census.AddUnseen(t.unfinishedText)
	for trail := t.trail; trail != nil; trail = trail.outer {
		census.Add(trail.list()...)
	}
	for _, worker := range t.ownedWorkers() {
		census.Add(worker)
	}
}

// partsOf returns the values inside a block or a handle.
func partsOf(v value.Opaque) []value.Value {
	switch v := v.(type) {
	case *Closure:
		return v.captured
	case *Partial:
		return append([]value.Value{v.fn}, v.args...)
	case *Worker:
		parts := []value.Value{value.Bytes(v.Stdout.String()), value.Bytes(v.Stderr.String())}
		if v.IsDone() {
			parts = append(parts, v.value)
		}
		return parts
	}
	return nil
}

// heldValues are results that a builtin collects outside the stack.
type heldValues struct {
	values []value.Value
	guard  sync.Locker // nil unless other goroutines fill them in
}

func (h heldValues) count(census *value.Sizer) {
	if h.guard != nil {
		h.guard.Lock()
		defer h.guard.Unlock()
	}
	census.Add(h.values...)
}

// Hold counts results toward the program's memory while a builtin fills them in, until it calls Unhold.
// If other goroutines fill them in, they must do so under guard. Otherwise guard is nil.
func (t *Thread) Hold(results []value.Value, guard sync.Locker) {
	t.held = append(t.held, heldValues{values: results, guard: guard})
}

// Unhold undoes the latest Hold.
func (t *Thread) Unhold() {
	last := len(t.held) - 1
	t.held[last] = heldValues{}
	t.held = t.held[:last]
}

// Follow counts v toward the program's memory for as long as anything keeps it, or any part of it, alive.
// It does nothing unless v is large and the heap has grown.
func (t *Thread) Follow(v value.Value) {
	if t.watch.large.following.Load() {
		t.watch.large.add(v, nil)
	}
}

// sleep waits, and reports whether ctx is still running.
func sleep(ctx context.Context, duration time.Duration) bool {
	select {
	case <-time.After(duration):
		return true
	case <-ctx.Done():
		return false
	}
}

// liveHeap returns the bytes that the whole process had in use at the last collection.
func liveHeap() int { return readMetric("/gc/heap/live:bytes") }

func readMetric(name string) int {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return int(sample[0].Value.Uint64())
}
