package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/state"
)

// A store is one project's directory of checkpoints, which several processes may use at once:
//
//	project    its path, and by its time when it was last used
//	lock       leased while a process joins, recovers, prunes or undoes
//	tasks/     a journal for each task that changed something (journal.go)
//	undoing    names the task whose undo or redo has not finished (undo.go)
//	blobs/     contents (blobs.go)
//	kept/      links to files that have been removed (kept.go)
//	left/      earlier versions of the files that an undo had to leave (undoing.go)
//	index      a tree, so that the next session need not scan every file (index.go)
//	live/      what each running process would need after a kill (live.go)
type store struct {
	dir        string
	root       Path
	excluded   []string
	blobs      *blobs
	maxHistory int64 // in bytes

	notify   func(news string)
	notified sync.Map
}

func newStore(opts Options) *store {
	// Kept files are reached by paths that may have no symbolic link in them.
	dir := grant.RealPath(opts.Store)
	s := &store{
		dir:        dir,
		root:       pathOf(opts.Root),
		excluded:   opts.Exclude,
		blobs:      &blobs{dir: filepath.Join(dir, "blobs")},
		maxHistory: 10 << 30,
		notify:     opts.Notify,
	}
	if s.notify == nil {
		s.notify = func(string) {}
	}
	return s
}

func (s *store) notifyOnce(news string) {
	if _, told := s.notified.LoadOrStore(news, true); !told {
		s.notify(news)
	}
}

func (s *store) path(name string) string { return filepath.Join(s.dir, name) }

// explain words an error for the user. It passes nil through.
func (s *store) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, syscall.ENOSPC):
		err = fmt.Errorf("%w; earlier ones are whole, so free some space and try again", syscall.ENOSPC)
	}
	return fmt.Errorf("cannot keep checkpoints in %s: %w", s.dir, err)
}

// lock keeps other processes from joining, recovering, pruning or undoing until the lease is released.
func (s *store) lock() (*state.Lease, error) {
	return state.Await(context.Background(), s.path("lock"))
}

// join creates the store if need be, and makes this process known as one of its users.
func (s *store) join() (live *liveLog, err error) {
	err = s.withRoom(func() (err error) {
		live, err = s.tryToJoin()
		return err
	})
	return live, err
}

func (s *store) tryToJoin() (*liveLog, error) {
	for _, dir := range []string{"blobs", "tasks", "live"} {
		if err := os.MkdirAll(s.path(dir), 0o700); err != nil {
			return nil, err
		}
	}
	lease, err := s.lock()
	if err != nil {
		return nil, err
	}
	defer lease.Release()
	if os.Chtimes(s.path("project"), time.Time{}, time.Now()) != nil {
		if err := replaceQuickly(s.path("project"), []byte(s.root.native())); err != nil {
			return nil, err
		}
	}
	return newLiveLog(s.path("live"))
}

// readIndex returns the tree that the last session saw, or an empty one, since the index is only a cache.
func (s *store) readIndex() *node {
	tree, err := readTree(s.path("index"))
	if err != nil {
		return emptyTree()
	}
	return tree
}

func (s *store) writeIndex(index []byte) error { return replaceQuickly(s.path("index"), index) }

// replaceQuickly replaces a file without waiting for the disk. A reader may find it missing, but never in part.
func replaceQuickly(path string, data []byte) error {
	f, err := os.CreateTemp(filepath.Dir(path), "part-")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	_, writeErr := f.Write(data)
	closeErr := f.Close()
	if err := cmp.Or(writeErr, closeErr); err != nil {
		return err
	}
	// Renaming over a file makes ext4 flush the new one first.
	os.Remove(path)
	return os.Rename(f.Name(), path)
}
