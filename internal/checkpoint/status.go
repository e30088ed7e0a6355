package checkpoint

import (
	"io/fs"
)

// A status is what the system says of a file, beyond fs.FileInfo.
type status struct {
	device, inode, links uint64
	changed              int64 // in Unix nanoseconds; unlike the time of modification, no program can set it
	user, group          int
}

// stamp sums up everything that a write to the file would alter. It is never 0.
func (s status) stamp(info fs.FileInfo) (stamp uint64) {
	const goldenRatio = 0x9e3779b97f4a7c15 // the usual multiplier for spreading bits
	parts := [...]uint64{
		s.inode,
		uint64(s.changed),
		uint64(info.Size()),
		uint64(info.ModTime().UnixNano()),
		uint64(info.Mode()),
	}
	for _, part := range parts {
		stamp = (stamp ^ part) * goldenRatio
		stamp ^= stamp >> 32
	}
	return stamp | 1
}
