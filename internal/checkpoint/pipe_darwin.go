package checkpoint

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

func makePipe(dir *os.File, name string) error {
	return unix.Mkfifo(filepath.Join(dir.Name(), name), 0o600)
}
