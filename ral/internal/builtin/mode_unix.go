//go:build unix

package builtin

import (
	"io/fs"
	"slices"
	"syscall"
)

// modeAllows reports whether a file's permission bits let this user read it, or write it.
func modeAllows(info fs.FileInfo, write bool) bool {
	stat := info.Sys().(*syscall.Stat_t)
	bit := fs.FileMode(0o4)
	if write {
		bit = 0o2
	}
	groups, _ := syscall.Getgroups()
	switch {
	case syscall.Geteuid() == 0:
		return true
	case int(stat.Uid) == syscall.Geteuid():
		bit <<= 6 // the owner's
	case int(stat.Gid) == syscall.Getegid() || slices.Contains(groups, int(stat.Gid)):
		bit <<= 3 // the group's
	}
	return info.Mode()&bit != 0
}
