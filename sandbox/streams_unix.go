//go:build unix

package sandbox

import (
	"os"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// blocking prepares a file for a program, which would not expect EAGAIN.
func blocking(file *os.File) *os.File {
	if file != nil {
		syscall.SetNonblock(int(file.Fd()), false)
	}
	return file
}

// buffered returns how many bytes wait in a pipe.
func buffered(pipe *os.File) int64 {
	const fionreadBSD, fionreadLinux = 0x4004667f, 0x541b // package unix has no name for both
	request := uint(fionreadBSD)
	if runtime.GOOS == "linux" {
		request = fionreadLinux
	}
	count := 0
	if raw, err := pipe.SyscallConn(); err == nil {
		raw.Control(func(fd uintptr) { count, _ = unix.IoctlGetInt(int(fd), request) })
	}
	return int64(count)
}
