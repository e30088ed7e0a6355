package reflink

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

func clone(from *os.File, dir *os.Root, name string, perm fs.FileMode) error {
	to, err := dir.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	err = unix.IoctlFileClone(int(to.Fd()), int(from.Fd()))
	if err != nil {
		dir.Remove(name)
	}
	return errors.Join(err, to.Close())
}
