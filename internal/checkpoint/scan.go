package checkpoint

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/exarch-go/exarch/internal/derived"
	"github.com/exarch-go/exarch/internal/filestamp"
	"github.com/exarch-go/exarch/internal/walk"
)

// A scan is one pass that brings a scanner's tree up to date with the disk, and notes the differences.
// Several goroutines share it, and each directory's node belongs to the one that lists it.
type scan struct {
	*scanner
	// isBaseline decides again what is left out, instead of keeping to what the tree says, and notes no changes.
	isBaseline bool
	isIgnored  func(path string, dir bool) bool

	foundHardLink atomic.Bool // a changed file has other names, of which no watch tells

	mu      sync.Mutex
	changes []Change
}

func (s *scanner) newScan() *scan { return &scan{scanner: s, isIgnored: s.ignored()} }

// A slot is a name in a directory, both on the disk and in the tree.
type slot struct {
	dir    *sharedDir
	parent *node
	name   string
	path   Path
}

// A subdir is a directory that is waiting to be listed. It is a user of its parent's handle.
type subdir struct {
	slot
	node *node
}

// everything looks at the whole project.
func (s *scan) everything() error {
	root, err := os.OpenRoot(s.root)
	if errors.Is(err, fs.ErrNotExist) && !s.isBaseline {
		s.removeMissing(s.tree, "", nil)
		s.watcher.giveUp() // nothing would tell of the root's return
		return nil
	}
	if err != nil {
		return err
	}
	walk.Parallel(s.list(root, s.tree, ""), s.enter)
	return nil
}

// paths looks at the paths that a watch has named, and at all below them.
func (s *scan) paths(paths []Path) {
	namesByDir := map[Path][]string{}
	for _, path := range paths {
		dir, name := path.split()
		namesByDir[dir] = append(namesByDir[dir], name)
	}
	for _, dir := range slices.Sorted(maps.Keys(namesByDir)) { // so parents come first
		walk.Parallel(s.names(dir, namesByDir[dir]), s.enter)
	}
}

// names reads some entries of a directory again, whatever their stamps, and returns those that are to be entered.
func (s *scan) names(path Path, names []string) []subdir {
	n := s.tree.find(path)
	if n == nil || n.Kind != Dir || n.LeftOut {
		return nil
	}
	dir, err := descend(s.root, path)
	if err != nil {
		return nil // if it has gone, its own parent's watch has said so
	}
	for _, name := range names {
		if child := n.children[name]; child != nil {
			child.stamp = 0
		}
	}
	return s.checkEntries(dir, n, path, names)
}

// enter lists a subdirectory. One that cannot be read keeps what was last seen in it.
func (s *scan) enter(sub subdir) []subdir {
	dir, err := openDir(sub.dir.Root, sub.name)
	sub.dir.release()
	if err != nil {
		return nil
	}
	return s.list(dir, sub.node, sub.path)
}

// list looks at every entry of a directory, and returns those that are to be entered. It takes over the handle.
func (s *scan) list(dir *os.Root, n *node, path Path) []subdir {
	s.watcher.add(n, filepath.Join(s.root, string(path)), path) // first, so that no change falls in between
	names, err := sortedNames(dir)
	if err != nil {
		dir.Close()
		return nil
	}
	s.removeMissing(n, path, names)
	return s.checkEntries(dir, n, path, names)
}

func sortedNames(dir *os.Root) ([]string, error) {
	f, err := dir.Open(".")
	if err != nil {
		return nil, err
	}
	defer f.Close()
	names, err := f.Readdirnames(-1)
	slices.Sort(names)
	return names, err
}

// removeMissing takes out of a directory's node every child whose name is not among the sorted names.
func (s *scan) removeMissing(n *node, path Path, names []string) {
	for name := range n.children {
		if _, found := slices.BinarySearch(names, name); !found {
			s.replace(slot{parent: n, name: name, path: path.join(name)}, nil, 0)
		}
	}
}

// checkEntries looks at some names in a directory, and returns those that are to be entered. It takes over the handle.
func (s *scan) checkEntries(handle *os.Root, n *node, path Path, names []string) (subdirs []subdir) {
	dir := share(handle)
	defer dir.release()
	for _, name := range names {
		if s.stopped.Load() {
			break
		}
		at := slot{dir: dir, parent: n, name: name, path: path.join(name)}
		if child := s.check(at); child != nil && child.Kind == Dir && !child.LeftOut {
			dir.retain()
			subdirs = append(subdirs, subdir{slot: at, node: child})
		}
	}
	slices.Reverse(subdirs) // the walk takes the last one first
	return subdirs
}

// check looks at one name, and returns the node that is then in the tree. It returns nil if it could not look.
func (s *scan) check(at slot) *node {
	info, err := at.dir.Lstat(at.name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	s.seen.Add(1)
	kind := kindOf(info)
	if kind == "" || kind == Pipe || slices.Contains(s.excluded, at.path) {
		return s.replace(at, nil, 0)
	}

	old := at.parent.children[at.name]
	status := filestamp.StatusOf(info)
	file := sighting{State: stateOf(info), path: at.path.absolute(pathOf(s.root)), info: info}
	next := node{}
	switch {
	case strings.EqualFold(at.name, ".git"):
		file.State = State{Kind: Dir, LeftOut: true}
	case kind == Dir:
		file.LeftOut = s.leavesOutDir(at, old)
		s.readAttributes(&file)
	case s.isCurrent(old, shortStamp(info)):
		s.complete(old, file)
		return old
	default:
		if file.stamp().Settled() == file.stamp() {
			next.stamp = shortStamp(info)
		}
		s.readContent(at, old, &file)
		if status.Links > 1 && differs(old.state(), file.State) {
			s.foundHardLink.Store(true)
		}
	}
	next.State = file.State
	return s.replace(at, new(next), status.Changed)
}

func differs(old, next State) bool { return old.LeftOut != next.LeftOut || !old.same(next) }

func (s *scan) readAttributes(file *sighting) {
	if s.blobs != nil {
		file.readAttributes(s.blobs)
	}
}

// complete adds what an index does not hold to the node of a file that has not changed.
func (s *scan) complete(n *node, file sighting) {
	if n.Owner != "" || s.blobs == nil {
		return
	}
	s.readAttributes(&file)
	file.Hash = n.Hash
	file.Size = n.Size
	file.LeftOut = n.LeftOut
	n.State = file.State
}

// leavesOutDir decides once for each directory and session, so that a change of the ignore rules is no change of files.
func (s *scan) leavesOutDir(at slot, old *node) bool {
	if old.state().Kind == Dir && !s.isBaseline {
		return old.LeftOut
	}
	return derived.IsOutputName(at.name) && s.isIgnored(string(at.path), true)
}

// isCurrent reports whether a file need not be read again. A baseline gives one that was left out another chance.
func (s *scan) isCurrent(old *node, stamp uint64) bool {
	if old == nil || old.stamp != stamp {
		return false
	}
	return !old.LeftOut || !s.isBaseline
}

// readContent saves a file or a link and completes its state, or else marks it as left out.
func (s *scan) readContent(at slot, old *node, file *sighting) {
	if s.blobs == nil {
		// With no content to compare, any file that is looked at again counts as changed.
		file.LeftOut = true
		file.Time = s.seen.Load()
		return
	}
	if file.Kind == Link {
		file.readLink(s.blobs)
		return
	}
	file.readAttributes(s.blobs)
	if file.Size <= s.limits.file && s.hasRoomFor(at.path, old) && s.save(at, file) == nil {
		return
	}
	file.Hash = file.stampHash()
	file.LeftOut = true
}

func (s *scan) save(at slot, file *sighting) error {
	f, err := openFile(at.dir.Root, at.name, file.info)
	if err != nil {
		return err
	}
	defer f.Close()
	return s.blobs.putFile(f, &file.State)
}

// hasRoomFor applies the limits on the whole project. A file that has been saved before stays covered.
func (s *scan) hasRoomFor(path Path, old *node) bool {
	saved := s.savedBytes.Load()
	if old.state().hasBlob() || saved < s.limits.ignored {
		return true
	}
	return saved < s.limits.all && !s.isIgnored(string(path), false)
}

// replace puts next, which may be nil, in the tree, and returns the node that is then there.
// changed is when that happened, if it is known.
func (s *scan) replace(at slot, next *node, changed int64) *node {
	old := at.parent.children[at.name]
	if differs(old.state(), next.state()) {
		s.note(Change{Path: at.path, Before: old.state(), After: next.state(), changed: changed})
	}
	if old != nil && next != nil && old.Kind == next.Kind && old.LeftOut == next.LeftOut {
		// The old node stays, with its children and its watch.
		old.State = next.State
		old.stamp = next.stamp
		return old
	}
	if old != nil {
		for path, gone := range old.all(at.path) {
			s.watcher.remove(gone)
			if gone != old {
				s.note(Change{Path: path, Before: gone.State})
			}
		}
	}
	at.parent.set(at.name, next)
	return next
}

func (s *scan) note(change Change) {
	if change.Before.hasBlob() {
		s.savedBytes.Add(-change.Before.Size)
	}
	if change.After.hasBlob() {
		s.savedBytes.Add(change.After.Size)
	}
	if s.isBaseline { // a baseline is nobody's change
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.changes = append(s.changes, change)
}

// shortStamp sums up everything that a write to the file would alter. It is never 0.
func shortStamp(info fs.FileInfo) (stamp uint64) {
	status := filestamp.StatusOf(info)
	const goldenRatio = 0x9e3779b97f4a7c15 // the usual multiplier for spreading bits
	parts := [...]uint64{
		status.Inode,
		uint64(status.Changed),
		uint64(info.Size()),
		uint64(info.ModTime().UnixNano()),
		uint64(info.Mode()),
	}
	for _, part := range parts {
		stamp = (stamp ^ part) * goldenRatio
		stamp ^= stamp >> 32
	}
	return stamp | 1
}
