package checkpoint

import (
	"slices"
	"sync/atomic"

	"github.com/exarch-go/exarch/internal/nolinks"
	"github.com/exarch-go/exarch/sandbox"
)

// A pendingMove is the renaming of a directory or a large file. Nothing is saved for it, since it can be renamed back.
type pendingMove struct {
	intent
	tries atomic.Int32
	// carried are the paths within it that were pending. If it moves, they do.
	carried []*pending
}

func (a *attempt) rename(from, to Path) error {
	if (!a.sorter.covers(from) && !a.sorter.covers(to)) || to.isWithin(from) {
		return nil
	}
	source := glance(from)
	a.links.noteRename(source, to)
	if fresh := a.freshAbove(from); fresh != nil && fresh == a.freshAbove(to) {
		return a.pend(to, sandbox.Remove)
	}
	if sort, ok := a.movesWhole(source, to); ok {
		return a.move(source, to, sort)
	}
	if source.Kind == Dir {
		return a.pendTree(from, to)
	}
	if err := a.pend(from, sandbox.Remove); err != nil {
		return err
	}
	return a.pend(to, sandbox.Remove)
}

// movesWhole reports whether a rename is to be noted as a move, and not as a removal and a new file.
func (a *attempt) movesWhole(source sighting, to Path) (sort Sort, ok bool) {
	isDir := source.Kind == Dir
	if !a.sorter.covers(source.path) || !a.sorter.covers(to) || a.sorter.touchesProtected(source.path) {
		return Sort{}, false
	}
	if !isDir {
		isSaved := a.pending[source.path] != nil || a.left[source.path] == source.stamp()
		if source.Kind != File || source.Size <= maxCompared || isSaved {
			return Sort{}, false
		}
	}
	fromSort, _ := a.sorter.sort(source.path, isDir)
	toSort, _ := a.sorter.sort(to, isDir)
	if fromSort.Class.isGit() || toSort.Class.isGit() {
		return Sort{}, false
	}
	if toSort.Class == Source {
		return toSort, true
	}
	return fromSort, true
}

func (a *attempt) move(source sighting, to Path, sort Sort) error {
	a.unseen.beforeAnnounced(source.path)
	a.settleFreshAbove(source.path)
	a.settleFreshAbove(to)
	move := &pendingMove{}
	for path, p := range a.pending {
		if !path.isWithin(source.path) && !path.isWithin(to) {
			continue
		}
		if seen := a.look(path); p.tries.Load() == 0 && p.isOver(seen) {
			a.settle(p, seen)
		} else if path.isWithin(source.path) {
			move.carried = append(move.carried, p)
		}
	}
	a.doors.shut()
	a.closeIdleWindows()
	if err := a.pend(to, sandbox.Remove); err != nil {
		return err
	}

	move.Change = Change{Path: to, From: source.path, Before: source.State, After: source.State, Sort: sort}
	move.Stamp = source.stamp()
	if sort.Class == Source && source.Kind == Dir {
		move.Files = a.sourceFilesIn(source.path)
	}
	a.moves = append(a.moves, move)
	a.await(&move.tries)
	a.activity.write(entry{Intent: &move.intent})
	return nil
}

// SetAside takes away a child's tree that is no longer needed, if a rewind could need it again.
// It reports whether it did.
func (t *Tracker) SetAside(tree string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	from := pathOf(tree)
	if !t.opening.succeeded() || t.closing.Load() || !slices.Contains(t.recorder.sorter.childTrees, from) {
		return false
	}
	t.recorder.settleAll()
	name, err := t.store.keep(t.activity.task, smallOutputs, func(kept string) error {
		return nolinks.Rename(tree, kept)
	})
	if err != nil {
		return false
	}
	to := glance(pathOf(t.store.keptPath(name)))
	sort := Sort{Class: ChildTree, Tree: from}
	t.activity.addChange(Change{From: from, Path: to.path, Before: to.State, After: to.State, Sort: sort})
	return true
}

// sourceFilesIn lists the first files of a directory, by their paths within it.
func (r *recorder) sourceFilesIn(dir Path) (files []Path) {
	const most = 10_000
	walkTree(dir, func(seen sighting) bool {
		if seen.isFileOrLink() && len(files) < most {
			files = append(files, seen.path.relative(dir))
		}
		_, name := seen.path.split()
		return seen.Kind == Dir && len(files) < most && name != ".git" && r.sorter.outputSort(seen.path).Class == Source
	})
	return files
}

// isMoving reports whether a path may be about to become another.
func (r *recorder) isMoving(path Path) bool {
	return slices.ContainsFunc(r.moves, func(m *pendingMove) bool {
		return path.isWithin(m.From) || path.isWithin(m.Path)
	})
}

// settleMoves notes the moves that have happened, and forgets those that have failed.
func (r *recorder) settleMoves() {
	r.moves = slices.DeleteFunc(r.moves, func(move *pendingMove) bool {
		isOver := move.tries.Load() == 0
		if move.hasHappened() {
			r.noteMove(move)
			return true
		}
		if isOver {
			r.activity.write(entry{Dropped: &Change{Path: move.Path, From: move.From}})
		}
		return isOver
	})
}

// hasHappened needs both ends to agree, since the source may have been removed after a move that failed.
func (m *pendingMove) hasHappened() bool {
	isThere := func(path Path) bool {
		seen := glance(path)
		return seen.info != nil && seen.stamp().Inode == m.Stamp.Inode
	}
	return isThere(m.Path) && !isThere(m.From)
}

func (r *recorder) noteMove(move *pendingMove) {
	// What was in its way has gone first.
	for path, p := range r.pending {
		if path.isWithin(move.Path) {
			p.held = sighting{}
			r.settle(p, sighting{path: path})
		}
	}
	r.activity.addChange(move.Change)
	r.activity.report(move.Change)
	for _, p := range move.carried {
		if r.pending[p.Path] == p {
			delete(r.pending, p.Path)
			p.Path = p.Path.moved(move.From, move.Path)
			p.held = sighting{}
			r.pending[p.Path] = p
		}
	}
	r.links.found = nil
	r.unseen.afterAnnounced(move.From)
	r.unseen.afterAnnounced(move.Path)
}
