package checkpoint

import (
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

func changeTime(stat *syscall.Stat_t) int64 { return stat.Ctimespec.Nano() }

// allocate makes a new file take up room.
func allocate(file *os.File, size int64) error {
	_, err := file.Write(make([]byte, size))
	return err
}

func makePipe(dir *os.File, name string) error {
	return unix.Mkfifo(filepath.Join(dir.Name(), name), 0o600)
}
