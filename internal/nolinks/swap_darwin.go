package nolinks

import "golang.org/x/sys/unix"

const (
	exchangeFlag  = unix.RENAME_SWAP
	noReplaceFlag = unix.RENAME_EXCL
)

func renameWith(fromDir int, fromName string, toDir int, toName string, flags uint32) error {
	return unix.RenameatxNp(fromDir, fromName, toDir, toName, flags)
}
