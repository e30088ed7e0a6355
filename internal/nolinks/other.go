//go:build !linux

package nolinks

import (
	"errors"
	"io/fs"
	"os"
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

func (m *Mount) open(string, string, int, fs.FileMode) (*os.File, error) {
	return nil, errors.ErrUnsupported
}
