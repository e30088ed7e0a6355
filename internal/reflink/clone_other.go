//go:build !linux && !darwin

package reflink

import (
	"errors"
	"io/fs"
	"os"
)

func clone(*os.File, *os.Root, string, fs.FileMode) error { return errors.ErrUnsupported }
