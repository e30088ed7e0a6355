//go:build unix && !linux

package nolinks

import "golang.org/x/sys/unix"

const (
	longestPath = unix.PathMax - 1
	passThrough = unix.O_RDONLY
)

func open(path string, flag int, perm uint32) (int, error) { return openStepwise(path, flag, perm) }
