//go:build unix

package crash

import (
	_ "embed"
	"log"
	"os"
	"os/exec"
	"runtime/debug"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

//go:embed monitor.sh
var script string

// resetModes undoes what the interface sets: keyboard, paste, focus, mouse, cursor, and the other screen.
const resetModes = "\x1b[<u\x1b[>4m\x1b[?2004l\x1b[?1004l\x1b[?1002l\x1b[?1006l\x1b[?2026l\x1b[?2027l" +
	"\x1b[0 q\x1b[?25h\x1b[m\x1b[?1049l"

// A monitor is the process that runs monitor.sh.
type monitor struct {
	process *exec.Cmd
	pipe    *os.File
	// descriptor2 is the old os.Stderr. It is kept because collecting it would close the descriptor.
	descriptor2 *os.File
	started     chan struct{}
}

// startMonitor returns nil if the process has no descriptors to spare.
func startMonitor(version string) *monitor {
	output, pipe, err := os.Pipe()
	if err != nil {
		return nil
	}
	moved, err := unix.FcntlInt(uintptr(unix.Stderr), unix.F_DUPFD_CLOEXEC, 3)
	if err != nil {
		output.Close()
		pipe.Close()
		return nil
	}
	m := &monitor{pipe: pipe, descriptor2: os.Stderr, started: make(chan struct{})}
	os.Stderr = os.NewFile(uintptr(moved), "/dev/stderr")
	log.SetOutput(os.Stderr)

	m.process = exec.Command("/bin/sh", "-c", script, "exarch-crash-monitor", version, resetModes)
	m.process.Stdin = output
	m.process.Stderr = os.Stderr
	if term.IsTerminal(unix.Stdout) {
		m.process.Stdout = os.Stdout
	}
	m.process.Dir = "/"
	m.process.Env = []string{"PATH=/usr/bin:/bin", "TMPDIR=" + os.Getenv("TMPDIR")}

	// Starting a process takes a millisecond that the first request need not wait.
	go func() {
		defer close(m.started)
		defer output.Close()
		if m.process.Start() == nil {
			m.takeTraces()
		}
	}()
	return m
}

// takeTraces sends what the runtime writes to the monitor.
func (m *monitor) takeTraces() {
	// Fd also makes the pipe block, which the runtime expects of descriptor 2.
	pipe := int(m.pipe.Fd())
	shrink(pipe)
	unix.Dup2(pipe, unix.Stderr)
	debug.SetTraceback("system")
}

func (m *monitor) say(word string) {
	<-m.started
	m.pipe.WriteString("exarch:" + word + "\n")
}

// stop waits for the monitor, so that it holds none of our outputs open after we exit.
func (m *monitor) stop() {
	m.say("stop")
	unix.Dup2(int(os.Stderr.Fd()), unix.Stderr)
	m.pipe.Close()
	m.process.Wait()
}
