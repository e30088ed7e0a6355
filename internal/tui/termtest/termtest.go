//go:build unix

// Package termtest is an emulated terminal on a real pty, for tests and for pictures.
package termtest

import (
	"fmt"
	"image/color"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
)

const (
	readSize = 64 << 10
	// Until gives up after patience. Besides after each write, it checks its condition at every pollInterval.
	patience     = 30 * time.Second
	pollInterval = 20 * time.Millisecond
)

// A Terminal shows what is written to TTY, and answers its questions.
type Terminal struct {
	TTY    *os.File
	master *os.File

	mu      sync.Mutex
	screen  *vt.Emulator
	raw     []byte
	bells   int
	modes   map[int]bool
	changed chan struct{} // closed and replaced at each write
}

// New makes a terminal with a background colour.
func New(width, height int, background color.Color) (*Terminal, error) {
	master, tty, err := pty.Open()
	if err != nil {
		return nil, err
	}
	t := &Terminal{
		TTY:     tty,
		master:  master,
		screen:  vt.NewEmulator(width, height),
		modes:   map[int]bool{},
		changed: make(chan struct{}),
	}
	t.screen.SetDefaultBackgroundColor(background)
	t.screen.SetBackgroundColor(background)
	t.screen.SetCallbacks(vt.Callbacks{
		Bell:        func() { t.bells++ },
		EnableMode:  func(mode ansi.Mode) { t.modes[mode.Mode()] = true },
		DisableMode: func(mode ansi.Mode) { delete(t.modes, mode.Mode()) },
	})
	go io.Copy(master, t.screen) // the emulator's answers to the program's queries
	go t.showOutput()
	return t, t.Resize(width, height)
}

// showOutput passes what the program writes to the emulator, until the terminal is closed.
func (t *Terminal) showOutput() {
	buffer := make([]byte, readSize)
	for {
		n, err := t.master.Read(buffer)
		if err != nil {
			return
		}
		t.mu.Lock()
		t.raw = append(t.raw, buffer[:n]...)
		t.screen.Write(buffer[:n])
		close(t.changed)
		t.changed = make(chan struct{})
		t.mu.Unlock()
	}
}

// Start runs a program with this as its controlling terminal.
func (t *Terminal) Start(cmd *exec.Cmd) error {
	cmd.Stdin = t.TTY
	cmd.Stdout = t.TTY
	cmd.Stderr = t.TTY
	cmd.Env = append([]string{"TERM=xterm-256color", "COLORTERM=truecolor"}, cmd.Env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	return cmd.Start()
}

// Close hangs up.
func (t *Terminal) Close() {
	t.TTY.Close()
	t.master.Close()
}

// Resize changes the window.
func (t *Terminal) Resize(width, height int) error {
	t.Inspect(func(screen *vt.Emulator) { screen.Resize(width, height) })
	return pty.Setsize(t.master, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)})
}

// Type sends bytes as the keyboard would.
func (t *Terminal) Type(keys string) { t.master.WriteString(keys) }

// Paste sends text as the clipboard would, in brackets if the program has asked for them.
func (t *Terminal) Paste(text string) {
	text = strings.ReplaceAll(text, "\n", "\r")
	if slices.Contains(t.Modes(), ansi.ModeBracketedPaste.Mode()) {
		text = ansi.BracketedPasteStart + text + ansi.BracketedPasteEnd
	}
	t.Type(text)
}

// Inspect calls f while the screen holds still.
func (t *Terminal) Inspect(f func(*vt.Emulator)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	f(t.screen)
}

// Screen returns the text in the window.
func (t *Terminal) Screen() (text string) {
	t.Inspect(func(screen *vt.Emulator) { text = screen.String() })
	return text
}

// Raw returns all that has been written to the terminal.
func (t *Terminal) Raw() (text string) {
	t.Inspect(func(*vt.Emulator) { text = string(t.raw) })
	return text
}

// Bells counts how often the bell has rung.
func (t *Terminal) Bells() (n int) {
	t.Inspect(func(*vt.Emulator) { n = t.bells })
	return n
}

// Modes lists the terminal modes that have been set and not reset.
func (t *Terminal) Modes() (modes []int) {
	t.Inspect(func(*vt.Emulator) {
		for mode := range t.modes {
			modes = append(modes, mode)
		}
	})
	slices.Sort(modes)
	return modes
}

// Next returns a channel that is closed when something is next written.
func (t *Terminal) Next() (changed <-chan struct{}) {
	t.Inspect(func(*vt.Emulator) { changed = t.changed })
	return changed
}

// Until waits for a condition. If that never holds, the error names what was awaited and shows the screen.
func (t *Terminal) Until(what string, holds func() bool) error {
	deadline := time.Now().Add(patience)
	for time.Now().Before(deadline) {
		changed := t.Next()
		if holds() {
			return nil
		}
		select {
		case <-changed:
		case <-time.After(pollInterval):
		}
	}
	return fmt.Errorf("%s never came; the screen has:\n%s", what, t.Screen())
}

// Await waits until the window has some text.
func (t *Terminal) Await(text string) error {
	return t.Until(fmt.Sprintf("%q", text), func() bool { return strings.Contains(t.Screen(), text) })
}

// Settle waits until nothing has been written for a while.
func (t *Terminal) Settle(quiet time.Duration) {
	for {
		select {
		case <-t.Next():
		case <-time.After(quiet):
			return
		}
	}
}
