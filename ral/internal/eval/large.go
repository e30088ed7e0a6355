package eval

import (
	"context"
	"maps"
	"runtime"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/exarch-go/exarch/ral/value"
)

// largeValue is the size in bytes from which a value is followed until it is freed.
const largeValue = 8 << 10

// largeValues follows a program's large texts and lists without keeping them alive. See memory.go.
type largeValues struct {
	// following is set while the heap has grown enough for this to be worth its cost.
	following atomic.Bool

	mu    sync.Mutex
	alive map[uintptr]allocation // by address
	added int
}

// An allocation is the memory of one large value.
type allocation struct {
	size   int
	serial int // tells it from a later one at the same address
}

// add follows v, unless it is small, or is only a part of one of the values that it was made from.
func (l *largeValues) add(v value.Value, madeFrom []value.Value) {
	start, size := value.Storage(v)
	if size < largeValue {
		return
	}
	address := uintptr(unsafe.Pointer(start))
	for _, source := range madeFrom {
		sourceStart, sourceSize := value.Storage(source)
		sourceAddress := uintptr(unsafe.Pointer(sourceStart))
		if sourceAddress <= address && address < sourceAddress+uintptr(sourceSize) {
			return
		}
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	if _, followed := l.alive[address]; followed {
		return
	}
	if l.alive == nil {
		l.alive = map[uintptr]allocation{}
	}
	l.added++
	l.alive[address] = allocation{size: size, serial: l.added}
	runtime.AddCleanup(start, l.forget, address)
}

func (l *largeValues) forget(address uintptr) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.alive, address)
}

func (l *largeValues) snapshot() map[uintptr]allocation {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.alive)
}

// exceed reports whether the values that are still in use take more than limit bytes.
func (l *largeValues) exceed(ctx context.Context, limit int) bool {
	before := l.snapshot()
	if totalSize(before) <= limit {
		return false
	}

	// They may be garbage. Only those count that outlast a collection and the cleanups that follow it.
	runtime.GC()
	sleep(ctx, watchInterval)
	survivors := l.snapshot()
	maps.DeleteFunc(survivors, func(address uintptr, a allocation) bool { return before[address] != a })
	return totalSize(survivors) > limit
}

// totalSize adds up allocations, which may overlap.
func totalSize(allocations map[uintptr]allocation) int {
	var sizer value.Sizer
	for address, a := range allocations {
		sizer.AddMemory(address, a.size)
	}
	return sizer.Total()
}
