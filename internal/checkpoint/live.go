package checkpoint

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/exarch-go/exarch/internal/state"
)

// heartbeat is how often a process shows, while writes are under way, that it is still alive.
const heartbeat = 100 * time.Millisecond

// liveFiles are one process's files in a store's live/, as their path without an extension. They let the changes
// of a call be undone though the process was killed before it could look at them.
type liveFiles string

// lock is leased while the process lives.
func (f liveFiles) lock() string { return string(f) + ".lock" }

// baseline is the tree that the process's scans started with.
func (f liveFiles) baseline() string { return string(f) + ".base" }

// log says what the process is doing, and what its scans have seen. Its time is the last heartbeat.
func (f liveFiles) log() string { return string(f) + ".log" }

// doors lists the directories that the process has opened for itself.
func (f liveFiles) doors() string { return string(f) + ".doors" }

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
	Task     *Task    `json:"task,omitempty"` // only when it is not the one before
	InCall   *bool    `json:"in_call,omitempty"`
	Scanning *bool    `json:"working,omitempty"`
	Saw      []Change `json:"saw,omitempty"`
}

// A liveState is a process's log, summed up.
type liveState struct {
	tasks            []*Task // the last is the present one
	inCall, scanning bool
	seen             []Change
}

func (f liveFiles) readLog() (s liveState) {
	entries, _ := readLines[liveEntry](f.log())
	for _, entry := range entries {
		s.seen = append(s.seen, entry.Saw...)
		if entry.Task != nil {
			s.tasks = append(s.tasks, entry.Task)
		}
		if entry.InCall != nil {
			s.inCall = *entry.InCall
		}
		if entry.Scanning != nil {
			s.scanning = *entry.Scanning
		}
	}
	return s
}

// isAtWorkOn reports whether the process may be changing files for a task at this moment.
func (s liveState) isAtWorkOn(taskID string) bool {
	return (s.inCall || s.scanning) && len(s.tasks) > 0 && s.tasks[len(s.tasks)-1].ID == taskID
}

func (s liveState) hasBegun(taskID string) bool {
	return slices.ContainsFunc(s.tasks, func(task *Task) bool { return task.ID == taskID })
}

// A liveLog writes this process's liveFiles.
type liveLog struct {
	files    liveFiles
	lease    *state.Lease
	log      *os.File
	lastTask *Task
	inCall   bool
	lastBeat time.Time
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

// others says what the other living processes are doing.
func (l *liveLog) others(store string) (states []liveState) {
	for _, lock := range l.otherLocks(store) {
		if state.Held(lock) {
			states = append(states, liveFilesOf(lock).readLog())
		}
	}
	return states
}

func (l *liveLog) note(task *Task, entry liveEntry) error {
	if task != l.lastTask {
		entry.Task = task
	}
	if err := appendLine(l.log, entry); err != nil {
		return err
	}
	l.lastTask = task
	return nil
}

func (l *liveLog) noteTask(task *Task) error {
	if task == l.lastTask {
		return nil
	}
	return l.note(task, liveEntry{})
}

func (l *liveLog) noteCalls(task *Task, calls int) {
	if inCall := calls > 0; inCall != l.inCall {
		l.inCall = inCall
		l.note(task, liveEntry{InCall: &inCall})
	}
}

func (l *liveLog) noteScanning(task *Task, scanning bool) error {
	return l.note(task, liveEntry{Scanning: &scanning})
}

// noteSeen keeps only what each path has become, which is all that recovery needs.
func (l *liveLog) noteSeen(changes []Change) error {
	if len(changes) == 0 {
		return nil
	}
	seen := make([]Change, len(changes))
	for i, change := range changes {
		seen[i] = Change{Path: change.Path, After: change.After}
	}
	return appendLine(l.log, liveEntry{Saw: seen})
}

func (l *liveLog) beat() {
	if now := time.Now(); now.Sub(l.lastBeat) >= heartbeat {
		l.lastBeat = now
		os.Chtimes(l.files.log(), time.Time{}, now)
	}
}

// close removes the files, unless they are to be found as those of a process that was killed.
func (l *liveLog) close(needsRecovery bool) {
	l.log.Close()
	if needsRecovery {
		l.lease.Release()
		return
	}
	l.files.remove(l.lease)
}
