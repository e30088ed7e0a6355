//go:build unix

package eval

import (
	"os"

	"golang.org/x/sys/unix"
)

// hasUnread reports whether a pipe holds data.
func hasUnread(pipe *os.File) (has bool) {
	if conn, err := pipe.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) {
			fds := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
			_, err := unix.Poll(fds, 0)
			has = err == nil && fds[0].Revents&unix.POLLIN != 0
		})
	}
	return has
}
