//go:build linux || darwin

package checkpoint

import (
	"io/fs"
	"math"
	"syscall"
)

func statusOf(info fs.FileInfo) status {
	stat := info.Sys().(*syscall.Stat_t)
	return status{
		device:  uint64(stat.Dev),
		inode:   stat.Ino,
		links:   uint64(stat.Nlink),
		changed: changeTime(stat),
		user:    int(stat.Uid),
		group:   int(stat.Gid),
	}
}

// roomAt takes a file system that tells no size for a large and empty one.
func roomAt(dir string) room {
	var system syscall.Statfs_t
	if err := syscall.Statfs(dir, &system); err != nil || system.Blocks == 0 {
		return room{free: math.MaxInt64, total: math.MaxInt64}
	}
	blockSize := int64(system.Bsize)
	return room{free: int64(system.Bavail) * blockSize, total: int64(system.Blocks) * blockSize}
}
