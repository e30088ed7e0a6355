//go:build windows

package proctree

import (
	"context"
	"os/exec"
	"strconv"
	"syscall"
)

// Attributes returns how to start a program that Kill can end.
func Attributes(ownSession bool) *syscall.SysProcAttr {
	if ownSession {
		return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
	}
	return nil
}

// Apply calls start. Only Linux has marks.
func (Mark) Apply(start func()) { start() }

// Kill ends the program pid and its descendants.
func Kill(pid int, _ Mark) {
	ctx, cancel := context.WithTimeout(context.Background(), killTimeout)
	defer cancel()
	exec.CommandContext(ctx, "taskkill", "/T", "/F", "/PID", strconv.Itoa(pid)).Run()
}

// GroupLives is false, since Windows has no process groups to follow.
func GroupLives(int) bool { return false }
