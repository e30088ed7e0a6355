//go:build linux || darwin

package protect

import (
	"io/fs"
	"syscall"
)

// readSafely keeps a swap for a link or a FIFO from misleading or hanging a read.
const readSafely = syscall.O_NOFOLLOW | syscall.O_NONBLOCK

// stampOf uses the time of the last change of status, which no program can set.
func stampOf(info fs.FileInfo) (_ stamp, links uint64) {
	stat := info.Sys().(*syscall.Stat_t)
	return stamp{Inode: stat.Ino, Size: stat.Size, Changed: changed(stat).Nano()}, uint64(stat.Nlink)
}
