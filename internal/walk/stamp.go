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
	return StampSome(root, func(string, bool, filestamp.Stamp) (bool, error) { return true, nil })
}

// A StampFilter says whether an entry, given by its path with slashes, counts towards a stamp.
// It may return fs.SkipDir for a directory. With any other error there is no stamp.
type StampFilter func(rel string, isDir bool, stamp filestamp.Stamp) (counts bool, err error)

// StampSome is Stamp for some of the entries.
func StampSome(root string, filter StampFilter) string {
	if !filestamp.IsReliable {
		return ""
	}
	sum := sha256.New()
	hasFineTimes := false
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		rel := filepath.ToSlash(path[min(len(root)+1, len(path)):])
		if rel == ".git" && entry.IsDir() {
			return fs.SkipDir
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		stamp := filestamp.Of(info)
		hasFineTimes = hasFineTimes || stamp.Changed%int64(time.Second) != 0
		counts, err := filter(rel, entry.IsDir(), stamp)
		if counts {
			fmt.Fprintf(sum, "%s\x00%d %d %d\n", path, stamp.Inode, stamp.Size, stamp.Changed)
		}
		return err
	})
	// Where times are in whole seconds, a second change might not show.
	if err != nil || !hasFineTimes {
		return ""
	}
	return string(sum.Sum(nil))
}
