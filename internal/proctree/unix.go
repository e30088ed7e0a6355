//go:build unix

package proctree

import (
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"
)

// Attributes returns how to start a program that Kill can end.
func Attributes(ownSession bool) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: ownSession}
}

// starting is global because the limit and the signal that it guards belong to the whole process.
var starting sync.Mutex

// Apply calls start, and has the processes that it creates bear the mark and take SIGPIPE in the default way.
// A child can get either only by inheriting it, so this process has them for that moment, and is then put back.
func (m Mark) Apply(start func()) {
	starting.Lock()
	defer starting.Unlock()
	// An ignored signal stays ignored in a child; a caught one goes back to its default.
	if signal.Ignored(syscall.SIGPIPE) {
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
		defer signal.Ignore(syscall.SIGPIPE)
	}
	m.bearDuring(start)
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
	terminate(send)
	syscall.Kill(-pid, syscall.SIGKILL)
	kill(send)
}

// A sender signals some processes, and reports whether it found any.
type sender func(syscall.Signal) (found bool)

// terminate asks processes to end, and gives them a moment.
func terminate(send sender) {
	const probe = 0 // the signal that only tests whether a process exists
	send(syscall.SIGTERM)
	start := time.Now()
	pause := time.Millisecond
	for send(probe) && time.Since(start) < grace {
		time.Sleep(pause)
		pause *= 2
	}
}

// kill goes on until none is left, since one may fork in the meantime.
func kill(send sender) {
	start := time.Now()
	for send(syscall.SIGKILL) && time.Since(start) < killTimeout {
		time.Sleep(time.Millisecond)
	}
}

// GroupLives reports whether a process group has a member.
func GroupLives(group int) bool { return syscall.Kill(-group, 0) == nil }
