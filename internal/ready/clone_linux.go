package ready

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// clone makes a new file that shares the blocks of an open one.
func clone(from *os.File, dir *os.Root, name string, perm fs.FileMode) error {
	to, err := dir.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	err = unix.IoctlFileClone(int(to.Fd()), int(from.Fd()))
	return errors.Join(err, to.Close())
}

// cloneOrCopy leaves the choice to copy_file_range, which io.Copy calls.
func cloneOrCopy(from *os.File, dir *os.Root, name string, perm fs.FileMode) error {
	return create(dir, name, perm, from)
}
