//go:build unix

package proctree

import (
	"os"
	"os/signal"
	"syscall"
	"time"
)

// Attributes returns how to start a program that Kill can end.
func Attributes(ownSession bool) *syscall.SysProcAttr {
	// An ignored signal stays ignored in a child; a caught one goes back to its default.
	if signal.Ignored(syscall.SIGPIPE) {
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	}
	return &syscall.SysProcAttr{Setsid: ownSession}
}

// Kill ends the program pid, its process group and whatever bears its mark,
// politely at first. It returns when they are gone.
func Kill(pid int, mark Mark) {
	send := func(signal syscall.Signal) (found bool) {
		targets := mark.bearers(pid)
		for _, target := range targets {
			syscall.Kill(target, signal)
		}
		return len(targets) > 0
	}
	send(syscall.SIGTERM)
	start := time.Now()
	for pause := time.Millisecond; send(0) && time.Since(start) < grace; pause *= 2 {
		time.Sleep(pause)
	}
	syscall.Kill(-pid, syscall.SIGKILL)
	// A process in uninterruptible sleep may never go.
	for send(syscall.SIGKILL) && time.Since(start) < 8*grace {
		time.Sleep(time.Millisecond)
	}
}

// GroupLives reports whether a process group has a member.
func GroupLives(group int) bool { return syscall.Kill(-group, 0) == nil }
