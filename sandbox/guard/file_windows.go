package guard

import (
	"io/fs"
	"os"
	"path/filepath"
)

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
func (d *draft) copyMetadata(fs.FileInfo) bool { return false }
