//go:build unix

package walk

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Stamp sums up the state of a work tree, less its .git, without reading any file. Two stamps are the same only if
// nothing has changed in between. It returns "" if it could not promise that.
func Stamp(root string) string {
	sum := sha256.New()
	gitDir := filepath.Join(root, ".git")
	hasFineTimes := false
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if path == gitDir && entry.IsDir() {
			return fs.SkipDir
		}
		var status unix.Stat_t
		if err := unix.Lstat(path, &status); err != nil {
			return err
		}
		hasFineTimes = hasFineTimes || status.Ctim.Nsec != 0
		// No program can set the time of the last change of status.
		fmt.Fprintf(sum, "%s\x00%d %d %d\n", path, status.Ino, status.Size, status.Ctim.Nano())
		return nil
	})
	// Where times are in whole seconds, a second change might not show.
	if err != nil || !hasFineTimes {
		return ""
	}
	return string(sum.Sum(nil))
}
