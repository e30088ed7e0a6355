package watchdog

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/exarch-go/exarch/internal/proctree"
)

const (
	// fillRate is about the most bytes a second that one processor can take into use.
	fillRate = 2 << 30
	// shortestMemorySleep keeps the censuses near the limit from taking a processor to themselves.
	shortestMemorySleep = 10 * time.Millisecond
)

// DefaultMemory is most of the machine's memory, or of the container's, in bytes.
func DefaultMemory() int64 { return machineMemory() / 5 * 4 }

// A memoryLimit bounds the memory that all jobs hold together.
type memoryLimit struct {
	bytes func() int64
	// available is nil if the user chose the limit. The default also gives way when the machine runs out first.
	available func() (bytes int64, known bool)
	lastTotal atomic.Int64

	makeCgroup sync.Once
	cgroup     atomic.Pointer[cgroup]
}

func newMemoryLimit(bytes int64) *memoryLimit {
	m := &memoryLimit{bytes: func() int64 { return bytes }}
	if bytes == 0 {
		m.bytes = sync.OnceValue(DefaultMemory)
		m.available = availableMemory
	}
	return m
}

// MemoryLimit is how many bytes all jobs may hold together.
func (d *Watchdog) MemoryLimit() int64 { return d.memory.bytes() }

// Confine has the kernel itself hold a process, and those that it starts from now on, to the memory limit.
// It does nothing where the session can have no cgroup.
func (d *Watchdog) Confine(pid int) {
	m := d.memory
	m.makeCgroup.Do(func() {
		// The kernel's limit is a little higher, since the watchdog can end a whole command, and say which.
		const leastMargin = 64 << 20
		m.cgroup.Store(newCgroup(m.bytes() + max(m.bytes()/16, leastMargin)))
	})
	m.cgroup.Load().add(pid)
}

// safeTime is how long jobs that hold so much can be left alone.
func (m *memoryLimit) safeTime(total int64) time.Duration { return memoryTime(m.bytes() - total) }

func memoryTime(room int64) time.Duration {
	return max(timeToUse(room, fillRate*int64(runtime.NumCPU())), shortestMemorySleep)
}

func (m *memoryLimit) reason() string {
	const format = "the programs that were running held more than the memory limit of %s. " +
		"Use less at once, such as with fewer parallel jobs; only the user can raise `limits: [memory: MiB]`"
	return fmt.Sprintf(format, mebibytes(m.bytes()))
}

// checkMemory stops the largest job if all of them hold too much. It returns the time until it should look again.
func (d *Watchdog) checkMemory() time.Duration {
	start := time.Now()
	limit := d.memory
	uses := d.census()
	if limit.cgroup.Load().takeKills() {
		d.stopKilled(uses)
		return shortestMemorySleep
	}
	total := totalMemory(uses)
	if total > limit.bytes() {
		total = countSharedOnce(uses)
	}
	// A count is too high if processes that share pages start or end while it is taken, so a second must agree.
	if total > limit.bytes() {
		uses = d.census()
		total = countSharedOnce(uses)
	}
	limit.lastTotal.Store(total)
	sleep := limit.safeTime(total)

	reason := ""
	if total > limit.bytes() {
		reason = limit.reason()
	} else if room, matters := limit.machineRoom(total); matters {
		sleep = min(sleep, memoryTime(room))
		if room < 0 {
			reason = "the machine had almost no memory left. Use less at once, such as with fewer parallel jobs"
		}
	}
	if reason != "" {
		largest := slices.MaxFunc(uses, func(a, b use) int { return cmp.Compare(a.memory, b.memory) })
		d.stop(largest.job, reason)
		return shortestMemorySleep
	}
	// A census of thousands of processes is slow, and must leave them most of the time.
	return max(sleep, min(3*time.Since(start), longestSleep))
}

// stopKilled ends the rest of the job from which the kernel has taken a process. That is the one that has shrunk most.
func (d *Watchdog) stopKilled(uses []use) {
	if len(uses) == 0 {
		return
	}
	killed := slices.MaxFunc(uses, func(a, b use) int { return cmp.Compare(a.shrunk, b.shrunk) })
	d.stop(killed.job, d.memory.reason())
}

// machineRoom is how much more memory the machine can spare. It matters only if ending jobs would be a real help.
func (m *memoryLimit) machineRoom(total int64) (room int64, matters bool) {
	if m.available == nil || total < m.bytes()/8 {
		return 0, false
	}
	available, known := m.available()
	return available - m.bytes()/32, known
}

func totalMemory(uses []use) (total int64) {
	for _, u := range uses {
		total += u.memory
	}
	return total
}

// countSharedOnce measures again, slowly, so that a program which forks is not charged many times for one page.
func countSharedOnce(uses []use) (total int64) {
	for i := range uses {
		uses[i].memory = 0
		for _, process := range uses[i].processes {
			uses[i].memory += proctree.OwnMemory(process)
		}
	}
	return totalMemory(uses)
}
