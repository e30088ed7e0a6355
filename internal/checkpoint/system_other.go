//go:build !linux && !darwin

package checkpoint

import (
	"errors"
	"io/fs"
	"math"
	"os"
)

func statusOf(info fs.FileInfo) status {
	return status{links: 1, changed: info.ModTime().UnixNano(), user: -1, group: -1}
}

func roomAt(string) room { return room{free: math.MaxInt64, total: math.MaxInt64} }

func clone(*os.File, string) error { return errors.ErrUnsupported }

func allocate(file *os.File, size int64) error { return file.Truncate(size) }

func makePipe(*os.File, string) error { return errors.ErrUnsupported }
