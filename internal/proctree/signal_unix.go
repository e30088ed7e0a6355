//go:build unix

package proctree

import "syscall"

// signal reports whether the tree had any process to send it to.
func (t Tree) signal(signal syscall.Signal) (found bool) {
	processes := Census([]Tree{t})[t.Mark]
	for _, process := range processes {
		syscall.Kill(process.PID, signal)
	}
	return len(processes) > 0
}

// Pause holds the tree's processes still, until Resume.
func (t Tree) Pause() { t.signal(syscall.SIGSTOP) }

// Resume undoes Pause.
func (t Tree) Resume() { t.signal(syscall.SIGCONT) }

// Terminate ends the tree's processes, politely at first. It returns when they are gone.
func (t Tree) Terminate() {
	terminate(t.signal)
	t.Kill()
}

// Kill ends the tree's processes at once. It returns when they are gone, and reports whether there were any.
func (t Tree) Kill() (found bool) {
	if !t.signal(syscall.SIGKILL) {
		return false
	}
	kill(t.signal)
	return true
}
