//go:build linux || darwin

package checkpoint

import (
	"io/fs"
	"syscall"
)

// noWait keeps an open from hanging on a pipe that has taken a file's place.
const noWait = syscall.O_NONBLOCK

func statusOf(info fs.FileInfo) status {
	stat := info.Sys().(*syscall.Stat_t)
	return status{
		inode:   stat.Ino,
		links:   uint64(stat.Nlink),
		changed: changeTime(stat),
		user:    int(stat.Uid),
		group:   int(stat.Gid),
	}
}
