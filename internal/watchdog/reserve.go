package watchdog

import (
	"os"
	"sync"
)

const (
	reserveSize = 16 << 20
	// ration is how much of the reserve the session is given at a time. The next command may take that too.
	ration = 1 << 20
	// leastRelease allows for the blocks that a file system needs for itself.
	leastRelease = 128 << 10
)

// A reserve is room on a disk, held by a file with no name, which therefore goes with this process.
// When a program has filled the disk, the session gets some of it to go on with.
type reserve struct {
	dir string

	mu     sync.Mutex
	file   *os.File // nil until it has been filled
	held   int64
	closed bool
}

// fill takes the reserve, or as much as the disk can well spare.
func (r *reserve) fill() {
	r.mu.Lock()
	defer r.mu.Unlock()
	size := min(reserveSize, read(r.dir)[space].free/8)
	if r.closed || size <= r.held {
		return
	}
	if r.file == nil {
		file, err := os.CreateTemp(r.dir, "reserve-")
		if err != nil {
			return
		}
		if err := os.Remove(file.Name()); err != nil { // Windows keeps the name of an open file
			file.Close()
			os.Remove(file.Name())
			r.closed = true
			return
		}
		r.file = file
	}
	if err := Allocate(r.file, size); err == nil {
		r.held = size
	}
}

// adjust gives out a ration if the disk is full, and takes back what was given once there is room again.
func (r *reserve) adjust() {
	if r.dir == "" {
		return
	}
	free := read(r.dir)[space].free
	r.mu.Lock()
	held := r.held
	r.mu.Unlock()
	if free < ration/4 {
		r.release(min(ration, held/4))
	} else if held < reserveSize && free/8 > held+ration {
		r.fill()
	}
}

// release refuses a write that would take most of what is left.
func (r *reserve) release(bytes int64) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.held == 0 || bytes > r.held/2 {
		return false
	}
	r.held = max(r.held-bytes-leastRelease, 0)
	return r.file.Truncate(r.held) == nil
}

func (r *reserve) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
	r.held = 0
	if r.file != nil {
		r.file.Close()
	}
}
