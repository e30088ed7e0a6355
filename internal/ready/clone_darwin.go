package ready

import (
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// clone makes a new file that shares the blocks of an open one, and has its mode.
func clone(from *os.File, dir *os.Root, name string, _ fs.FileMode) error {
	parent, err := dir.Open(".")
	if err != nil {
		return err
	}
	defer parent.Close()
	return unix.Fclonefileat(int(from.Fd()), int(parent.Fd()), name, 0)
}

func cloneOrCopy(from *os.File, dir *os.Root, name string, perm fs.FileMode) error {
	if clone(from, dir, name, perm) == nil {
		return nil
	}
	return create(dir, name, perm, from)
}
