//go:build unix

package openfiles

import (
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// CloseInherited closes the files, beyond the standard streams, that whoever started this process has left open in it.
// A process that outlives its parent would otherwise keep that one's pipes and locks.
func CloseInherited() {
	entries, _ := os.ReadDir("/dev/fd")
	for _, entry := range entries {
		fd, _ := strconv.Atoi(entry.Name())
		// Go's own are all marked to be closed on exec, which no inherited one can be.
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err == nil && fd > 2 && flags == 0 {
			unix.Close(fd)
		}
	}
}
