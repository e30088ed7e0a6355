//go:build linux || darwin

package watchdog

import "golang.org/x/sys/unix"

// read returns zeros for a disk that cannot be read.
func read(path string) reading {
	var status unix.Statfs_t
	if err := unix.Statfs(path, &status); err != nil {
		return reading{}
	}
	block := int64(status.Bsize)
	return reading{
		space:  {free: int64(status.Bavail) * block, size: int64(status.Blocks) * block},
		inodes: {free: int64(status.Ffree), size: int64(status.Files)},
	}
}

// deviceOf says which file system a path is on, and whether writing to the path can fill that.
func deviceOf(path string) (device uint64, canFill bool, err error) {
	var status unix.Stat_t
	if err := unix.Stat(path, &status); err != nil {
		return 0, false, err
	}
	kind := status.Mode & unix.S_IFMT
	holdsData := kind == unix.S_IFDIR || kind == unix.S_IFREG
	return uint64(status.Dev), holdsData && read(path)[space].size > 0, nil
}
