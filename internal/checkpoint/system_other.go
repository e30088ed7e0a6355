//go:build !linux && !darwin

package checkpoint

import (
	"errors"
	"io/fs"
	"os"
)

func statusOf(info fs.FileInfo) status {
	return status{links: 1, changed: info.ModTime().UnixNano(), user: -1, group: -1}
}

func allocate(file *os.File, size int64) error { return file.Truncate(size) }

func makePipe(*os.File, string) error { return errors.ErrUnsupported }
