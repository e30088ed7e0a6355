// Package watchdog keeps a session's commands from using up the machine's memory or filling a disk,
// and knows which of them have left programs running.
//
// It looks now and then, from a timer. The time to the next look is the least in which a runaway could use what
// room is left, so with plenty of room it looks once a second, and a short command is never looked at.
// What it cannot catch, a single call that takes a whole disk, a reserve makes survivable.
package watchdog

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/exarch-go/exarch/internal/proctree"
)

const longestSleep = time.Second

// Options set up a Watchdog.
type Options struct {
	// Memory is how many bytes all commands may hold together. Zero is [DefaultMemory].
	Memory int64
	// State, if it is set, is a directory that the session must go on being able to write to.
	State string
	// FreeRoom is called before a command is stopped for want of disk, and reports whether it freed any.
	// It may be nil.
	FreeRoom func() bool
}

// A Watchdog watches the jobs of one session. It is safe for concurrent use.
type Watchdog struct {
	memory    *memoryLimit
	reserve   *reserve
	stateDisk func() []Disk // has one, or none

	freeRoom func() bool
	freeing  sync.Mutex // held while freeRoom runs

	looking    sync.Mutex // held during a look, and guards the next field
	nextCensus time.Time

	mu     sync.Mutex // guards the rest, and what changes in a Job
	jobs   []*Job     // oldest first
	lastID int
	timer  *time.Timer // nil while no look is due
	due    time.Time
	closed bool
}

// New returns a watchdog, which does nothing until its first job.
func New(options Options) *Watchdog {
	d := &Watchdog{memory: newMemoryLimit(options.Memory), freeRoom: options.FreeRoom}
	d.reserve = &reserve{dir: options.State}
	d.stateDisk = sync.OnceValue(func() []Disk {
		if options.State == "" {
			return nil
		}
		d.reserve.fill()
		return addDisk(nil, options.State)
	})
	return d
}

// Begin starts to watch a job. [Watchdog.End] must follow.
func (d *Watchdog) Begin(job *Job) {
	// What a job changes is saved in the state directory, so it can fill that disk too.
	job.gauges = newGauges(slices.Concat(job.Disks, d.stateDisk()))
	job.started = time.Now()
	sleep := d.memory.safeTime(d.memory.lastTotal.Load())
	for _, gauge := range job.gauges {
		sleep = min(sleep, gauge.safeTime())
	}

	d.mu.Lock()
	defer d.mu.Unlock()
	d.lastID++
	job.id = d.lastID
	d.jobs = append(d.jobs, job)
	d.lookWithin(sleep)
}

// End says that a job's first process has ended, and returns what to tell whoever ran it.
// If it may have left others running, those are watched until they end.
func (d *Watchdog) End(job *Job, mayLinger bool) (notes []string) {
	shortage := d.settleDisks(job)

	d.mu.Lock()
	defer d.mu.Unlock()
	job.ended = true
	// With more jobs, the next census says whose process it was.
	killed := len(d.jobs) == 1 && d.memory.cgroup.Load().takeKills()
	if !mayLinger {
		d.jobs = slices.DeleteFunc(d.jobs, func(other *Job) bool { return other == job })
	}
	if killed && job.stopped == "" {
		notes = append(notes, "the system ended a program, because "+d.memory.reason())
	}
	if job.stopped != "" {
		notes = append(notes, job.obituary())
	} else if shortage != "" {
		notes = append(notes, shortage)
	}
	return notes
}

// lookWithin has the next look come no later than after sleep. The caller holds the lock.
func (d *Watchdog) lookWithin(sleep time.Duration) {
	due := time.Now().Add(sleep)
	if d.closed || (d.timer != nil && !due.Before(d.due)) {
		return
	}
	if d.timer != nil {
		d.timer.Stop()
	}
	d.due = due
	d.timer = time.AfterFunc(sleep, d.look)
}

// look stops whatever has gone too far, and sets the time of the next look.
func (d *Watchdog) look() {
	d.looking.Lock()
	defer d.looking.Unlock()
	d.mu.Lock()
	d.timer = nil
	d.mu.Unlock()

	sleep := d.checkDisks()
	if !time.Now().Before(d.nextCensus) {
		d.nextCensus = time.Now().Add(d.checkMemory())
	}

	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.jobs) > 0 {
		d.lookWithin(min(sleep, time.Until(d.nextCensus)))
	}
}

func (d *Watchdog) watched() []*Job {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clone(d.jobs)
}

// census finds what each job is using, and forgets those that have ended and left nothing.
func (d *Watchdog) census() (uses []use) {
	jobs := d.watched()
	var trees []proctree.Tree
	for _, job := range jobs {
		trees = append(trees, job.tree())
	}
	processes := proctree.Census(trees)

	d.mu.Lock()
	defer d.mu.Unlock()
	for _, job := range jobs {
		uses = append(uses, job.measure(processes[job.Mark]))
	}
	d.jobs = slices.DeleteFunc(d.jobs, (*Job).isGone)
	return uses
}

// stop kills a job without the usual moment to clean up, in which it could use a gigabyte more.
func (d *Watchdog) stop(job *Job, reason string) {
	d.mu.Lock()
	// End tells of a job that is stopped before it ends.
	isNews := job.ended && job.stopped == ""
	job.stopped = cmp.Or(job.stopped, reason)
	obituary := job.obituary()
	d.mu.Unlock()

	// It may have ended by itself since the census.
	wasRunning := job.tree().Kill()
	job.Cancel(reason)
	if isNews && wasRunning && job.Tell != nil {
		go job.Tell(obituary) // it writes to the record, which may have to wait for room
	}
}

// Close stops watching. It ends no program.
func (d *Watchdog) Close() {
	d.mu.Lock()
	d.closed = true
	d.jobs = nil
	if d.timer != nil {
		d.timer.Stop()
	}
	d.mu.Unlock()

	d.looking.Lock()
	defer d.looking.Unlock()
	d.reserve.close()
	d.memory.cgroup.Load().remove()
}

// timeToUse is how soon an amount could be gone, at a rate in units a second.
func timeToUse(amount, rate int64) time.Duration {
	seconds := min(float64(amount)/float64(rate), longestSleep.Seconds())
	return time.Duration(seconds * float64(time.Second))
}

func mebibytes(bytes int64) string { return fmt.Sprintf("%d MiB", bytes>>20) }
