package checkpoint

import (
	"cmp"
	"crypto/rand"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
)

// heartbeat is how often a process shows, while an agent is at work, that it is still alive.
const heartbeat = 200 * time.Millisecond

// live is what lets the changes of a call be undone though the process was killed
// before it could look at them. ID.base is the baseline, and ID.log what has been
// seen since and whether an agent is at work. ID.lock is held while the process lives.
type live struct {
	name  string // without an extension
	lock  *flock.Flock
	log   *os.File
	task  *task // the last one logged
	pulse atomic.Pointer[time.Timer]
}

type liveEntry struct {
	Task    *Task    `json:"task,omitempty"`
	Working *bool    `json:"working,omitempty"`
	Saw     []Change `json:"saw,omitempty"`
}

func (l *live) base() string { return l.name + ".base" }

// exclusively keeps other processes from joining, recovering or pruning.
func (t *Tracker) exclusively(do func() error) error {
	lock := flock.New(filepath.Join(t.opts.Store, "lock"))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Unlock()
	return do()
}

// join makes this process known as a user of the store.
func (t *Tracker) join() (l *live, err error) {
	for _, dir := range []string{"blobs", "tasks", "live"} {
		if err := os.MkdirAll(filepath.Join(t.opts.Store, dir), 0o700); err != nil {
			return nil, err
		}
	}
	l = &live{name: filepath.Join(t.opts.Store, "live", rand.Text())}
	l.lock = flock.New(l.name + ".lock")
	return l, t.exclusively(func() (err error) {
		if err := cmp.Or(writeWhole(filepath.Join(t.opts.Store, "project"), []byte(t.opts.Root)), l.lock.Lock()); err != nil {
			return err
		}
		l.log, err = os.OpenFile(l.name+".log", os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		return err
	})
}

func (l *live) leave() {
	if pulse := l.pulse.Swap(nil); pulse != nil {
		pulse.Stop()
	}
	l.log.Close()
	os.Remove(l.name + ".log")
	os.Remove(l.base())
	l.lock.Unlock()
	os.Remove(l.name + ".lock")
}

func (l *live) begin(current *task) error {
	e := liveEntry{Working: new(true)}
	if current != l.task {
		e.Task = &current.Task
	}
	if err := appendLine(l.log, e); err != nil {
		return err
	}
	l.task = current
	if old := l.pulse.Swap(time.AfterFunc(heartbeat, l.beat)); old != nil {
		old.Stop()
	}
	return nil
}

func (l *live) beat() {
	if pulse := l.pulse.Load(); pulse != nil {
		os.Chtimes(l.name+".log", time.Time{}, time.Now())
		pulse.Reset(heartbeat)
	}
}

func (l *live) end() {
	if pulse := l.pulse.Swap(nil); pulse != nil {
		pulse.Stop()
	}
	appendLine(l.log, liveEntry{Working: new(false)})
}

func (l *live) saw(changes []Change) error {
	changes = slices.Clone(changes)
	for i := range changes {
		changes[i].Before = State{}
	}
	return appendLine(l.log, liveEntry{Saw: changes})
}

// others lists the other processes that have joined a store and not left, alive or not.
func others(store string, own *live) (list []*live) {
	files, _ := os.ReadDir(filepath.Join(store, "live"))
	for _, file := range files {
		if name, ok := strings.CutSuffix(filepath.Join(store, "live", file.Name()), ".lock"); ok && (own == nil || name != own.name) {
			list = append(list, &live{name: name, lock: flock.New(name + ".lock")})
		}
	}
	return list
}

// replay reads another process's log. It returns the task that an agent is at work on, if any.
func (l *live) replay(saw func(Change)) (working *Task) {
	entries, _ := readLines[liveEntry](l.name + ".log")
	var current *Task
	for _, e := range entries {
		current = cmp.Or(e.Task, current)
		if e.Working != nil {
			working = nil
			if *e.Working {
				working = current
			}
		}
		for _, c := range e.Saw {
			saw(c)
		}
	}
	return working
}

// recoverKilled completes the journals of processes that died while an agent was at work.
func (t *Tracker) recoverKilled() error {
	return t.exclusively(func() error {
		for _, other := range others(t.opts.Store, t.live) {
			if dead, _ := other.lock.TryLock(); !dead {
				continue
			}
			if err := t.recoverOne(other); err != nil {
				other.lock.Unlock()
				return err
			}
			other.leave()
		}
		return nil
	})
}

func (t *Tracker) recoverOne(dead *live) error {
	data, _ := os.ReadFile(dead.base())
	tree, err := decodeTree(data)
	log, unlogged := os.Stat(dead.name + ".log")
	if err != nil || unlogged != nil {
		return nil // it never got as far as a call
	}
	task := dead.replay(func(c Change) {
		dir, name := c.Path.split()
		switch parent := tree.find(dir); {
		case parent == nil:
		case c.After.Kind == "":
			parent.set(name, nil)
		case c.After.Kind == Dir && parent.children[name].state().Kind == Dir:
			parent.children[name].State = c.After
		default:
			parent.set(name, &node{State: c.After})
		}
	})
	if task == nil {
		return nil
	}
	t.trustOnlySaved(tree)
	s := t.newScan(nil)
	if err := cmp.Or(s.whole(tree), t.blobs.sync()); err != nil {
		return err
	}
	if t.closing.Load() {
		return errClosed
	}
	// What changed after the last heartbeat is the user's. A removal has no time,
	// and is taken for the agent's, since putting a file back loses nothing.
	died := log.ModTime().Add(2 * heartbeat).UnixNano()
	changes := slices.DeleteFunc(s.changes, func(c Change) bool { return c.changed > died })
	if len(changes) == 0 {
		return nil
	}
	return task.note(t.opts.Store, entry{Changes: changes})
}
