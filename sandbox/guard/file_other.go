//go:build !linux

package guard

import (
	"errors"
	"io/fs"
	"os"
)

func openUnnamed(*os.Root, fs.FileMode) (*os.File, error) { return nil, errors.ErrUnsupported }

func linkUnnamed(*os.File, *os.Root, string) error { return errors.ErrUnsupported }
