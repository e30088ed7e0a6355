package guard

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/exarch-go/exarch/grant"
)

const (
	noWait         = 0
	directoryFlags = os.O_RDONLY
)

// openRealAs checks and then opens. No confined program runs here to race with it.
func openRealAs(real, _ string, flag int, perm fs.FileMode) (*os.File, error) {
	if grant.RealPath(real) != real {
		return nil, errMoved
	}
	return os.OpenFile(real, flag, perm)
}

func awaitWriter(*os.File) error { return nil }

func checkWritable(real string) error {
	info, err := os.Stat(real)
	if err == nil && info.Mode()&0o200 == 0 {
		return fs.ErrPermission
	}
	return err
}

func isRunnable(info fs.FileInfo) bool { return info.Mode().IsRegular() }

func programSuffixes(name string) []string {
	if filepath.Ext(name) != "" {
		return []string{"", ".exe"}
	}
	return []string{".com", ".exe", ".bat", ".cmd"}
}

func isMine(fs.FileInfo) bool { return true }

func flush(*os.File) error { return nil }

// copyMetadata reports false, because only an overwritten file keeps its access list and streams.
func copyMetadata(*os.File, string, fs.FileInfo) bool { return false }
