// Package checkpoint knows what became of every file in a project, whichever
// program changed it, and can put it back. It needs no git and never touches .git.
//
// A [Tracker] holds the tree as last seen, with every content saved. It looks again
// before and after each of an agent's calls: what changed in between is the
// agent's, and goes in the task's journal; anything else is the user's. A look
// costs what changed where the kernel can say what did, and otherwise a scan.
//
// The tracker only ties these parts together, each of which owns its state:
//
//	scanner    the tree, and how it learns of changes (scanner.go, scan.go)
//	activity   the present task, and which changes are the agents' (activity.go)
//	store      what is on disk, which processes share (store.go)
//	liveLog    what this process would need after a kill (live.go)
//	changeLog  the paths that anyone has changed, for a Feed (feed.go)
//	turns      which agents may run now (turns.go)
//
// To take changes back, a planner decides what each path should become (plan.go) and a restorer writes it
// (restore.go). Both work on a list of changes, and neither depends on how those were found.
package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
)

// Options locate a project and its store.
type Options struct {
	Root  string // a real path
	Store string // this project's own, beside those of others
	// Exclude are directories that are never looked at, should they be in the project.
	Exclude []string
	// Ignored makes a function that says whether git ignores a path below Root.
	// The function is used for one look, from several goroutines.
	Ignored func() func(path string, dir bool) bool
	// Head names the commit that is checked out, or gives "".
	Head func() string
}

// A Tracker follows one project. It is safe for concurrent use.
type Tracker struct {
	opts     Options
	store    *store
	baseline *background
	turns    turns

	// The baseline fills these in without the lock, before anything else may use them.
	mu           sync.Mutex
	scanner      *scanner
	live         *liveLog
	activity     activity
	changeLog    changeLog
	newlyLeftOut []Path // by the baseline, and not by the one before
}

var errClosed = errors.New("the session is ending")

// New makes a tracker, which does nothing until it is started or first needed.
func New(opts Options) *Tracker {
	t := &Tracker{opts: opts, store: newStore(opts.Store)}
	t.scanner = newScanner(opts, t.store.blobs)
	t.baseline = newBackground(func() error { return t.store.explain(t.takeBaseline()) })
	return t
}

// Start begins the baseline in the background.
func (t *Tracker) Start() { t.baseline.start() }

// Started reports whether the baseline has been begun.
func (t *Tracker) Started() bool { return t.baseline.started.Load() }

// Wait returns when the baseline is done. Meanwhile it tells progress, which may
// be nil, how many files have been looked at.
func (t *Tracker) Wait(ctx context.Context, progress func(files int)) error {
	return t.baseline.wait(ctx, func() {
		if progress != nil {
			progress(int(t.scanner.seen.Load()))
		}
	})
}

// Size is the number of entries that the baseline looked at. Wait first.
func (t *Tracker) Size() int { return t.scanner.baselineSize }

// NewlyLeftOut names, once, what the baseline leaves out and the last one did not. Wait first.
func (t *Tracker) NewlyLeftOut() []Path {
	t.mu.Lock()
	defer t.mu.Unlock()
	paths := t.newlyLeftOut
	t.newlyLeftOut = nil
	return paths
}

// Content returns a saved file's content.
func (t *Tracker) Content(s State) ([]byte, error) {
	if s.Kind == "" {
		return nil, nil
	}
	return t.store.blobs.read(s.Hash)
}

// takeBaseline joins the store and saves the project as it is now, reading only what the last session has not.
func (t *Tracker) takeBaseline() (err error) {
	if t.isClosing() {
		return errClosed
	}
	t.live, err = t.store.join(t.opts.Root)
	if err != nil {
		return err
	}
	if err := t.store.blobs.load(); err != nil {
		return err
	}
	if err := recoverKilled(t.store, t.live, t.scanner); err != nil {
		return err
	}

	t.scanner.setTree(t.store.readIndex())
	leftOutBefore := t.scanner.tree.leftOutPaths()
	scanErr := t.scanner.scanBaseline()
	flushErr := t.store.blobs.flush()
	if err := cmp.Or(scanErr, flushErr); err != nil {
		return err
	}
	t.newlyLeftOut = slices.DeleteFunc(t.scanner.tree.leftOutPaths(), func(path Path) bool {
		_, known := slices.BinarySearch(leftOutBefore, path)
		return known
	})

	// Even a baseline that was cut short saves the next one work.
	index := encodeTree(t.scanner.tree)
	if err := t.live.writeBaseline(index); err != nil {
		return err
	}
	if err := t.store.writeIndex(index); err != nil {
		return err
	}
	if t.isClosing() {
		return errClosed
	}
	return t.store.prune(t.live, t.scanner)
}

// look brings the tree up to date. What has changed is the agents' if one is at work.
func (t *Tracker) look() error {
	if changes, scanned, err := t.scanner.scanChanged(); scanned {
		return t.accept(changes, err, func(Change) bool { return t.activity.working > 0 })
	}
	return nil
}

// lookEverywhere also finds what no watch tells of: a write through a link from outside the project, or through
// a mapping that is still open. Whose such a change is goes by its time.
func (t *Tracker) lookEverywhere() error {
	if err := t.look(); err != nil {
		return err
	}
	if t.scanner.watcher == nil { // the look was a full scan
		return nil
	}
	changes, err := t.scanner.scanAll()
	return t.accept(changes, err, t.activity.happenedDuringWork)
}

// accept writes down what a scan found. Every change reaches the journal through here. The journal is written
// even if the scan failed or the new contents could not be saved, since undo needs only the old.
func (t *Tracker) accept(changes []Change, scanErr error, byAgent func(Change) bool) error {
	flushErr := t.store.blobs.flush()
	t.changeLog.add(changes)
	journalErr := t.activity.add(changes, byAgent)
	liveErr := t.live.logChanges(changes)

	err := cmp.Or(scanErr, flushErr, journalErr, liveErr)
	t.scanner.needsFullScan = err != nil
	return t.store.explain(err)
}

// BeginTask starts what one undo takes back, and returns its Task.ID. It does not wait for the baseline.
func (t *Tracker) BeginTask(title string) (id string, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.activity.journal != nil && t.activity.hasWorked() {
		lookErr := t.lookEverywhere() // a worker of the last task may have gone on
		closeErr := t.closeTask()
		pruneErr := t.store.prune(t.live, t.scanner)
		err = errors.Join(lookErr, closeErr, pruneErr)
	}
	task := newTask(title)
	t.activity = activity{journal: t.store.newJournal(task), working: t.activity.working}
	if t.activity.working > 0 {
		err = errors.Join(err, t.beginSpan())
	}
	return task.ID, err
}

// closeTask makes the present task's journal, and the contents that it names, outlast a power cut.
func (t *Tracker) closeTask() error {
	journal := t.activity.journal
	if journal == nil || journal.file == nil {
		return nil
	}
	blobsErr := t.store.blobs.sync()
	journalErr := journal.close()
	return cmp.Or(blobsErr, journalErr)
}

// beginWork notes that one more agent is at work. It counts the agent even if it fails, so endWork must follow.
func (t *Tracker) beginWork() error {
	t.activity.working++
	if t.activity.working > 1 {
		return nil
	}
	return t.beginSpan()
}

func (t *Tracker) beginSpan() error {
	task := t.activity.beginSpan(t.opts.Head)
	return t.store.explain(t.live.beginWork(task))
}

func (t *Tracker) endWork() {
	t.activity.working--
	if t.activity.working == 0 {
		t.activity.endSpan()
		t.live.endWork()
	}
}

func (t *Tracker) isClosing() bool { return t.scanner.stopped.Load() }

// Close takes a last look if an agent was still at work, and lets go of the store.
func (t *Tracker) Close() (err error) {
	if t.baseline.succeeded() {
		t.mu.Lock()
		if !t.isClosing() && t.activity.working > 0 {
			err = t.look()
		}
		t.mu.Unlock()
	}
	if alreadyClosing := t.scanner.stopped.Swap(true); alreadyClosing {
		return nil
	}
	t.baseline.finish()

	t.mu.Lock()
	defer t.mu.Unlock()
	err = errors.Join(err, t.closeTask())
	t.scanner.stopWatching()
	t.store.blobs.closePack()
	if t.live != nil {
		t.live.remove()
	}
	return err
}
