package watchdog

import (
	"fmt"
	"sync/atomic"
	"time"

	"github.com/exarch-go/exarch/internal/proctree"
)

// recently is the least time over which a job's writing is measured.
const recently = time.Second

// A Job is a command with all that it starts, or else work of this process's that writes files.
type Job struct {
	Argv  []string
	Agent string
	Mark  proctree.Mark
	Disks []Disk // those that it may write to
	// Written is set for work of this process's, and returns how many bytes that has written.
	Written func() int64
	// Cancel ends what the watchdog cannot reach: such work, or a command in a virtual machine.
	Cancel func(reason string)
	// Tell hears that what a command left running was stopped.
	Tell func(news string)

	root    atomic.Int64
	started time.Time
	gauges  []*gauge

	id      int
	ended   bool   // its first process has
	stopped string // why, if it was
	missed  int    // how many censuses in a row have found no process of it, since it ended
	// older is at least recently old, or else from the job's start. newer will take its place.
	older, newer counters
}

// Started tells the job its first process, on systems where that is how the rest are found.
func (j *Job) Started(pid int) { j.root.Store(int64(pid)) }

func (j *Job) tree() proctree.Tree { return proctree.Tree{Mark: j.Mark, Root: int(j.root.Load())} }

// counters are the sums of a job's processes' counters at one time.
type counters struct {
	at                time.Time
	written, activity int64
	peak              int64 // the most memory that it has had since
}

// A use is what a census found of one job.
type use struct {
	job       *Job
	processes []proctree.Process
	memory    int64
	shrunk    int64 // how far its memory is below the most that it recently had
	written   int64 // recently
	active    bool  // it has recently done something, or cannot be seen
}

// measure sums up a job's processes. The caller holds the watchdog's lock.
func (j *Job) measure(processes []proctree.Process) use {
	u := use{job: j, processes: processes}
	now := counters{at: time.Now()}
	for _, process := range processes {
		u.memory += process.Memory
		now.written += process.Written
		now.activity += process.Activity
	}
	if j.Written != nil {
		now.written = j.Written()
	}
	if now.at.Sub(j.newer.at) >= recently {
		j.older = j.newer
		j.newer = now
	}

	j.newer.peak = max(j.newer.peak, u.memory)
	u.shrunk = max(j.older.peak, j.newer.peak) - u.memory
	u.written = max(now.written-j.older.written, 0)
	unseen := len(processes) == 0 && j.Written == nil && !j.ended
	u.active = unseen || u.written > 0 || (len(processes) > 0 && now.activity != j.older.activity)
	if j.ended && len(processes) == 0 {
		j.missed++
	} else {
		j.missed = 0
	}
	return u
}

// isGone takes two censuses, since one can miss a process that forks and exits while it is taken.
func (j *Job) isGone() bool { return j.missed >= 2 }

// obituary says, for the model, that the job was stopped and why.
func (j *Job) obituary() string {
	if len(j.Argv) == 0 {
		return j.stopped
	}
	return fmt.Sprintf("%q was stopped with all that it had started, because %s", j.Argv[0], j.stopped)
}
