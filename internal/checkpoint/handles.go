package checkpoint

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/exarch-go/exarch/internal/nolinks"
)

// Scans run with the user's authority in a directory that the agent can change meanwhile. So they move
// only through handles, one name at a time, and check that what they opened is what they had looked at.
// They never follow a link.

var errMoved = errors.New("it is no longer what it was")

// descend opens a directory below the root.
func descend(root string, path Path) (*os.Root, error) {
	return nolinks.OpenDir(filepath.Join(root, path.native()))
}

func openDir(parent *os.Root, name string) (*os.Root, error) {
	seen, err := parent.Lstat(name)
	if err != nil {
		return nil, err
	}
	if !seen.IsDir() {
		return nil, errMoved
	}
	dir, err := parent.OpenRoot(name + "/.") // which cannot wait on a pipe put in its place
	if err != nil {
		return nil, err
	}
	if opened, err := dir.Stat("."); err != nil || !os.SameFile(seen, opened) {
		dir.Close()
		return nil, cmp.Or(err, errMoved)
	}
	return dir, nil
}

// openFile opens the regular file that was seen under a name.
func openFile(dir *os.Root, name string, seen fs.FileInfo) (*os.File, error) {
	f, err := dir.OpenFile(name, os.O_RDONLY|nolinks.NoWait, 0)
	if err != nil {
		return nil, err
	}
	if opened, err := f.Stat(); err != nil || !os.SameFile(seen, opened) || !opened.Mode().IsRegular() {
		f.Close()
		return nil, cmp.Or(err, errMoved)
	}
	return f, nil
}

// A sharedDir is a handle that is closed when its last user releases it.
type sharedDir struct {
	*os.Root
	users atomic.Int32
}

// share makes the caller the first user of a handle.
func share(dir *os.Root) *sharedDir { return (&sharedDir{Root: dir}).retain() }

func (d *sharedDir) retain() *sharedDir {
	d.users.Add(1)
	return d
}

func (d *sharedDir) release() {
	if d.users.Add(-1) == 0 {
		d.Close()
	}
}
