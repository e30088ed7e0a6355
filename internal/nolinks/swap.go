//go:build linux || darwin

package nolinks

import (
	"errors"

	"golang.org/x/sys/unix"
)

// Exchange gives each of two paths what the other had, in one step. Where the file system cannot, the error is
// errors.ErrUnsupported.
func Exchange(one, other string) error { return renameSpecially(one, other, exchangeFlag) }

// RenameToNew is Rename, but fails with fs.ErrExist rather than replace anything. It may be unsupported too.
func RenameToNew(from, to string) error { return renameSpecially(from, to, noReplaceFlag) }

func renameSpecially(from, to string, flags uint32) error {
	err := betweenParents(from, to, func(fromDir int, fromName string, toDir int, toName string) error {
		return renameWith(fromDir, fromName, toDir, toName, flags)
	})
	if err == unix.EINVAL {
		return errors.ErrUnsupported
	}
	return err
}
