// Package checkpoint knows what an agent has done to files, whichever program did it, and can take it back.
//
// The sandbox announces each write before it happens. A [Tracker] then saves what the write would destroy, and notes
// its intent in the task's journal. Once the write is over, it looks at the path again and notes the change. So it
// needs no copy of the project, and what nobody announced is the user's. Where writes cannot be announced, as on
// macOS, it compares scans of the project instead.
//
// The tracker only ties these parts together, each of which owns its state:
//
//	recorder   the writes that are under way (announce.go, pending.go, settle.go, renames.go, gitwindow.go)
//	unseen     scans, for writes that nobody announces (unseen.go, scanner.go)
//	activity   the present task, and what has been done in it (activity.go)
//	store      what is on disk, which processes share (store.go)
//	liveLog    what another process would need after this one was killed (live.go)
//	turns      which agents may run now (turns.go)
//
// To take changes back, a planner plays them backwards over a model of the disk (plan.go) and lists the steps from
// the disk to that model (steps.go). A restorer carries those out (restore.go). All three work on a list of changes,
// however those were found. Package gitundo does the same for branches and the index.
package checkpoint

import (
	"context"
	"crypto/sha256"
	"errors"
	"sync"
	"sync/atomic"
	"time"
)

// Options locate a project and its store. All paths are real.
type Options struct {
	Root  string
	Store string // this project's own, beside those of others
	// Exclude are directories whose changes are not undone, unless they hold the project.
	Exclude []string
	// Ignored makes a function that says whether git ignores a path below Root.
	// The function is used until the rules change, from several goroutines.
	Ignored func() func(path string, dir bool) bool
	Session
}

// Session is what a tracker needs only while agents run. All of it is optional.
type Session struct {
	// Trees holds child agents' own copies of the project, which are covered though they are excluded.
	Trees string
	// GitDirs are the project's git directories, its own first.
	GitDirs []string
	// Lingering reports whether commands have left programs running.
	Lingering func() bool
	// RunsLater knows the files that run later, outside the sandbox.
	RunsLater Protector
	// Notify tells the user of what undo will not restore. Without it, no history is dropped.
	Notify func(news string)
}

// A Protector keeps undo from putting back, with the user's authority, a hook or a setting that a program had slipped
// in. Its methods take real paths, and must wait for nothing.
type Protector interface {
	// Touches reports whether a path is at, above or below a file that runs later.
	Touches(path string) bool
	// Trusts reports whether a content, given by its SHA-256, may be at such a path.
	Trusts(path string, sum [sha256.Size]byte) bool
}

// A Tracker follows what agents do to one project, and to any other directory that they may write.
// It is a sandbox.Saver, and safe for concurrent use.
type Tracker struct {
	opts    Options
	store   *store
	opening *background
	turns   turns
	closing atomic.Bool

	// Opening fills these in without the lock, before anything else may use them.
	mu         sync.Mutex
	live       *liveLog
	activity   *activity
	recorder   *recorder
	unseen     *unseen
	ownTasks   []string    // by ID
	timer      *time.Timer // not nil while a tick is due
	timerDelay time.Duration
}

var errClosed = errors.New("the session is ending")

// New makes a tracker, which does nothing until it is started or first needed.
func New(opts Options) *Tracker {
	t := &Tracker{opts: opts, store: newStore(opts)}
	t.activity = newActivity(t.store)
	t.recorder = newRecorder(t.store, newSorter(opts), t.activity)
	t.unseen = newUnseen(opts, t.recorder)
	t.recorder.unseen = t.unseen
	t.opening = newBackground(func() error { return t.store.explain(t.open()) })
	return t
}

// Start opens the store in the background.
func (t *Tracker) Start() { t.opening.start() }

// Wait returns when the store is open.
func (t *Tracker) Wait(ctx context.Context) error { return t.opening.wait(ctx, func() {}) }

// lockWhenOpen waits for the store, and takes the tracker's lock. After an error the lock is not held.
func (t *Tracker) lockWhenOpen(ctx context.Context) error {
	if err := t.Wait(ctx); err != nil {
		return err
	}
	t.mu.Lock()
	if t.closing.Load() {
		t.mu.Unlock()
		return errClosed
	}
	return nil
}

// open joins the store, and tidies what earlier sessions have left in it.
func (t *Tracker) open() (err error) {
	if t.closing.Load() {
		return errClosed
	}
	live, err := t.store.join()
	if err != nil {
		return err
	}
	t.live = live
	t.unseen.live = live
	t.recorder.doors = newDoors(t.store, live.files)
	if err := t.store.blobs.load(); err != nil {
		return err
	}
	if err := recoverKilled(t.opts, t.store, live); err != nil {
		return err
	}
	t.store.fillReserve()
	if t.opts.Notify == nil {
		return nil
	}
	return t.store.prune(live)
}

// Content returns a saved file's content.
func (t *Tracker) Content(s State) ([]byte, error) {
	if s.Kind == "" {
		return nil, nil
	}
	return t.store.blobs.read(s.Hash)
}

// FreeRoom gives up the build output that has been saved, and reports whether there was any. It waits for no lock.
func (t *Tracker) FreeRoom() bool {
	large := t.store.dropOutputs(largeOutputs)
	small := t.store.room().isShort() && t.store.dropOutputs(smallOutputs)
	return large || small
}

// BeginTask starts what one undo takes back, and returns its Task.ID. It does not wait for the store to open.
func (t *Tracker) BeginTask(title string) (id string, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	task := newTask(title)
	t.ownTasks = append(t.ownTasks, task.ID)
	if !t.opening.succeeded() {
		t.activity.beginTask(task)
		t.recorder.sorter.beginTask(t.opts.Trees)
		return task.ID, nil
	}

	lookErr := t.unseen.look()
	var closeErr error
	t.unseen.closeWindows()
	t.recorder.cut(task, func() {
		closeErr = t.activity.beginTask(task)
		t.recorder.sorter.beginTask(t.opts.Trees)
	})
	t.unseen.openWindows()
	return task.ID, t.store.explain(errors.Join(lookErr, closeErr, t.flush()))
}

// flush writes the journal, and has it found should this process be killed.
func (t *Tracker) flush() error {
	if t.activity.hasUnwritten() {
		if err := t.store.withRoom(func() error { return t.live.noteTask(t.activity.task) }); err != nil {
			return err
		}
	}
	return t.activity.flush()
}

// catchUp notes every change that has been made so far.
func (t *Tracker) catchUp() error {
	t.recorder.settleAll()
	lookErr := t.unseen.look()
	t.activity.noteCheckout(t.opts.GitDirs)
	return t.store.explain(errors.Join(lookErr, t.flush()))
}

// Close notes the last changes, and lets go of the store. End the agents' programs first.
func (t *Tracker) Close() (err error) {
	if t.closing.Swap(true) {
		return nil
	}
	t.opening.finish()
	t.unseen.stopBaseline()

	t.mu.Lock()
	defer t.mu.Unlock()
	if t.live == nil {
		return nil
	}
	if t.timer != nil {
		t.timer.Stop()
	}
	lookErr := t.unseen.close()
	t.recorder.settleForGood()
	t.recorder.closings.Close()
	flushErr := t.flush()
	closeErr := t.activity.endTask()
	t.store.blobs.closePack()
	t.live.close(flushErr != nil)
	return t.store.explain(errors.Join(lookErr, flushErr, closeErr))
}
