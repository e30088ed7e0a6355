package sandbox

import (
	"os"
	"syscall"
)

// outputPipe returns a pipe for a program to write to. Only the reading end is given to Go's poller, which saves
// half of the system calls of os.Pipe.
func outputPipe() (r, w *os.File, err error) {
	var ends [2]int
	if err := syscall.Pipe2(ends[:], syscall.O_CLOEXEC); err != nil {
		return nil, nil, os.NewSyscallError("pipe2", err)
	}
	syscall.SetNonblock(ends[0], true)
	return os.NewFile(uintptr(ends[0]), "|0"), os.NewFile(uintptr(ends[1]), "|1"), nil
}
