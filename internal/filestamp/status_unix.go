//go:build linux || darwin

package filestamp

import (
	"io/fs"
	"syscall"
)

// IsReliable says that no program can change a file and keep its stamp.
const IsReliable = true

// StatusOf returns a file's status.
func StatusOf(info fs.FileInfo) Status {
	stat := info.Sys().(*syscall.Stat_t)
	return Status{
		ID:      ID{Device: uint64(stat.Dev), Inode: stat.Ino},
		Links:   uint64(stat.Nlink),
		Changed: changed(stat).Nano(),
		User:    int(stat.Uid),
		Group:   int(stat.Gid),
	}
}
