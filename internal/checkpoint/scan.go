package checkpoint

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// derived names the directories that tools fill and can fill again. They are
// left out if git ignores them.
var derived = []string{
	"node_modules", "bower_components", ".pnpm-store", ".next", ".nuxt", ".svelte-kit", ".turbo", ".parcel-cache", ".angular",
	"vendor", "target", "build", "dist", "out", "obj", "_build", ".build", "deps", "coverage", ".cache",
	".venv", "venv", "__pycache__", ".tox", ".nox", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".pixi",
	".gradle", "Pods", "DerivedData", ".dart_tool", ".stack-work", "dist-newstyle", ".zig-cache", "zig-out", ".direnv",
}

// A scan brings a tree up to date with the disk, and notes the differences.
//
// It runs with the user's authority in a directory that the agent can change
// meanwhile. So it moves only through handles, one name at a time, and checks
// that what it opened is what it had looked at. It never follows a link.
type scan struct {
	*Tracker
	watcher *watcher // may be nil
	// afresh decides again what is left out, instead of keeping to what the tree says.
	afresh  bool
	ignored func(path string, dir bool) bool
	helpers chan struct{}

	linked atomic.Bool // a changed file has other names, of which no watch tells

	mu      sync.Mutex
	changes []Change
}

func (t *Tracker) newScan(w *watcher) *scan {
	return &scan{
		Tracker: t,
		watcher: w,
		ignored: t.opts.Ignored(),
		helpers: make(chan struct{}, min(runtime.GOMAXPROCS(0), 8)-1),
	}
}

// whole looks at everything.
func (s *scan) whole(tree *node) error {
	root, err := os.OpenRoot(s.opts.Root)
	if errors.Is(err, fs.ErrNotExist) && !s.afresh {
		for name := range tree.children {
			s.replace(tree, name, Path(name), nil, 0)
		}
		s.watcher.giveUp() // nothing would tell of the root's return
		return nil
	} else if err != nil {
		return err
	}
	defer root.Close()
	s.list(root, tree, "")
	return nil
}

// some looks at the paths that a watch has named, and at all below them.
func (s *scan) some(tree *node, paths []Path) {
	slices.SortFunc(paths, func(a, b Path) int {
		dirA, _ := a.split()
		dirB, _ := b.split()
		return cmp.Compare(dirA, dirB)
	})
	var dir *os.Root
	var at Path
	for _, path := range paths {
		parentPath, name := path.split()
		parent := tree.find(parentPath)
		if parent == nil || parent.Kind != Dir || parent.LeftOut {
			continue
		}
		if dir == nil || at != parentPath {
			closeDir(dir)
			// If it has gone, its own parent's watch has said so.
			dir, _ = descend(s.opts.Root, parentPath, nil)
			if dir == nil {
				continue
			}
			at = parentPath
		}
		if old := parent.children[name]; old != nil {
			old.stamp = 0
		}
		if n := s.entry(dir, parent, name, path); n != nil {
			s.enter(dir, n, name, path)
		}
	}
	closeDir(dir)
}

func closeDir(dir *os.Root) {
	if dir != nil {
		dir.Close()
	}
}

var errMoved = errors.New("it is no longer what it was")

// descend opens a directory below the root. visit, if set, sees each one on the way before it is opened.
func descend(root string, path Path, visit func(parent *os.Root, name string, path Path)) (*os.Root, error) {
	dir, err := os.OpenRoot(root)
	at := Path("")
	for _, name := range path.names() {
		if err != nil {
			break
		}
		parent := dir
		at = at.join(name)
		if visit != nil {
			visit(parent, name, at)
		}
		dir, err = openDir(parent, name)
		parent.Close()
	}
	return dir, err
}

func openDir(parent *os.Root, name string) (*os.Root, error) {
	info, err := parent.Lstat(name)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return nil, errMoved
	}
	dir, err := parent.OpenRoot(name + "/.") // which cannot wait on a pipe put in its place
	if err != nil {
		return nil, err
	}
	if opened, err := dir.Stat("."); err != nil || !os.SameFile(info, opened) {
		dir.Close()
		return nil, cmp.Or(err, errMoved)
	}
	return dir, nil
}

func openFile(dir *os.Root, name string, seen fs.FileInfo, flag int) (*os.File, error) {
	f, err := dir.OpenFile(name, flag|noWait, 0)
	if err != nil {
		return nil, err
	}
	if opened, err := f.Stat(); err != nil || !os.SameFile(seen, opened) || !opened.Mode().IsRegular() {
		f.Close()
		return nil, cmp.Or(err, errMoved)
	}
	return f, nil
}

// enter scans a directory. One that cannot be read keeps what was last seen in it.
func (s *scan) enter(parent *os.Root, n *node, name string, path Path) {
	if dir, err := openDir(parent, name); err == nil {
		defer dir.Close()
		s.list(dir, n, path)
	}
}

func (s *scan) list(dir *os.Root, n *node, path Path) {
	s.watcher.add(n, filepath.Join(s.opts.Root, string(path)), path) // first, so that no change falls in between
	f, err := dir.Open(".")
	if err != nil {
		return
	}
	names, err := f.Readdirnames(-1)
	f.Close()
	if err != nil {
		return
	}
	slices.Sort(names)
	for name := range n.children {
		if _, found := slices.BinarySearch(names, name); !found {
			s.replace(n, name, path.join(name), nil, 0)
		}
	}
	var helpers sync.WaitGroup
	for _, name := range names {
		if s.closing.Load() {
			break
		}
		below := path.join(name)
		child := s.entry(dir, n, name, below)
		if child == nil {
			continue
		}
		select {
		case s.helpers <- struct{}{}:
			helpers.Go(func() {
				s.enter(dir, child, name, below)
				<-s.helpers
			})
		default:
			s.enter(dir, child, name, below)
		}
	}
	helpers.Wait()
}

// entry looks at one name. It returns the node of a directory that is to be entered.
func (s *scan) entry(dir *os.Root, parent *node, name string, path Path) *node {
	old := parent.children[name]
	info, err := dir.Lstat(name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	s.seen.Add(1)
	kind := kindOf(info)
	if kind == "" || slices.Contains(s.excluded, path) {
		s.replace(parent, name, path, nil, 0)
		return nil
	}
	status := statusOf(info)
	next := &node{State: State{Kind: kind, Mode: info.Mode() & modeBits}, stamp: status.stamp(info)}
	switch {
	case strings.EqualFold(name, ".git"):
		next.State = State{Kind: Dir, LeftOut: true}
		next.stamp = 0
	case kind == Dir:
		next.stamp = 0
		if old.state().Kind == Dir && !s.afresh {
			next.LeftOut = old.LeftOut
		} else {
			next.LeftOut = slices.Contains(derived, name) && s.ignored(string(path), true)
		}
	case old != nil && old.stamp == next.stamp && !(old.LeftOut && s.afresh):
		return nil
	default:
		s.read(dir, name, path, info, old, next)
		if status.links > 1 && next.State != old.state() {
			s.linked.Store(true)
		}
	}
	if n := s.replace(parent, name, path, next, status.changed); n.Kind == Dir && !n.LeftOut {
		return n
	}
	return nil
}

// read saves a file or a link, or else marks it as left out.
func (s *scan) read(dir *os.Root, name string, path Path, info fs.FileInfo, old, next *node) {
	// A clock ticks coarsely, and a second write within the tick leaves the same stamp.
	tick := 20 * time.Millisecond
	changed := statusOf(info).changed
	if changed%int64(time.Second) == 0 {
		tick = 2 * time.Second
	}
	if time.Since(time.Unix(0, changed)) < tick {
		next.stamp = 0
	}
	if s.feedOnly { // any file that is looked at again counts as changed
		next.LeftOut = true
		next.Size = s.seen.Load()
		return
	}
	if next.Kind == Link {
		target, _ := dir.Readlink(name)
		next.Mode = 0
		next.Size = int64(len(target))
		next.Hash = s.blobs.put([]byte(target))
		return
	}
	held := s.held.Load()
	fits := old.state().hasBlob() || held < s.limits.ignored || held < s.limits.all && !s.ignored(string(path), false)
	if !fits || info.Size() > s.limits.file || s.save(dir, name, info, &next.State) != nil {
		next.LeftOut = true
		next.Size = info.Size()
		next.Hash = sha256.Sum256(fmt.Append(nil, info.Size(), info.ModTime().UnixNano()))
	}
}

// save puts a file's content in the store, and its hash and size in state.
func (t *Tracker) save(dir *os.Root, name string, info fs.FileInfo, state *State) error {
	f, err := openFile(dir, name, info, os.O_RDONLY)
	if err != nil {
		return err
	}
	defer f.Close()
	const small = 256 << 10
	if info.Size() < small {
		buffer, _ := t.buffers.Get().(*[small]byte)
		if buffer == nil {
			buffer = new([small]byte)
		}
		defer t.buffers.Put(buffer)
		n, err := io.ReadFull(f, buffer[:info.Size()])
		if err != nil && err != io.ErrUnexpectedEOF && err != io.EOF {
			return err
		}
		state.Hash = t.blobs.put(buffer[:n])
		state.Size = int64(n)
		return nil
	}
	// Read once to see whether it is new, so that touching a large file stores nothing.
	sum := sha256.New()
	state.Size, err = io.Copy(sum, io.NewSectionReader(f, 0, info.Size()))
	if err != nil {
		return err
	}
	state.Hash = Hash(sum.Sum(nil))
	if !t.blobs.has(state.Hash) {
		state.Hash, state.Size, err = t.blobs.copy(io.NewSectionReader(f, 0, info.Size()))
	}
	return err
}

// replace puts next, which may be nil, in the tree, and returns the node that is then there.
func (s *scan) replace(parent *node, name string, path Path, next *node, changed int64) *node {
	old := parent.children[name]
	if before := old.state(); before != next.state() {
		s.note(Change{path, before, next.state(), changed})
	}
	if old != nil && next != nil && old.Kind == next.Kind && old.LeftOut == next.LeftOut {
		old.State = next.State
		old.stamp = next.stamp
		return old
	}
	if old != nil {
		for below, gone := range old.all(path) {
			s.watcher.remove(gone)
			if gone != old {
				s.note(Change{Path: below, Before: gone.State})
			}
		}
	}
	parent.set(name, next)
	return next
}

func (s *scan) note(c Change) {
	if c.Before.hasBlob() {
		s.held.Add(-c.Before.Size)
	}
	if c.After.hasBlob() {
		s.held.Add(c.After.Size)
	}
	if s.afresh { // a baseline is nobody's change
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.changes = append(s.changes, c)
}

// A status is what the system says of a file, beyond fs.FileInfo.
type status struct {
	inode, links uint64
	changed      int64 // in Unix nanoseconds; unlike the time of modification, no program can set it
	user, group  int
}

func (s status) stamp(info fs.FileInfo) (stamp uint64) {
	for _, n := range [...]uint64{s.inode, uint64(s.changed), uint64(info.Size()), uint64(info.ModTime().UnixNano()), uint64(info.Mode())} {
		stamp = (stamp ^ n) * 0x9e3779b97f4a7c15
		stamp ^= stamp >> 32
	}
	return stamp | 1
}
