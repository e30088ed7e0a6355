package checkpoint

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/exarch-go/exarch/internal/derived"
)

// An Earlier is a path of the project as it would be if some tasks were undone.
type Earlier struct {
	Path    Path // below the root
	Was, Is State
	Class   Class
	// Lost says why Was is not known, if it is not.
	Lost string
	// Content writes what a file held, or where a link led.
	Content func(io.Writer) error
}

// Earlier works out an undo of some tasks, and changes nothing. It lists, parents first, each path that would differ.
// Git's own files and tools' caches are left out.
func (t *Tracker) Earlier(ctx context.Context, taskIDs []string) (list []Earlier, err error) {
	if err := t.lockWhenOpen(ctx); err != nil {
		return nil, err
	}
	defer t.mu.Unlock()
	t.cut()
	changes, err := t.store.changesToFiles(taskIDs)
	if err != nil {
		return nil, t.store.explain(err)
	}

	p := &planner{tools: t.recorder.tools}
	defer p.doors.shut()
	p.playBack(changes)
	for _, move := range p.left {
		if !move.Harmless && move.Path.isWithin(t.store.root) {
			list = append(list, Earlier{Path: move.Path.relative(t.store.root), Class: move.Class, Lost: move.Left})
		}
	}
	list = p.listEarlier(list, p.model.at(t.store.root), t.store.root)
	return list, errors.Join(p.err, t.store.blobs.flush())
}

// changesToFiles returns those of some tasks that are in effect, oldest first.
func (s *store) changesToFiles(taskIDs []string) (changes []Change, err error) {
	if err := s.blobs.load(); err != nil { // another process may have added the contents
		return nil, err
	}
	for _, id := range taskIDs {
		j, err := s.readJournal(id)
		if errors.Is(err, fs.ErrNotExist) {
			continue // the task changed nothing
		}
		if err != nil {
			return nil, err
		}
		changes = append(changes, j.inEffect.changes...)
	}
	return slices.DeleteFunc(changes, func(c Change) bool {
		return c.Class.isGit() || c.Class == ChildTree || c.Class == ToolCache || c.isToSharedMemory()
	}), nil
}

// listEarlier adds what differs from the disk below a spot, which the model has at a path.
func (p *planner) listEarlier(list []Earlier, dir *spot, dirPath Path) []Earlier {
	for _, s := range dir.sortedChildren() {
		path := dirPath.join(s.name)
		isDisplaced := s.origin != path
		if isDisplaced {
			p.spellOutMove(s, path)
		}
		isKnown := s.Left == "" || s.Harmless
		if s.loaded && (isDisplaced || !isKnown || !p.keepsContent(s) || s.want.Mode != s.seen.Mode) {
			list = p.addEarlier(list, s, path)
		}
		if s.name != ".git" {
			list = p.listEarlier(list, s, path)
		}
	}
	return list
}

// spellOutMove gives a spot that is at another path on the disk a child for each entry at either of the two.
func (p *planner) spellOutMove(s *spot, path Path) {
	p.load(s)
	if s.sort == (Sort{}) {
		s.sort = s.parent.sort
	}
	for _, place := range []sighting{s.seen, glance(path)} {
		if place.Kind != Dir {
			continue
		}
		names, _ := place.names()
		for _, name := range names {
			s.child(name)
		}
	}
}

func (p *planner) addEarlier(list []Earlier, s *spot, path Path) []Earlier {
	rel := path.relative(p.store.root)
	earlier := Earlier{Path: rel, Was: s.want, Is: glance(path).State, Class: s.sort.Class}
	switch {
	case derived.InCache(string(rel)) || s.name == ".git":
		return list
	case s.Left != "" && !s.Harmless:
		earlier.Lost = s.Left
	case s.want.Kind == "" && earlier.Is.Kind == "":
		return list
	case !s.want.isFileOrLink():
	case s.replaced && !p.store.has(s.want):
		earlier.Lost = leftLost.Left
	case s.replaced || s.want.Kind == Link:
		earlier.Content = p.store.savedContent(s.want)
	default:
		earlier.Content = s.seen.writeTo
	}
	return append(list, earlier)
}

func (s *store) savedContent(file State) func(io.Writer) error {
	if s.isKept(file) {
		return glance(pathOf(s.keptPath(file.Kept))).writeTo
	}
	return func(w io.Writer) error { return s.blobs.writeTo(w, file.Hash) }
}

func (s sighting) writeTo(w io.Writer) error {
	if s.info == nil {
		return errLost
	}
	return s.read(func(file *os.File) error {
		_, err := io.Copy(w, file)
		return err
	})
}

// A Version counts the changes that agents have made to a project.
type Version struct {
	// Sources includes installed packages. Output is the rest of what tools make, but for their caches.
	Sources, Output int
}

// Version returns the counts so far.
func (t *Tracker) Version() Version {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.opening.succeeded() && !t.closing.Load() {
		t.catchUp()
	}
	return t.activity.version
}

func (v *Version) count(c Change, root Path) {
	rel := string(c.Path.relative(root))
	switch {
	case c.isEmpty() || derived.InCache(rel):
	case c.isReported(root) || (c.Class == Output && derived.PackageTree(rel) != ""):
		v.Sources++
	case c.Class == Output:
		v.Output++
	}
}
