package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/exarch-go/exarch/internal/state"
)

// A store is one project's directory of checkpoints, which several processes may use at once:
//
//	project    its path, and by its time when it was last used
//	lock       leased while a process joins, recovers, prunes or undoes
//	blobs/     contents (blobs.go)
//	index      a tree, so that the next session need not read every file (index.go)
//	tasks/     a journal for each task that changed something (task.go)
//	live/      what each running process would need after a kill (live.go)
type store struct {
	dir        string
	blobs      *blobs
	maxHistory int64 // bytes of contents that only old tasks need
}

func newStore(dir string) *store {
	return &store{dir: dir, blobs: &blobs{dir: filepath.Join(dir, "blobs")}, maxHistory: 1 << 30}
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
func (s *store) join(project string) (*liveLog, error) {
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
	if err := replaceQuickly(s.path("project"), []byte(project)); err != nil {
		return nil, err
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
