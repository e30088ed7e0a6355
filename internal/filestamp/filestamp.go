// Package filestamp tells whether a file or a directory has changed, without reading it.
//
// Take a stamp before reading, and keep it only as [Stamp.Settled] returns it. While a later stamp equals the one
// that was kept, what was read still holds.
package filestamp

import (
	"io/fs"
	"os"
	"time"
)

// These are the coarsest steps in which a file system tells the time of a change: one that keeps
// fractions of a second, and one that does not.
const (
	fineTick   = 20 * time.Millisecond
	coarseTick = 2 * time.Second
)

// A Stamp changes whenever its file does. The zero value is no file's.
type Stamp struct {
	Inode   uint64 `json:"inode"`
	Size    int64  `json:"size"`
	Changed int64  `json:"changed"` // in nanoseconds since 1970
}

// Of returns a file's stamp.
func Of(info fs.FileInfo) Stamp {
	status := StatusOf(info)
	return Stamp{Inode: status.Inode, Size: info.Size(), Changed: status.Changed}
}

// At returns the stamp of what is at a path, following no link. If nothing is, the stamp equals no file's.
func At(path string) Stamp {
	info, err := os.Lstat(path)
	if err != nil {
		return Stamp{Size: -1}
	}
	return Of(info)
}

// Settled returns s, or the zero stamp if the file could change again within the same tick of the clock.
func (s Stamp) Settled() Stamp {
	if time.Since(time.Unix(0, s.Changed)).Abs() < s.Tick() {
		return Stamp{}
	}
	return s
}

// Tick returns how long after the file's last change another could still get the same stamp.
func (s Stamp) Tick() time.Duration {
	if s.Changed%int64(time.Second) == 0 {
		return coarseTick
	}
	return fineTick
}
