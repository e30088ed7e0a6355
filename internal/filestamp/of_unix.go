//go:build linux || darwin

package filestamp

import (
	"io/fs"
	"syscall"
)

// ReadSafely has the flags that keep a file's swap for a link or a FIFO from misleading or hanging a read.
const ReadSafely = syscall.O_NOFOLLOW | syscall.O_NONBLOCK

// Of returns a file's stamp. It uses the time of the last change of status, which no program can set.
func Of(info fs.FileInfo) Stamp {
	stat := info.Sys().(*syscall.Stat_t)
	return Stamp{Inode: stat.Ino, Size: stat.Size, Changed: changed(stat).Nano()}
}

// Links returns how many names a file has.
func Links(info fs.FileInfo) uint64 { return uint64(info.Sys().(*syscall.Stat_t).Nlink) }
