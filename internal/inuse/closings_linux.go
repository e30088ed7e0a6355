package inuse

import (
	"encoding/binary"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// Closings counts how often some files, having been opened for writing, are closed. It may count too few, but never too
// many. The zero value is ready to use.
type Closings struct {
	fd     int
	counts map[Watch]int // nil until fd has been opened
}

// Watch starts to count for an open file.
func (c *Closings) Watch(file *os.File) Watch {
	if c.counts == nil {
		fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
		if err != nil {
			return 0
		}
		*c = Closings{fd: fd, counts: map[Watch]int{}}
	}
	// The kernel folds like events that follow each other, so openings are asked for too.
	path := "/proc/self/fd/" + strconv.Itoa(int(file.Fd()))
	id, err := unix.InotifyAddWatch(c.fd, path, unix.IN_CLOSE_WRITE|unix.IN_OPEN)
	if _, isWatched := c.counts[Watch(id)]; err != nil || isWatched {
		return 0
	}
	c.counts[Watch(id)] = 0
	return Watch(id)
}

// Update takes in what has happened. The more often it is called, the fewer closings are missed.
func (c *Closings) Update() {
	const maskAt = 4 // in a struct inotify_event, which starts with the watch
	var buffer [64 * unix.SizeofInotifyEvent]byte
	for n := len(buffer); n == len(buffer) && len(c.counts) > 0; {
		n, _ = unix.Read(c.fd, buffer[:])
		for at := 0; at < n; at += unix.SizeofInotifyEvent {
			watch := Watch(binary.NativeEndian.Uint32(buffer[at:]))
			_, isWatched := c.counts[watch]
			if isWatched && binary.NativeEndian.Uint32(buffer[at+maskAt:])&unix.IN_CLOSE_WRITE != 0 {
				c.counts[watch]++
			}
		}
	}
}

// Stop ends a watch, and returns its count.
func (c *Closings) Stop(watch Watch) int {
	if watch == 0 {
		return 0
	}
	c.Update()
	count := c.counts[watch]
	delete(c.counts, watch)
	unix.InotifyRmWatch(c.fd, uint32(watch))
	return count
}

// Close ends all watches.
func (c *Closings) Close() {
	if c.counts != nil {
		go unix.Close(c.fd) // the kernel takes tens of milliseconds over it
	}
	*c = Closings{}
}
