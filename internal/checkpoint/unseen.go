package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/exarch-go/exarch/internal/gitundo"
)

// unseen finds the writes that nobody announces. It holds a copy of the project, which is made when it is first
// needed, and looks for differences while such a program may be running. Who made one goes by the clock: during a call
// it is the agent, and between calls it is unclear.
type unseen struct {
	opts     Options
	recorder *recorder
	live     *liveLog // nil until the store is open
	scanner  *scanner
	baseline *background

	exposed bool      // such a program may be running
	started time.Time // the last one
	windows []*openWindow

	calls   int  // that are under way
	sawCall bool // one has been since the last look
	working int  // agents that have a call or a worker
}

func newUnseen(opts Options, recorder *recorder) *unseen {
	u := &unseen{opts: opts, recorder: recorder, scanner: newScanner(opts, recorder.store.blobs)}
	u.baseline = newBackground(func() error { return recorder.store.explain(u.takeBaseline()) })
	return u
}

// PrepareToScan makes the copy of the project that BeforeUnseenWrites would wait for.
func (t *Tracker) PrepareToScan(ctx context.Context) {
	if t.Wait(ctx) == nil {
		t.unseen.baseline.start()
	}
}

// BeforeUnseenWrites has the project scanned for changes until all such programs have ended.
func (t *Tracker) BeforeUnseenWrites(ctx context.Context) error {
	if !t.isRecording() {
		return nil
	}
	if err := t.Wait(ctx); err != nil {
		return err
	}
	err := t.unseen.baseline.wait(ctx, func() {
		t.store.notify(fmt.Sprintf("saving the first checkpoint: %d files so far", t.unseen.scanner.seen.Load()))
	})
	if err != nil {
		return err
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closing.Load() {
		return errClosed
	}
	defer t.keepTicking(heartbeat)
	beginErr := t.unseen.begin()
	return t.store.explain(errors.Join(beginErr, t.flush()))
}

// takeBaseline saves the project as it is now, reading only what the last session has not.
func (u *unseen) takeBaseline() error {
	if u.scanner.stopped.Load() {
		return errClosed
	}
	store := u.recorder.store
	u.scanner.setTree(store.readIndex())
	leftOutBefore := u.scanner.tree.leftOutPaths()
	scanErr := u.scanner.scanBaseline()
	flushErr := store.blobs.flush()
	if err := cmp.Or(scanErr, flushErr); err != nil {
		return err
	}

	// Even a baseline that was cut short saves the next one work.
	index := encodeTree(u.scanner.tree)
	if err := errors.Join(u.live.writeBaseline(index), store.writeIndex(index)); err != nil {
		return err
	}
	if u.scanner.stopped.Load() {
		return errClosed
	}
	leftOut := slices.DeleteFunc(u.scanner.tree.leftOutPaths(), func(path Path) bool {
		_, known := slices.BinarySearch(leftOutBefore, path)
		return known
	})
	if len(leftOut) > 0 {
		store.notify("undo does not cover what programs do to " + Some(leftOut))
	}
	return nil
}

func (u *unseen) stopBaseline() {
	if !u.baseline.isDone() {
		u.scanner.stopped.Store(true)
		u.baseline.finish()
	}
}

func (u *unseen) beginCall() {
	u.calls++
	u.sawCall = true
}

func (u *unseen) begin() error {
	u.started = time.Now()
	if u.exposed {
		return nil
	}
	// What has changed until now was announced, or is the user's.
	u.recorder.settleAll()
	changes, _, scanErr := u.scanner.scanChanged()
	if err := u.logSeen(changes, scanErr); err != nil {
		return err
	}
	if err := u.live.noteScanning(u.recorder.activity.task, true); err != nil {
		return err
	}
	u.exposed = true
	u.openWindows()
	return nil
}

// endIfQuiet stops looking once no program is left.
func (u *unseen) endIfQuiet() {
	if !u.exposed || u.working > 0 || u.calls > 0 || (u.opts.Lingering != nil && u.opts.Lingering()) {
		return
	}
	u.closeWindows()
	u.exposed = false
	u.live.noteScanning(u.recorder.activity.task, false)
}

func (u *unseen) openWindows() {
	if !u.exposed {
		return
	}
	for _, dir := range u.opts.GitDirs {
		for _, part := range []gitundo.Part{gitundo.Refs, gitundo.Index} {
			if w, err := u.recorder.windows.enter(windowKey{GitDir: pathOf(dir), Part: part}); err == nil {
				u.windows = append(u.windows, w)
			}
		}
	}
	u.live.noteTask(u.recorder.activity.task)
}

func (u *unseen) closeWindows() {
	for _, w := range u.windows {
		w.Unclear = !u.sawCall
		w.leave()
	}
	u.windows = nil
	u.recorder.closeIdleWindows()
}

// distrustWatch has the next look find what no watch tells of: a write through a link from outside the project, or
// through a mapping that is still open.
func (u *unseen) distrustWatch() {
	if u.exposed {
		u.scanner.needsFullScan = true
	}
}

// look notes what has changed since the last look.
func (u *unseen) look() error {
	// A program that is about to start is not lingering yet.
	const timeToStart = time.Second
	var err error
	if u.exposed {
		changes, _, scanErr := u.scanner.scanChanged()
		err = u.accept(changes, scanErr)
		u.closeWindows()
		u.openWindows()
	}
	u.sawCall = u.calls > 0
	if time.Since(u.started) > timeToStart {
		u.endIfQuiet()
	}
	return err
}

func (u *unseen) accept(changes []Change, scanErr error) error {
	r := u.recorder
	for _, change := range changes {
		change = change.absolute(r.store.root)
		if r.pending[change.Path] != nil || r.isMoving(change.Path) {
			continue // it will be noted when it settles
		}
		r.sorter.noteChange(change.Path)
		change.Sort = r.sorter.outputSort(change.Path)
		change.Unclear = !u.sawCall
		r.sorter.vet(change.Path, &change.Before)
		r.activity.addChange(change)
		r.activity.report(change)
	}
	return u.logSeen(changes, scanErr)
}

// logSeen keeps the tree that another process would start from after a kill.
func (u *unseen) logSeen(changes []Change, scanErr error) error {
	flushErr := u.recorder.store.blobs.flush()
	liveErr := u.live.noteSeen(changes)
	err := cmp.Or(scanErr, flushErr, liveErr)
	u.scanner.needsFullScan = err != nil
	return err
}

// skip passes over what has changed since the last look, which an undo has done.
func (u *unseen) skip() {
	if !u.exposed {
		return
	}
	changes, _, scanErr := u.scanner.scanChanged()
	u.logSeen(changes, scanErr)
	u.recorder.windows.restartAfresh()
}

// beforeAnnounced notes what has happened to a path unseen, so that changes to it stay in order.
func (u *unseen) beforeAnnounced(path Path) {
	if changes := u.scanPath(path); len(changes) > 0 {
		u.accept(changes, nil)
	}
}

// afterAnnounced keeps a change that has been noted from being found again.
func (u *unseen) afterAnnounced(path Path) {
	changes := u.scanPath(path)
	if len(changes) == 0 {
		return
	}
	root := u.recorder.store.root
	u.logSeen(changes, nil)
	// A look may have to start from a parent, and so find more.
	others := slices.DeleteFunc(changes, func(c Change) bool { return c.Path.absolute(root).isWithin(path) })
	u.accept(others, nil)
}

func (u *unseen) scanPath(path Path) []Change {
	if u == nil || !u.exposed {
		return nil
	}
	inProject := path.relative(u.recorder.store.root)
	if inProject == path {
		return nil
	}
	return u.scanner.scanPath(inProject)
}

func (u *unseen) close() error {
	err := u.look()
	u.closeWindows()
	u.exposed = false
	u.scanner.stopWatching()
	return err
}
