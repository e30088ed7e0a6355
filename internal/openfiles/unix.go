//go:build unix

package openfiles

import "syscall"

// Go has raised the soft limit as far as it can go before this runs.
func systemLimit() (limit uint64, known bool) {
	var files syscall.Rlimit
	err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files)
	return uint64(files.Cur), err == nil
}
