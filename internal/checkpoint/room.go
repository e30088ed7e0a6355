package checkpoint

import (
	"math"
	"os"
	"path/filepath"

	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/internal/watchdog"
)

// reserveSize is how much room is set aside, so that undo can write its journal on a disk that is full.
// Unlike the watchdog's reserve, it outlasts the session, since an undo may come long after.
const reserveSize = 4 << 20

// A room is how much space there is on the store's file system, in bytes.
type room struct{ free, total int64 }

// isShort reports that large build output is no longer worth its space.
func (r room) isShort() bool { return r.free < min(r.total/10, 10<<30) }

// hasSpare reports whether size bytes can be taken without coming close to a full disk.
func (r room) hasSpare(size int64) bool { return r.free-size >= min(r.total/50, 512<<20) }

// room takes a file system that tells no size for a large and empty one.
func (s *store) room() room {
	free, total, known := watchdog.Space(s.dir)
	if !known {
		return room{free: math.MaxInt64, total: math.MaxInt64}
	}
	return room{free: free, total: total}
}

// reservePath is beside the stores, since one reserve serves them all.
func (s *store) reservePath() string { return filepath.Join(filepath.Dir(s.dir), "reserve") }

func (s *store) fillReserve() {
	if _, err := os.Lstat(s.reservePath()); err == nil || !s.room().hasSpare(reserveSize) {
		return
	}
	file, err := os.OpenFile(s.reservePath(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return
	}
	defer file.Close()
	watchdog.Allocate(file, reserveSize)
}

func (s *store) releaseReserve() bool { return os.Remove(s.reservePath()) == nil }

// withRoom does something that writes. If the disk is full, it frees what it can and tries again.
func (s *store) withRoom(write func() error) error {
	err := write()
	if state.IsDiskFull(err) && s.dropOutputs(largeOutputs) {
		err = write()
	}
	if state.IsDiskFull(err) && s.releaseReserve() {
		err = write()
	}
	if state.IsDiskFull(err) && s.dropOutputs(smallOutputs) {
		err = write()
	}
	return err
}

// freeRoom drops saved build output, the large files first. It reports whether there was any.
func (s *store) freeRoom() bool { return s.dropOutputs(largeOutputs) || s.dropOutputs(smallOutputs) }
