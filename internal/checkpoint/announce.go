package checkpoint

import (
	"context"
	"errors"
	"io/fs"
	"sync/atomic"
	"time"

	"github.com/exarch-go/exarch/internal/filestamp"
	"github.com/exarch-go/exarch/internal/inuse"
	"github.com/exarch-go/exarch/sandbox"
)

// tools are what recording, planning and restoring all need in order to reach files and their saved contents.
type tools struct {
	store *store
	saver *saver
	doors *doors // nil until the store is open
}

// A recorder turns announced writes into changes.
type recorder struct {
	tools
	sorter   *sorter
	activity *activity
	unseen   *unseen // nil where there are no scans

	pending  map[Path]*pending
	moves    []*pendingMove
	paused   pause
	links    hardLinks
	windows  gitWindows
	closings inuse.Closings // of the files that are held open
	// left has the files that are as the task itself last left them. Undo will pass through that state,
	// so it need not be saved when they are written again.
	left map[Path]filestamp.Stamp
	// died is set if the writes are those of a process that was killed.
	died time.Time
}

func newRecorder(s *store, sorter *sorter, activity *activity) *recorder {
	saver := &saver{store: s, known: map[Path]knownFile{}}
	return &recorder{
		tools:    tools{store: s, saver: saver},
		sorter:   sorter,
		activity: activity,
		pending:  map[Path]*pending{},
		links:    hardLinks{root: s.root, sorter: sorter, announced: map[filestamp.ID][]Path{}},
		windows:  gitWindows{saver: saver, activity: activity, open: map[windowKey]*openWindow{}},
		left:     map[Path]filestamp.Stamp{},
	}
}

func (r *recorder) isBusy() bool { return len(r.pending) > 0 || len(r.moves) > 0 }

// isQuiet reports whether all that is pending has been so for a while, as a server's log is.
func (r *recorder) isQuiet() bool {
	for _, p := range r.pending {
		if time.Since(p.announced) < heldDelay {
			return false
		}
	}
	return len(r.moves) == 0
}

// BeforeWrite saves what a write would destroy.
func (t *Tracker) BeforeWrite(write sandbox.Write) (done func(), err error) {
	if !t.isRecording() {
		return nil, nil
	}
	if err := t.lockWhenOpen(context.Background()); err != nil {
		return nil, err
	}
	defer t.mu.Unlock()
	defer t.keepTicking(settleDelay)
	return t.recorder.beforeWrite(write, t.flush)
}

func (t *Tracker) isRecording() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.activity.isRecording()
}

// An attempt is one write that is about to be tried.
type attempt struct {
	*recorder
	write sandbox.Write
	flush func() error
	// tries are the counts of all that must wait for the attempt.
	tries []*atomic.Int32
}

// beforeWrite calls flush to have the journal written.
func (r *recorder) beforeWrite(write sandbox.Write, flush func() error) (done func(), err error) {
	r.settleMoves()
	a := &attempt{recorder: r, write: write, flush: flush}
	err = a.prepare()
	if err == nil && len(a.tries) > 0 {
		err = a.commit()
	}
	if err != nil {
		a.done()
		return nil, err
	}
	if len(a.tries) == 0 {
		return nil, nil
	}
	return a.done, nil
}

func (a *attempt) prepare() error {
	path := pathOf(a.write.Path)
	from := pathOf(a.write.From)
	switch a.write.Kind {
	case sandbox.Modify, sandbox.Metadata:
		return a.writeInPlace(path)
	case sandbox.RemoveTree:
		return a.pendTree(path, "")
	case sandbox.Rename:
		return a.rename(from, path)
	case sandbox.Exchange:
		return errors.Join(a.pendTree(from, path), a.pendTree(path, from))
	case sandbox.Link:
		a.links.noteLink(from, path)
		return a.pend(path, sandbox.Create)
	}
	return a.pend(path, a.write.Kind)
}

// commit has the intents on disk before the write goes on, so that a kill loses nothing.
func (a *attempt) commit() error { return a.unsaved(pathOf(a.write.Path), a.flush()) }

// unsaved turns a failure to save into what the writer is told. That is nothing if the user has agreed to go on.
func (a *attempt) unsaved(path Path, cause error) error {
	if cause == nil || a.write.WithoutUndo {
		return nil
	}
	if pathErr, ok := errors.AsType[*fs.PathError](cause); ok {
		cause = pathErr.Err
	}
	return &sandbox.UnsavedError{Path: path.native(), Err: cause}
}

func (a *attempt) await(tries *atomic.Int32) {
	tries.Add(1)
	a.tries = append(a.tries, tries)
}

// done takes no lock, since it is called under the sandbox's.
func (a *attempt) done() {
	for _, tries := range a.tries {
		tries.Add(-1)
	}
}

// pendTree is for a tree that is about to go. If it is to arrive elsewhere, to says where.
func (a *attempt) pendTree(top, to Path) (err error) {
	if !a.sorter.covers(top) && !a.sorter.covers(to) {
		return nil
	}
	walkTree(top, func(seen sighting) bool {
		if err == nil {
			err = a.pend(seen.path, sandbox.Remove)
		}
		if err == nil && to != "" {
			err = a.pend(seen.path.moved(top, to), sandbox.Remove)
		}
		return err == nil
	})
	return err
}
