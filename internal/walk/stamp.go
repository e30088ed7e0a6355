package walk

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"path/filepath"
	"time"

	"github.com/exarch-go/exarch/internal/filestamp"
)

// Stamp sums up the state of a work tree, less its .git, without reading any file. Two stamps are the same only if
// nothing has changed in between. It returns "" if it could not promise that.
func Stamp(root string) string {
	if !filestamp.IsReliable {
		return ""
	}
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
		info, err := entry.Info()
		if err != nil {
			return err
		}
		stamp := filestamp.Of(info)
		hasFineTimes = hasFineTimes || stamp.Tick() < time.Second
		fmt.Fprintf(sum, "%s\x00%d %d %d\n", path, stamp.Inode, stamp.Size, stamp.Changed)
		return nil
	})
	// Where times are in whole seconds, a second change might not show.
	if err != nil || !hasFineTimes {
		return ""
	}
	return string(sum.Sum(nil))
}
