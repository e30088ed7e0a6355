//go:build unix

package main

import (
	"image/color"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/exarch-go/exarch/internal/tui/termtest"
	"github.com/exarch-go/exarch/scripted"
)

// A console is the real binary in an emulated terminal.
type console struct {
	*rig
	*termtest.Terminal
	cmd *exec.Cmd
}

// idle is the start of the prompt's placeholder while no task runs.
const idle = "Say what to do"

// These are the bytes that a terminal sends for some keys.
const (
	keyUp        = "\x1b[A"
	keyDown      = "\x1b[B"
	keyLeft      = "\x1b[D"
	keyPageUp    = "\x1b[5~"
	keyEscape    = "\x1b"
	keyAltEnter  = "\x1b\r"
	keyBackspace = "\x7f"
	keyCtrlA     = "\x01"
	keyCtrlC     = "\x03"
	keyCtrlE     = "\x05"
	keyCtrlG     = "\x07"
	keyCtrlO     = "\x0f"
	keyCtrlR     = "\x12"
	keyCtrlU     = "\x15"
	keyCtrlX     = "\x18"
	keyCtrlZ     = "\x1a"
	focusLost    = "\x1b[O"
)

func newConsole(t testing.TB, turns ...scripted.Turn) *console {
	return consoleOf(t, scripted.Turns(turns...))
}

func consoleOf(t testing.TB, script scripted.Script) *console {
	if test, ok := t.(*testing.T); ok {
		test.Parallel()
	}
	c := &console{rig: newRig(t, "anthropic", 1_000_000, script)}
	return c.window(80, 24)
}

// command has an Ollama that has stopped, so that none of the user's is looked for.
func (c *console) command(args ...string) *exec.Cmd {
	stopped := scripted.Start(scripted.Turns())
	stopped.Close()
	cmd := c.rig.command(args...)
	cmd.Env = append(cmd.Env, "OLLAMA_HOST="+stopped.URL, "GORACE=halt_on_error=1")
	return cmd
}

// window gives the console a new terminal of some size.
func (c *console) window(width, height int) *console {
	term, err := termtest.New(width, height, color.Black)
	c.must(err)
	c.Cleanup(term.Close)
	c.Terminal = term
	return c
}

func (c *console) start(cmd *exec.Cmd) {
	c.Helper()
	c.cmd = cmd
	c.must(c.Start(cmd))
	c.Cleanup(func() {
		cmd.Process.Kill()
		cmd.Wait()
	})
}

// open starts in a trusted project, and waits for the session.
func (c *console) open(args ...string) *console {
	c.Helper()
	c.start(c.command(args...))
	c.await("0%")
	return c
}

func (c *console) await(texts ...string) {
	c.Helper()
	for _, text := range texts {
		c.must(c.Await(text))
	}
}

// lacks checks that some text is not on the screen now.
func (c *console) lacks(text string) {
	c.Helper()
	if screen := c.Screen(); strings.Contains(screen, text) {
		c.Fatalf("the screen has %q:\n%s", text, screen)
	}
}

// gone waits until some text is no longer on the screen.
func (c *console) gone(text string) {
	c.Helper()
	c.must(c.Until("the end of "+text, func() bool { return !strings.Contains(c.Screen(), text) }))
}

// enter sends a line, waits for texts, and then for the agent to be free.
func (c *console) enter(line string, texts ...string) {
	c.Helper()
	c.Type(line + "\r")
	c.await(texts...)
	c.gone("esc interrupt")
}

// answer presses a key at a question, which takes none at first.
func (c *console) answer(question, key string) {
	c.Helper()
	c.await(question)
	time.Sleep(400 * time.Millisecond)
	c.Type(key)
}

// exit waits for the program to end, and returns its status.
func (c *console) exit() int {
	c.cmd.Wait()
	c.Settle(50 * time.Millisecond)
	return c.cmd.ProcessState.ExitCode()
}

func (c *console) quit() {
	c.Helper()
	c.Type("/quit\r")
	if c.exit() != 0 {
		c.Fatalf("it left with %v:\n%s", c.cmd.ProcessState, c.Screen())
	}
}

func (c *console) hasFile(name, want string) {
	c.Helper()
	if got, _ := os.ReadFile(filepath.Join(c.project, name)); string(got) != want {
		c.Fatalf("%s has %q, want %q", name, got, want)
	}
}

// sent checks that the last request's new text has each of some parts.
func (c *console) sent(parts ...string) scripted.Request {
	c.Helper()
	requests := c.server.Requests()
	last := requests[len(requests)-1]
	for _, part := range parts {
		if !strings.Contains(last.Last(), part) {
			c.Fatalf("the model was not sent %.200q, but %.2000q", part, last.Last())
		}
	}
	return last
}

// restored waits until the terminal is as a shell needs it.
func (c *console) restored() {
	c.Helper()
	c.must(c.Until("a restored terminal", func() bool { return c.hasPlainModes() && c.echoesLines() }))
}

// hasPlainModes reports whether the cursor shows, and the mouse, the alternate screen and the like are off.
func (c *console) hasPlainModes() bool {
	const (
		showCursor     = 25
		firstExtension = 1000
		saveCursor     = 1048 // which does no harm
	)
	modes := c.Modes()
	isExtension := func(mode int) bool { return mode >= firstExtension && mode != saveCursor }
	return slices.Contains(modes, showCursor) && !slices.ContainsFunc(modes, isExtension)
}

func (c *console) echoesLines() bool {
	stty := exec.Command("stty", "-a")
	stty.Stdin = c.TTY
	out, _ := stty.Output()
	settings := strings.Fields(string(out))
	return slices.Contains(settings, "echo") && slices.Contains(settings, "icanon")
}

func TestRalAsksAtATerminal(t *testing.T) {
	for answer, want := range map[string]string{"y": "made 2", "": "R0001"} {
		t.Run(want, func(t *testing.T) {
			c := newConsole(t)
			cmd := c.rig.command()
			cmd.Args = []string{"exarch", "ral", "--ask", "writes", "-c", "echo 1 > f; echo made $[1 + 1]"}
			c.start(cmd)
			c.await("Allow it?")
			c.Type(answer + "\r")
			c.await(want)
			_, err := os.Stat(filepath.Join(c.project, "f"))
			if wasWritten := err == nil; wasWritten != (answer == "y") {
				t.Errorf("after the answer %q: %v", answer, err)
			}
		})
	}
}
