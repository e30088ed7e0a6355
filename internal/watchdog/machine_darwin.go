package watchdog

import (
	"os"

	"golang.org/x/sys/unix"
)

func machineMemory() int64 {
	bytes, _ := unix.SysctlUint64("hw.memsize")
	return int64(bytes)
}

// availableMemory is unknown, since swap here grows for as long as the disk has room.
func availableMemory() (bytes int64, known bool) { return 0, false }

// Allocate takes room on the disk for a file to be so long.
func Allocate(file *os.File, size int64) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	request := unix.Fstore_t{Flags: unix.F_ALLOCATEALL, Posmode: unix.F_PEOFPOSMODE, Length: size - info.Size()}
	if err := unix.FcntlFstore(file.Fd(), unix.F_PREALLOCATE, &request); err != nil {
		return err
	}
	return file.Truncate(size)
}
