//go:build linux || darwin

package checkpoint

import (
	"io/fs"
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
