package checkpoint

import (
	"errors"
	"io/fs"
	"sync/atomic"
	"time"

	"github.com/exarch-go/exarch/internal/filestamp"
	"github.com/exarch-go/exarch/internal/inuse"
	"github.com/exarch-go/exarch/sandbox"
)

const (
	// settleDelay is how long a path is left alone after a write, since writes come in bursts.
	settleDelay = 15 * time.Millisecond
	// heldDelay is the most time between two looks at a file that a program keeps open.
	heldDelay = time.Second
)

// A pending is a path whose old state is saved, and which writes may still be changing. To settle it is to note what
// it has become. The sandbox announces that a file is opened, not the writes that follow, so a file stays pending for
// as long as it is held open.
type pending struct {
	intent
	tries *atomic.Int32 // writes that have been announced and may not have happened yet

	announced time.Time // the last write
	nextLook  time.Time
	// held is what the last look found, if the file was held open and no write has been announced since.
	held   sighting
	told   State // what agents know of the path
	window *openWindow

	// openings counts the announced ones. If the file is closed more often, someone else has had it open too.
	// Renamed says that it may have been opened under another name.
	openings int
	renamed  bool
	watch    inuse.Watch
}

// An intent is what the journal says of a pending path, in case the process is killed.
type intent struct {
	Change
	// Stamp is that of what was at the path, or of what is to move.
	Stamp filestamp.Stamp `json:"stamp,omitzero"`
	// Opened says that the file may be written in place, and Unstamped that its stamp may not show it.
	Opened    bool `json:"opened,omitempty"`
	Unstamped bool `json:"unstamped,omitempty"`
	// Fresh says that it is new build output, and stands for all below it (fresh.go).
	Fresh bool `json:"fresh,omitempty"`
}

// pend makes a path pending, unless the write is sure to fail.
func (a *attempt) pend(path Path, kind sandbox.WriteKind) error {
	if !a.sorter.covers(path) {
		return nil
	}
	if err := a.resumeAbove(path); err != nil {
		return err
	}
	p := a.pending[path]
	if fresh := a.freshAbove(path); fresh != nil && p == nil {
		fresh.announced = time.Now()
		return nil
	}
	tries := new(atomic.Int32)
	if p != nil && !p.serves(kind) {
		tries = p.tries
		a.settle(p, a.look(path))
		p = nil
	}
	if p == nil {
		var err error
		p, err = a.begin(path, kind, kind == sandbox.Create)
		if p == nil {
			return err
		}
		p.tries = tries
	}
	p.Opened = p.Opened || kind == sandbox.Modify
	p.renamed = p.renamed || kind == sandbox.Remove
	if kind == sandbox.Modify || kind == sandbox.Create {
		p.openings++
	}
	p.announced = time.Now()
	p.nextLook = time.Time{}
	p.held = sighting{}
	a.await(p.tries)
	return nil
}

// serves reports whether what has been saved will do for one more write.
func (p *pending) serves(kind sandbox.WriteKind) bool {
	if p.SameContent {
		return kind == sandbox.Metadata
	}
	// Only a link can join a name that is removed to the file's others again.
	if kind == sandbox.Remove && p.Before.Shared != 0 && p.Before.Kept == "" {
		return false
	}
	// That a repository was removed and made again must show, however quickly it went (gitplan.go).
	_, name := p.Path.split()
	return !(p.Class.isGit() && name == "HEAD" && p.tries.Load() == 0)
}

// begin saves what is at a path, which isNew if all of it is the task's own work. It returns nil if there is nothing
// to wait for, or on failure.
func (a *attempt) begin(path Path, kind sandbox.WriteKind, isNew bool) (*pending, error) {
	a.unseen.beforeAnnounced(path)
	seen, err := observe(path, a.store.blobs)
	if errors.Is(err, fs.ErrPermission) {
		// The writer may have come by a handle on a directory that has been closed since.
		defer a.doors.shut()
		seen, err = a.doors.observe(path)
	}
	if err != nil {
		return nil, a.unsaved(path, err)
	}
	exists := seen.Kind != ""
	if (kind == sandbox.Create && exists) || (kind == sandbox.Metadata && !exists) {
		return nil, nil
	}
	sort, part := a.sorter.sort(path, seen.Kind == Dir)

	p := &pending{}
	p.Path = path
	p.Sort = sort
	p.SameContent = kind == sandbox.Metadata
	p.Opened = kind == sandbox.Modify
	p.Fresh = isNew && sort.Class.isDisposable()
	p.Unclear = p.Opened && hasOtherWriter(seen)
	if err := a.save(p, &seen); err != nil {
		return nil, err
	}
	if part != "" {
		p.window, err = a.windows.enter(windowKey{GitDir: sort.Tree, Part: part})
		if err := a.unsaved(path, err); err != nil {
			a.saver.discard(seen.State)
			return nil, err
		}
	}
	p.Before = seen.State
	p.told = seen.State
	p.Stamp = seen.stamp()
	a.sorter.vet(path, &p.Before)
	a.pending[path] = p
	if p.Opened {
		a.countClosings(p, seen)
	}
	a.activity.write(entry{Intent: &p.intent})
	if p.Fresh && !exists && path == sort.Tree {
		a.absorbBelow(path)
	}
	return p, nil
}

// save keeps a file's content, if undo could need it.
func (a *attempt) save(p *pending, file *sighting) (err error) {
	if file.Kind != File || p.SameContent {
		return nil
	}
	stamp, isLeft := a.left[file.path]
	switch {
	case isLeft && stamp == file.stamp():
		return nil
	case a.sorter.touchesProtected(file.path):
		err = a.saver.copy(file)
	case p.Opened:
		err = a.saver.beforeWriting(a.activity.task, p.Class, file)
	default:
		err = a.saver.beforeRemoval(a.activity.task, p.Class, file)
		a.links.noteKept(*file)
	}
	if err == nil {
		return nil
	}
	file.Hash = Hash{}
	file.LeftOut = true
	if p.Class.isDisposable() {
		a.store.notifyOnce("some build output could not be saved, so undo will not restore it")
		return nil
	}
	return a.unsaved(file.path, err)
}
