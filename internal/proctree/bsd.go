//go:build unix && !linux

package proctree

import "syscall"

// bearDuring calls start. Only Linux has marks.
func (Mark) bearDuring(start func()) { start() }

// bearers returns the program's group, or the program if it leads none.
func (Mark) bearers(root int) []int {
	for _, target := range []int{-root, root} {
		if syscall.Kill(target, 0) == nil {
			return []int{target}
		}
	}
	return nil
}
