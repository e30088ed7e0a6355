package checkpoint

import (
	"errors"
	"io/fs"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/exarch-go/exarch/internal/filestamp"
	"github.com/exarch-go/exarch/sandbox"
)

// A package manager or a build makes tens of thousands of files in directories that it has just made. There is nothing
// to save in those, so while a new directory of build output is pending, it stands for all that is written below it.
// Undo then tells the task's files from later ones by their times.

// freshDelay is settleDelay for such a directory.
const freshDelay = time.Second

// maxResumed is the most entries that a paused directory can have and still be worth looking through.
const maxResumed = 5000

// A pause is a new directory that was settled only because its program wrote nothing for a while, as a package manager
// does when it waits for its registry.
type pause struct {
	dir   Path
	since time.Time
}

// resumeAbove lets the paused directory stand for a path again, unless someone else has changed it meanwhile.
func (a *attempt) resumeAbove(path Path) error {
	paused := a.paused
	if paused.dir == "" || path == paused.dir || !path.isWithin(paused.dir) {
		return nil
	}
	a.paused = pause{}
	if a.pending[paused.dir] != nil || !paused.isUndisturbed() {
		return nil
	}
	p, err := a.begin(paused.dir, sandbox.Remove, true)
	if p != nil {
		p.tries = new(atomic.Int32)
	}
	return err
}

// isUndisturbed is false if it cannot tell.
func (p pause) isUndisturbed() bool {
	entries := 0
	err := filepath.WalkDir(string(p.dir), func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		entries++
		if entries > maxResumed || filestamp.Of(info).Changed > p.since.UnixNano() {
			return errors.New("too large, or changed")
		}
		return nil
	})
	return err == nil
}

// freshAbove returns the new directory that stands for a path, if any.
func (r *recorder) freshAbove(path Path) *pending {
	if len(r.pending) == 0 {
		return nil
	}
	for dir, _ := path.split(); len(dir) > len(r.store.root); dir, _ = dir.split() {
		if p := r.pending[dir]; p != nil && p.Fresh {
			return p
		}
	}
	return nil
}

// absorbBelow drops the new paths that were announced before their new directory, which now stands for them.
// To make a deep directory, a program tries it first and its parents afterwards. It looks at all that is pending,
// so it is only for the top of a tree.
func (r *recorder) absorbBelow(dir Path) {
	for path, p := range r.pending {
		if p.Fresh && p.Before.Kind == "" && path != dir && path.isWithin(dir) {
			r.activity.write(entry{Dropped: &Change{Path: path}})
			delete(r.pending, path)
		}
	}
}

// settleFreshAbove is for a path that is about to need a change of its own.
func (r *recorder) settleFreshAbove(path Path) {
	r.paused = pause{}
	if p := r.freshAbove(path); p != nil {
		r.settle(p, r.look(p.Path))
	}
}

// emptyOut takes out of the model all that the task put in a new directory until a moment.
func (p *planner) emptyOut(dir *spot, sort Sort, until int64) {
	if dir.seen.Kind == Dir {
		p.doors.open(dir.origin, ownerRead|ownerSearch)
		names, _ := glance(dir.origin).names()
		for _, name := range names {
			dir.child(name)
		}
	}
	for _, s := range dir.children {
		p.load(s)
		if s.Left != "" || s.want.Time > until {
			continue
		}
		if s.want.Kind == Dir {
			s.wasDir = s.want
		}
		p.emptyOut(s, sort, until)
		s.sort = sort
		s.want = State{}
		s.replaced = true
	}
}
