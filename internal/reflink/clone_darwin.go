package reflink

import (
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

func clone(from *os.File, dir *os.Root, name string, _ fs.FileMode) error {
	parent, err := dir.Open(".")
	if err != nil {
		return err
	}
	defer parent.Close()
	return unix.Fclonefileat(int(from.Fd()), int(parent.Fd()), name, 0)
}
