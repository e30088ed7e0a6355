package nolinks

import "golang.org/x/sys/unix"

const (
	exchangeFlag  = unix.RENAME_EXCHANGE
	noReplaceFlag = unix.RENAME_NOREPLACE
)

func renameWith(fromDir int, fromName string, toDir int, toName string, flags uint32) error {
	return unix.Renameat2(fromDir, fromName, toDir, toName, uint(flags))
}
