//go:build unix

package tui

import (
	"os"
	"os/exec"
	"runtime/debug"
)

// The modes that the interface sets: keyboard, paste, focus, mouse, cursor, and the other screen.
const resetModes = "\x1b[<u\x1b[>4m\x1b[?2004l\x1b[?1004l\x1b[?1002l\x1b[?1006l\x1b[?2026l\x1b[?2027l\x1b[0 q\x1b[?25h\x1b[m\x1b[?1049l"

// It waits for one line. "done" dismisses it; the first line of a crash, or none, means that we died.
const guardScript = `trap '' HUP INT TSTP TTOU
IFS= read -r line
[ "$line" = done ] && exit
stty sane <&1
rest=$(cat)
printf '%s%s\n%s\n' "$1" "$line" "$rest"`

// guardTerminal has a small process restore the terminal if this one dies with no chance to, as
// after a panic in another package's goroutine. It also repeats the crash where that can be read.
func guardTerminal(terminal *os.File) (dismiss func()) {
	crashes, report, err := os.Pipe()
	if err != nil {
		return func() {}
	}
	guard := exec.Command("/bin/sh", "-c", guardScript, "exarch-terminal-guard", resetModes)
	guard.Stdin = crashes
	guard.Stdout = terminal
	guard.Dir = "/"
	guard.Env = []string{"PATH=/usr/bin:/bin"}
	done := make(chan struct{})
	go func() {
		defer close(done)
		err := guard.Start()
		crashes.Close()
		if err == nil {
			debug.SetCrashOutput(report, debug.CrashOptions{})
			guard.Wait()
			debug.SetCrashOutput(nil, debug.CrashOptions{})
		}
	}()
	return func() {
		report.WriteString("done\n")
		<-done
		report.Close()
	}
}
