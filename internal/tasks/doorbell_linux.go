package tasks

import (
	"context"
	"os"

	"golang.org/x/sys/unix"
)

// newDoorbell returns a function that waits until a file in dir has been written since it last returned, or ctx has
// ended. If the kernel cannot tell that, the function returns at once.
func newDoorbell(ctx context.Context, dir string) (await func()) {
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err != nil {
		return func() {}
	}
	events := os.NewFile(uintptr(fd), "inotify")
	raw, _ := events.SyscallConn() // which fails only for no file
	context.AfterFunc(ctx, func() { events.Close() })

	watched := -1
	return func() {
		// The directory may be new, and then what was written before it is watched has been missed.
		watch := -1
		os.MkdirAll(dir, 0o700)
		raw.Control(func(fd uintptr) { watch, _ = unix.InotifyAddWatch(int(fd), dir, unix.IN_CLOSE_WRITE) })
		if watch >= 0 && watch == watched {
			events.Read(make([]byte, os.Getpagesize()))
		}
		watched = watch
	}
}
