package state

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// ErrHeld says that someone else has the lease.
var ErrHeld = errors.New("another process is using it")

// A Lease is an exclusive lock on a file. The kernel ends it when its process dies, so a lock file that can be
// leased again marks work that was abandoned. Two leases exclude each other within one process too.
type Lease struct {
	lock *flock.Flock
	path string
}

// Acquire takes the lease on path, and creates the file if need be. It does not wait, and fails with [ErrHeld].
func Acquire(path string) (*Lease, error) { return tryLock(flock.New(path)) }

func tryLock(lock *flock.Flock) (*Lease, error) {
	locked, err := lock.TryLock()
	if err != nil {
		return nil, err
	}
	if !locked {
		return nil, ErrHeld
	}
	return &Lease{lock: lock, path: lock.Path()}, nil
}

// Await is Acquire, but waits for the present holder.
func Await(ctx context.Context, path string) (*Lease, error) {
	const retryDelay = 20 * time.Millisecond
	lock := flock.New(path)
	var err error
	if ctx.Done() == nil {
		err = lock.Lock() // the kernel's own wait is prompter, but cannot be cancelled
	} else {
		_, err = lock.TryLockContext(ctx, retryDelay)
	}
	if err != nil {
		return nil, err
	}
	return &Lease{lock: lock, path: path}, nil
}

// claim is Acquire for a lock file that someone else made. It creates nothing, and opens only a regular file.
func claim(path string) (*Lease, error) {
	info, err := os.Lstat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fs.ErrInvalid
	}
	lease, err := tryLock(flock.New(path, flock.SetFlag(os.O_RDONLY)))
	if err == nil && !Exists(path) { // its owner, or another sweep, has just finished with it
		lease.Release()
		return nil, fs.ErrNotExist
	}
	return lease, err
}

// Held reports whether the lease on path may have a living owner. When in doubt it says yes.
func Held(path string) bool {
	lease, err := claim(path)
	lease.Release()
	return err != nil && !errors.Is(err, fs.ErrNotExist)
}

// Sweep calls cleanUp for each of the lock files whose owner has died, and holds the lease meanwhile.
// The lock file stays unless cleanUp removes it.
func Sweep(lockPaths []string, cleanUp func(*Lease)) {
	for _, path := range lockPaths {
		if lease, err := claim(path); err == nil {
			cleanUp(lease)
			lease.Release()
		}
	}
}

// Glob lists the paths below dir that match a pattern. Unlike with [filepath.Glob], dir is taken literally.
func Glob(dir, pattern string) []string {
	paths, _ := fs.Glob(os.DirFS(dir), pattern)
	for i, path := range paths {
		paths[i] = filepath.Join(dir, path)
	}
	return paths
}

// Path is the lock file.
func (l *Lease) Path() string { return l.path }

// Rename moves the lock file. A lease that is acquired under one name and then given the name that sweeps look
// for is never seen unowned.
func (l *Lease) Rename(path string) error {
	if err := os.Rename(l.path, path); err != nil {
		return err
	}
	l.path = path
	return nil
}

// Release ends the lease and leaves the lock file. It does nothing for a lease that is nil or has ended.
func (l *Lease) Release() {
	if l != nil {
		l.lock.Close()
	}
}

// Remove ends the lease and removes the lock file. It is for a name that nobody waits for or will use again.
func (l *Lease) Remove() error {
	err := os.Remove(l.path)
	l.Release()
	if err != nil {
		err = os.Remove(l.path) // Windows removes no file that is open
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
