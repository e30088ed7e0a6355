//go:build !linux

package nolinks

import (
	"io/fs"
	"path/filepath"
)

// IsFreeOfLinks is false, since there is no quick way to tell here.
func IsFreeOfLinks(string) (free, absent bool) { return false, false }

// Lstat describes what is at a path, which may itself be a link.
func Lstat(real string) (fs.FileInfo, error) {
	dir, err := OpenDir(filepath.Dir(real))
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	if real == filepath.Dir(real) {
		return dir.Lstat(".")
	}
	return dir.Lstat(filepath.Base(real))
}
