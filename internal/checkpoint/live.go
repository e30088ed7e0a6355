package checkpoint

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/exarch-go/exarch/internal/state"
)

// heartbeat is how often a process shows, while an agent is at work, that it is still alive.
const heartbeat = 200 * time.Millisecond

// liveFiles are one process's files in a store's live/, as their path without an extension. They let the changes
// of a call be undone though the process was killed before it could look at them.
type liveFiles string

// lock is leased while the process lives.
func (f liveFiles) lock() string { return string(f) + ".lock" }

// baseline is the tree that the process started with.
func (f liveFiles) baseline() string { return string(f) + ".base" }

// log has what the process has seen since, and whether an agent is at work. Its time is the last heartbeat.
func (f liveFiles) log() string { return string(f) + ".log" }

func liveFilesOf(lock string) liveFiles { return liveFiles(strings.TrimSuffix(lock, ".lock")) }

// liveLocks lists the lock files of the processes that have joined a store and not left, alive or not.
func liveLocks(store string) []string { return state.Glob(filepath.Join(store, "live"), "*.lock") }

// remove is for the holder of the files' lease.
func (f liveFiles) remove(lease *state.Lease) {
	os.Remove(f.log())
	os.Remove(f.baseline())
	lease.Remove()
}

// A liveEntry is a line of a process's log.
type liveEntry struct {
	Task    *Task    `json:"task,omitempty"` // only when it is not the one before
	Working *bool    `json:"working,omitempty"`
	Saw     []Change `json:"saw,omitempty"`
}

// readLog returns the changes that the process has seen, and the task that an agent is at work on, if any.
func (f liveFiles) readLog() (seen []Change, workingOn *Task) {
	entries, _ := readLines[liveEntry](f.log())
	var task *Task
	for _, entry := range entries {
		seen = append(seen, entry.Saw...)
		if entry.Task != nil {
			task = entry.Task
		}
		if entry.Working == nil {
			continue
		}
		workingOn = nil
		if *entry.Working {
			workingOn = task
		}
	}
	return seen, workingOn
}

// A liveLog writes this process's liveFiles.
type liveLog struct {
	files    liveFiles
	lease    *state.Lease
	log      *os.File
	lastTask *Task
	timer    atomic.Pointer[time.Timer] // of the heartbeat; nil while no agent is at work
}

// newLiveLog needs the store's lock, so that no other process takes the new files for abandoned.
func newLiveLog(dir string) (*liveLog, error) {
	files := liveFiles(filepath.Join(dir, rand.Text()))
	lease, err := state.Acquire(files.lock())
	if err != nil {
		return nil, err
	}
	log, err := os.OpenFile(files.log(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		files.remove(lease)
		return nil, err
	}
	return &liveLog{files: files, lease: lease, log: log}, nil
}

func (l *liveLog) writeBaseline(index []byte) error {
	return os.WriteFile(l.files.baseline(), index, 0o600)
}

// otherLocks is liveLocks without this process's.
func (l *liveLog) otherLocks(store string) []string {
	return slices.DeleteFunc(liveLocks(store), func(lock string) bool { return lock == l.files.lock() })
}

func (l *liveLog) beginWork(task *Task) error {
	entry := liveEntry{Working: new(true)}
	if task != l.lastTask {
		entry.Task = task
	}
	if err := appendLine(l.log, entry); err != nil {
		return err
	}
	l.lastTask = task
	l.setTimer(time.AfterFunc(heartbeat, l.beat))
	return nil
}

func (l *liveLog) endWork() {
	l.setTimer(nil)
	appendLine(l.log, liveEntry{Working: new(false)})
}

func (l *liveLog) setTimer(timer *time.Timer) {
	if old := l.timer.Swap(timer); old != nil {
		old.Stop()
	}
}

func (l *liveLog) beat() {
	if timer := l.timer.Load(); timer != nil {
		os.Chtimes(l.files.log(), time.Time{}, time.Now())
		timer.Reset(heartbeat)
	}
}

// logChanges keeps only what each path has become, which is all that recovery needs.
func (l *liveLog) logChanges(changes []Change) error {
	if len(changes) == 0 {
		return nil
	}
	seen := make([]Change, len(changes))
	for i, change := range changes {
		seen[i] = Change{Path: change.Path, After: change.After}
	}
	return appendLine(l.log, liveEntry{Saw: seen})
}

func (l *liveLog) remove() {
	l.setTimer(nil)
	l.log.Close()
	l.files.remove(l.lease)
}
