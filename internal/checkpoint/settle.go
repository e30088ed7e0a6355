package checkpoint

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/exarch-go/exarch/internal/filestamp"
	"github.com/exarch-go/exarch/internal/inuse"
)

// look is for a pending path. What cannot be seen counts as nothing, so that undo still tries to put it back.
func (r *recorder) look(path Path) sighting {
	seen, _ := r.doors.observe(path)
	return seen
}

// due lists the paths that are worth a look now.
func (r *recorder) due() (due []*pending) {
	now := time.Now()
	for _, p := range r.pending {
		if p.isDue(now) {
			due = append(due, p)
		}
	}
	return due
}

func (p *pending) isDue(now time.Time) bool {
	delay := settleDelay
	if p.Fresh {
		delay = freshDelay
	}
	return p.tries.Load() == 0 && now.Sub(p.announced) >= delay && !now.Before(p.nextLook)
}

// settleIfOver settles a path if it is easy to tell that nothing can write it any more.
func (r *recorder) settleIfOver(p *pending) {
	now := time.Now()
	if r.pending[p.Path] != p || !p.isDue(now) || r.isMoving(p.Path) {
		return
	}
	seen, err := observe(p.Path, r.store.blobs)
	if err == nil && p.isOver(seen) {
		if p.Fresh && seen.Kind == Dir {
			r.paused = pause{dir: p.Path, since: now}
		}
		r.settle(p, seen)
		return
	}
	r.hold(p, seen)
	p.nextLook = now.Add(min(now.Sub(p.announced), heldDelay))
}

// hold is for a file that is still open.
func (r *recorder) hold(p *pending, seen sighting) {
	p.held = seen
	r.countClosings(p, seen)
}

// countClosings starts to, so that it shows if someone else opens the file too.
func (r *recorder) countClosings(p *pending, seen sighting) {
	if p.watch != 0 || p.renamed || seen.Kind != File || seen.Shared != 0 || p.Class != Source {
		return
	}
	if file, err := seen.open(); err == nil {
		p.watch = r.closings.Watch(file)
		file.Close()
	}
}

// isOver is false if it cannot tell.
func (p *pending) isOver(seen sighting) bool {
	if seen.Kind != File || p.SameContent || p.wasReplaced(seen) {
		return true
	}
	file, err := seen.open()
	if err != nil {
		return false
	}
	defer file.Close()
	hasWriter, known := inuse.HasWriter(file)
	if !known || hasWriter {
		return false
	}
	// The last write may have come after the look.
	info, err := file.Stat()
	return err == nil && filestamp.Of(info) == seen.stamp()
}

// wasReplaced reports whether someone else has taken away the file that was held open.
func (p *pending) wasReplaced(seen sighting) bool {
	return p.held.info != nil && (seen.info == nil || !os.SameFile(p.held.info, seen.info))
}

// settleAll settles every path that no program of this session can write any more, and reports on the rest.
func (r *recorder) settleAll() {
	defer r.doors.shut()
	r.paused = pause{}
	r.settleMoves()
	ours := inuse.Census{Of: inuse.Ours}
	for _, path := range slices.Sorted(maps.Keys(r.pending)) {
		p := r.pending[path]
		if r.isMoving(path) {
			continue
		}
		isUnderWay := p.tries.Load() > 0
		seen := r.look(path)
		switch {
		case isUnderWay:
			r.countClosings(p, seen)
			r.reportSoFar(p, seen)
		case p.isOver(seen):
			r.settle(p, seen)
		case ours.Writes(seen.info):
			r.hold(p, seen)
			r.reportSoFar(p, seen)
		default:
			p.Unclear = p.Unclear || hasOtherWriter(seen)
			r.settle(p, r.look(path))
		}
	}
	r.closeIdleWindows()
}

// settleForGood is for when no program is left.
func (r *recorder) settleForGood() {
	defer r.doors.shut()
	for _, move := range r.moves {
		move.tries.Store(0)
	}
	r.settleMoves()
	for _, path := range slices.Sorted(maps.Keys(r.pending)) {
		r.settle(r.pending[path], r.look(path))
	}
	r.closeIdleWindows()
}

func (r *recorder) closeIdleWindows() {
	if len(r.moves) == 0 {
		r.windows.closeIdle()
	}
}

func (r *recorder) reportSoFar(p *pending, seen sighting) {
	if p.Class != Source || (p.told.Time == seen.Time && p.told.same(seen.State)) {
		return
	}
	if isCompared(p.Class, seen.State) && !seen.isLarge() {
		r.saver.copy(&seen)
	}
	r.report(p, seen.State)
}

func (r *recorder) report(p *pending, now State) {
	change := p.Change
	change.Before = p.told
	change.After = now
	p.told = now
	r.activity.report(change)
}

// settle ends a pending path, as it has been seen.
func (r *recorder) settle(p *pending, seen sighting) {
	if p.wasReplaced(seen) {
		seen = p.held
	}
	if !p.SameContent && seen.Kind == File && (isCompared(p.Class, seen.State) || p.Unstamped) {
		r.saver.copy(&seen)
	}
	r.note(p, seen)
	delete(r.pending, p.Path)
	p.window.leave()
	r.unseen.afterAnnounced(p.Path)
}

// note writes down what a pending path has become.
func (r *recorder) note(p *pending, seen sighting) {
	closings := r.closings.Stop(p.watch)
	p.watch = 0
	p.Unclear = p.Unclear || (closings > p.openings && !p.renamed)
	r.sorter.noteChange(p.Path)
	r.report(p, seen.State)
	_, wasLeft := r.left[p.Path]
	delete(r.left, p.Path)
	// A database that has not changed yet may take in its log later, and this is what it would go back to.
	if p.isUnchanged(seen) && !(p.Opened && hasLog(p.Path)) {
		r.saver.discard(p.Before)
		r.activity.write(entry{Dropped: &Change{Path: p.Path}})
		return
	}

	change := p.Change
	change.After = seen.State
	change.After.Kept = ""
	if p.Fresh && seen.Kind == Dir {
		change.FilledUntil = cmp.Or(r.died, time.Now()).UnixNano()
	}
	r.activity.addChange(change)
	// An object of git's is put back whoever made it, since the user's commits may rest on it.
	isCostly := seen.Kind == File && !isCompared(p.Class, seen.State) && p.Class != GitHistory
	if isCostly && (wasLeft || !p.SameContent) {
		r.left[p.Path] = seen.stamp()
	}
}

// isUnchanged is true only if it is sure. A file can be replaced by another of the same size and time.
func (p *pending) isUnchanged(seen sighting) bool {
	before := p.Before
	if p.SameContent && seen.Kind != before.Kind {
		return true // the rest is someone else's doing
	}
	if !before.same(seen.State) {
		return false
	}
	if before.Kind != File {
		return !p.Fresh || before.Kind != Dir // a resumed directory has been filled further
	}
	isSameFile := p.Stamp.Inode == seen.stamp().Inode
	if !isSameFile && (before.Shared != 0 || seen.Shared != 0) {
		return false
	}
	if before.hasBlob() && seen.hasBlob() {
		return isCompared(p.Class, before) || before.Time == seen.Time
	}
	if p.Opened {
		return !p.Unstamped && p.Stamp == seen.stamp()
	}
	return isSameFile && (before.Kept != "" || p.SameContent || p.Stamp == seen.stamp())
}

// cut ends every pending path, calls between, and begins again in task those that can still be written. One copy of
// such a file serves as both the end of one change and the start of the next, so that the two fit.
func (r *recorder) cut(task *Task, between func()) {
	r.settleAll()
	defer r.doors.shut()
	carried := map[*pending]sighting{}
	for path, p := range r.pending {
		seen := r.look(path)
		if seen.Kind == File && !p.SameContent {
			delete(r.saver.known, path) // a write through a mapping may not show in the stamp
			if err := r.saver.beforeWriting(task, p.Class, &seen); err != nil {
				seen.LeftOut = true
				r.store.notifyOnce(fmt.Sprintf("undo cannot restore %s, which a program keeps open: %v", path, err))
			}
		}
		r.note(p, seen)
		carried[p] = seen
	}
	for _, move := range r.moves {
		r.activity.write(entry{Dropped: &move.Change})
	}
	r.windows.finishAll()

	between()

	clear(r.left)
	r.links.found = nil
	r.windows.restartAll()
	for p, seen := range carried {
		p.Fresh = p.Fresh && seen.Kind == ""
		p.Before = seen.State
		p.Stamp = seen.stamp()
		p.Opened = !p.SameContent
		p.Unstamped = !p.SameContent
		p.Unclear = hasOtherWriter(seen)
		p.nextLook = time.Time{}
		r.sorter.vet(p.Path, &p.Before)
		r.activity.write(entry{Intent: &p.intent})
	}
	for _, move := range r.moves {
		r.activity.write(entry{Intent: &move.intent})
	}
}
