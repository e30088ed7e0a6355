//go:build darwin

package inuse

import (
	"os"

	"golang.org/x/sys/unix"
)

// HasWriter goes by locks, since the kernel tells of nothing else here. A database holds one while it is in use.
func HasWriter(file *os.File) (has, known bool) {
	lock := unix.Flock_t{Type: unix.F_WRLCK}
	err := unix.FcntlFlock(file.Fd(), unix.F_GETLK, &lock)
	return err == nil && lock.Type != unix.F_UNLCK, true
}
