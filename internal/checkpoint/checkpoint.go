// Package checkpoint knows what became of every file in a project, whichever
// program changed it, and can put it back. It needs no git and never touches .git.
//
// A Tracker holds the tree as last seen, with every content saved. It looks again
// before and after each of an agent's calls: what changed in between is the
// agent's, and goes in the task's journal; anything else is the user's. A look
// costs what changed where the kernel can say what did, and otherwise a scan.
//
// A project's store is a directory:
//
//	project    its path, and by its time when it was last used
//	blobs/     contents (blobs.go)
//	index      a tree, so that the next session need not read every file (tree.go)
//	tasks/     a journal for each task that changed something (task.go)
//	live/      what each running process would need after a kill (live.go)
package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// Options locate a project and its store.
type Options struct {
	Root  string // a real path
	Store string // this project's own, beside those of others
	// Exclude are directories that are never looked at, should they be in the project.
	Exclude []string
	// Ignored makes a function that says whether git ignores a path below Root.
	// The function is used for one look, from several goroutines.
	Ignored func() func(path string, dir bool) bool
	// Head names the commit that is checked out, or gives "".
	Head func() string
}

// limits are in bytes.
type limits struct {
	file    int64 // a larger file is left out
	ignored int64 // once this much of the project is held, further ignored files are left out
	all     int64 // and after this much, any
	history int64 // of contents that only old tasks need
}

// A Tracker follows one project. It is safe for concurrent use.
type Tracker struct {
	opts     Options
	limits   limits
	excluded []Path
	blobs    *blobs
	buffers  sync.Pool
	feedOnly bool

	start   func()
	ready   chan struct{}
	started atomic.Bool
	closing atomic.Bool
	seen    atomic.Int64 // entries looked at
	held    atomic.Int64 // bytes in the tree

	mu      sync.Mutex
	size    int
	err     error // why there is no baseline
	tree    *node
	watcher *watcher
	noWatch bool
	live    *live
	doubt   bool   // a look failed, so the next must take nothing on trust
	leftOut []Path // by the baseline, and not by the one before

	task     *task
	spans    [][2]int64 // when agents were at work during the task, in Unix nanoseconds
	working  int        // agents at work now
	changes  []Change   // the agents', in this task
	reported int        // how many of them an agent has been told of
	touched  []Path     // by anyone, for Since
	forgot   int        // how many were dropped from the start of touched

	turns turns
}

// New makes a tracker, which does nothing until it is started or first needed.
func New(opts Options) *Tracker {
	t := &Tracker{opts: opts, ready: make(chan struct{}), blobs: &blobs{dir: filepath.Join(opts.Store, "blobs")},
		limits: limits{file: 64 << 20, ignored: 1 << 30, all: 8 << 30, history: 1 << 30}}
	for _, dir := range append(slices.Clone(opts.Exclude), opts.Store) {
		if rel, err := filepath.Rel(opts.Root, dir); err == nil && filepath.IsLocal(rel) {
			t.excluded = append(t.excluded, Path(filepath.ToSlash(rel)))
		}
	}
	t.start = sync.OnceFunc(func() {
		t.started.Store(true)
		go func() {
			defer close(t.ready)
			t.err = t.baseline()
			if t.err != nil {
				t.err = t.failure(t.err)
			}
		}()
	})
	return t
}

func (t *Tracker) failure(err error) error {
	if errors.Is(err, syscall.ENOSPC) {
		return fmt.Errorf("cannot keep checkpoints in %s: %w; earlier ones are whole, so free some space and try again", t.opts.Store, syscall.ENOSPC)
	}
	return fmt.Errorf("cannot keep checkpoints in %s: %w", t.opts.Store, err)
}

// Start begins the baseline in the background.
func (t *Tracker) Start() { t.start() }

// Wait returns when the baseline is done. Meanwhile it tells progress, which may
// be nil, how many files have been looked at.
func (t *Tracker) Wait(ctx context.Context, progress func(files int)) error {
	t.start()
	select {
	case <-t.ready:
		return t.err
	default:
	}
	for pause := time.Second; ; pause = min(2*pause, 10*time.Second) {
		select {
		case <-t.ready:
			return t.err
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pause):
			if progress != nil {
				progress(int(t.seen.Load()))
			}
		}
	}
}

// Size is the number of entries that the baseline looked at. Wait first.
func (t *Tracker) Size() int { return t.size }

func (t *Tracker) baseline() (err error) {
	if t.closing.Load() {
		return errClosed
	}
	if t.feedOnly {
		t.tree = &node{State: State{Kind: Dir}}
		return t.scanAfresh()
	}
	t.live, err = t.join()
	if err != nil {
		return err
	}
	if err := t.blobs.load(); err != nil {
		return err
	}
	if err := t.recoverKilled(); err != nil {
		return err
	}
	index := filepath.Join(t.opts.Store, "index")
	data, _ := os.ReadFile(index)
	t.tree, err = decodeTree(data)
	if err != nil { // it is only a cache
		t.tree = &node{State: State{Kind: Dir}}
	}
	t.trustOnlySaved(t.tree)
	known := t.leftOutPaths()
	if err := cmp.Or(t.scanAfresh(), t.blobs.flush()); err != nil {
		return err
	}
	t.leftOut = slices.DeleteFunc(t.leftOutPaths(), func(p Path) bool {
		_, found := slices.BinarySearch(known, p)
		return found
	})
	// Even a baseline that was cut short saves the next one work.
	data = encodeTree(t.tree)
	if err := cmp.Or(os.WriteFile(t.live.base(), data, 0o600), writeWhole(index, data)); err != nil {
		return err
	}
	if t.closing.Load() {
		return errClosed
	}
	return t.prune()
}

func (t *Tracker) scanAfresh() error {
	if !t.noWatch {
		t.watcher = newWatcher(t.opts.Root)
	}
	s := t.newScan(t.watcher)
	s.afresh = true
	err := s.whole(t.tree)
	t.size = int(t.seen.Load())
	return err
}

var errClosed = errors.New("the session is ending")

// writeWhole replaces a file without waiting for the disk.
func writeWhole(name string, data []byte) error {
	f, err := os.CreateTemp(filepath.Dir(name), "part-")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	_, err = f.Write(data)
	err = cmp.Or(err, f.Close())
	if err != nil {
		return err
	}
	// Renaming over a file makes ext4 flush the new one first.
	os.Remove(name)
	return os.Rename(f.Name(), name)
}

// trustOnlySaved has every file read again whose content is not in the store.
func (t *Tracker) trustOnlySaved(tree *node) {
	t.held.Store(0)
	for _, n := range tree.all("") {
		if n.hasBlob() {
			t.held.Add(n.Size)
			if !t.blobs.has(n.Hash) {
				n.stamp = 0
			}
		}
	}
}

func (t *Tracker) leftOutPaths() (paths []Path) {
	for path, n := range t.tree.all("") {
		if _, name := path.split(); n.LeftOut && name != ".git" {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

// NewlyLeftOut names, once, what the baseline leaves out and the last one did not. Wait first.
func (t *Tracker) NewlyLeftOut() (paths []Path) {
	t.mu.Lock()
	defer t.mu.Unlock()
	paths = t.leftOut
	t.leftOut = nil
	return paths
}

// look brings the tree up to date. What has changed is the agents' if one is at work.
func (t *Tracker) look() error {
	paths, complete := t.watcher.touched()
	if complete && len(paths) == 0 && !t.doubt {
		return nil
	}
	if t.watcher.broken() {
		t.watcher.close()
		t.watcher = nil
	}
	if t.doubt {
		t.trustOnlySaved(t.tree)
	}
	s := t.newScan(t.watcher)
	var err error
	if complete {
		s.some(t.tree, paths)
	}
	if !complete || t.doubt || s.linked.Load() {
		err = s.whole(t.tree)
	}
	return t.accept(s.changes, err, func(Change) bool { return t.working > 0 })
}

// sweep scans everything, for what no watch tells of: a write through a link from
// outside the project, or through a mapping that is still open. Whose such a
// change is goes by its time.
func (t *Tracker) sweep() error {
	if err := t.look(); err != nil || t.watcher == nil {
		return err
	}
	s := t.newScan(t.watcher)
	err := s.whole(t.tree)
	return t.accept(s.changes, err, func(c Change) bool {
		const tick = int64(10 * time.Millisecond) // the kernel's clock for files lags by up to this
		return slices.ContainsFunc(t.spans, func(span [2]int64) bool {
			return span[0]-tick <= c.changed && (c.changed <= span[1] || span[1] == 0)
		})
	})
}

// accept writes down what a scan found. The journal is written even if the new
// contents could not be saved, since undo needs only the old.
func (t *Tracker) accept(changes []Change, err error, byAgent func(Change) bool) error {
	err = cmp.Or(err, t.blobs.flush())
	for _, c := range changes {
		t.touched = append(t.touched, c.Path)
		if byAgent(c) {
			t.changes = append(t.changes, c)
		}
	}
	if len(t.touched) > 100_000 {
		t.forgot = t.forgot + len(t.touched)
		t.touched = nil
	}
	if t.task != nil {
		err = cmp.Or(err, t.task.catchUp(t.changes))
	}
	if len(changes) > 0 && !t.feedOnly {
		err = cmp.Or(err, t.live.saw(changes))
	}
	t.doubt = err != nil
	if t.doubt {
		return t.failure(err)
	}
	return nil
}

// Content gives a saved file's content.
func (t *Tracker) Content(s State) ([]byte, error) {
	if s.Kind == "" {
		return nil, nil
	}
	return t.blobs.read(s.Hash)
}

// Close takes a last look if an agent was still at work, and lets go of the store.
func (t *Tracker) Close() (err error) {
	select {
	case <-t.ready:
		t.mu.Lock()
		if t.err == nil && !t.closing.Load() && t.working > 0 {
			err = t.look()
		}
		t.mu.Unlock()
	default:
	}
	if t.closing.Swap(true) {
		return nil
	}
	t.start()
	<-t.ready
	t.mu.Lock()
	defer t.mu.Unlock()
	err = errors.Join(err, t.closeTask())
	t.watcher.close()
	t.watcher = nil
	t.blobs.closePack()
	if t.live != nil {
		t.live.leave()
	}
	return err
}
