//go:build unix

package tui

import (
	"os"
	"os/signal"
	"syscall"
	"testing"
)

func TestAnInterruptForAnotherProgramIsNotKeptForLater(t *testing.T) {
	terminal := newTerminal(nil, nil, nil, nil)
	defer signal.Stop(terminal.interrupts)
	signal.Notify(terminal.interrupts, os.Interrupt)

	otherProgram := make(chan os.Signal, 1)
	defer signal.Stop(otherProgram)
	signal.Notify(otherProgram, os.Interrupt)

	heed := terminal.ignoreInterrupts()
	syscall.Kill(os.Getpid(), syscall.SIGINT)
	<-otherProgram
	heed()
	if len(terminal.interrupts) > 0 {
		t.Fatal("the other program's Ctrl-C would end exarch")
	}

	syscall.Kill(os.Getpid(), syscall.SIGINT)
	<-terminal.interrupts
}
