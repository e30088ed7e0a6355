//go:build !linux && !darwin

package ready

import (
	"errors"
	"io/fs"
	"os"
)

func clone(*os.File, *os.Root, string, fs.FileMode) error { return errors.ErrUnsupported }

func cloneOrCopy(from *os.File, dir *os.Root, name string, perm fs.FileMode) error {
	return create(dir, name, perm, from)
}
