// Package reflink makes a file that shares another's blocks, on the file systems that can: XFS, Btrfs, ZFS and APFS.
package reflink

import (
	"io/fs"
	"os"
)

// Clone makes a new file in a directory, with the content of an open one. On macOS it has that one's mode, and not
// perm. After a failure there is no new file.
func Clone(from *os.File, dir *os.Root, name string, perm fs.FileMode) error {
	return clone(from, dir, name, perm)
}
