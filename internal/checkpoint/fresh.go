package checkpoint

import "time"

// A package manager or a build makes tens of thousands of files in directories that it has just made. There is nothing
// to save in those, so while a new directory of build output is pending, it stands for all that is written below it.
// Undo then tells the task's files from later ones by their times.

// freshDelay is settleDelay for such a directory.
const freshDelay = time.Second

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

// settleFreshAbove is for a path that is about to need a change of its own.
func (r *recorder) settleFreshAbove(path Path) {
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
