//go:build unix

package main

import (
	"fmt"
	"image/color"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/tui/termtest"
	"github.com/exarch-go/exarch/scripted"
)

// numbered returns n lines that differ.
func numbered(n int) (text string) {
	for i := range n {
		text += fmt.Sprintf("line-%03d\n", i+1)
	}
	return text
}

func TestWaitingRepaintsOnlyItsBar(t *testing.T) {
	c := newConsole(t, say(numbered(500)), scripted.Turn{Hang: true}).open()
	c.enter("go", "line-500")
	c.Type("wait\r")
	c.await("waiting for the model")
	time.Sleep(100 * time.Millisecond)
	from := len(c.Raw())
	c.await("\n━━━")
	if written := c.Raw()[from:]; len(written) > 600 || strings.Contains(written, "line-") {
		t.Errorf("while the bar grew, %d bytes were written: %q", len(written), written)
	}
	c.Type(keyEscape)
	c.await("interrupted", "Enter goes on")
	c.Settle(600 * time.Millisecond)
}

func TestScrollbackSurvivesAndGetsTheAnswerOnce(t *testing.T) {
	c := newConsole(t, say(numbered(100)))
	fmt.Fprint(c.TTY, strings.Repeat("from before\n", 50))
	c.open().enter("go", "line-100")
	c.quit()
	c.await("exarch --resume " + c.record().Session.ID)
	var all strings.Builder
	c.Inspect(func(screen *vt.Emulator) {
		for _, line := range screen.Scrollback().Lines() {
			all.WriteString(line.String() + "\n")
		}
		all.WriteString(screen.String())
	})
	text := all.String()
	wasWiped := strings.Count(text, "from before") != 50 || strings.Contains(c.Raw(), "\x1b[3J")
	if wasWiped || strings.Count(text, "line-") != 100 {
		t.Errorf("the scrollback was wiped or repeated:\n%s", text)
	}
}

func TestResizingRepeatsNothing(t *testing.T) {
	c := newConsole(t, say("first "+strings.Repeat("word ", 40)+"last")).window(120, 24).open()
	c.enter("go", "last")
	for _, width := range []int{70, 20, 160} {
		c.must(c.Resize(width, 40))
		c.must(c.Until(fmt.Sprint("a frame of ", width), func() bool {
			lines := strings.Split(c.Screen(), "\n")
			return len(lines) == 40 && lines[38] == strings.Repeat("─", width) && strings.Contains(lines[39], "$")
		}))
		if screen := c.Screen(); strings.Count(screen, "first") != 1 || strings.Count(screen, "word") != 40 {
			t.Errorf("at %d columns:\n%s", width, screen)
		}
	}
	c.Inspect(func(screen *vt.Emulator) {
		if screen.ScrollbackLen() > 0 {
			t.Errorf("%d lines went to the scrollback", screen.ScrollbackLen())
		}
	})
}

func TestAPasteIsOneDraft(t *testing.T) {
	c := newConsole(t, say("got two"), say("got plenty")).open()
	c.Paste("a\nb\n")
	c.await("❯ a\n  b\n")
	c.Settle(100 * time.Millisecond)
	if len(c.server.Requests()) > 0 {
		t.Fatal("the paste was sent")
	}
	c.enter("", "got two")
	c.sent("a\nb")

	large := strings.Repeat("0123456789abcde\n", 1<<16)
	c.Paste(large)
	c.await("[paste 1: 65536 lines]")
	c.enter(" end", "got plenty", "lines in all")
	c.sent(large + " end")
}

func TestTheCursorIsAtTheCaret(t *testing.T) {
	c := newConsole(t).window(20, 12).open()
	for _, step := range []struct {
		keys string
		x, y int
	}{
		{keys: "日本語", x: 8, y: 9},
		{keys: keyLeft, x: 6, y: 9},
		{keys: "e\u0301", x: 7, y: 9},
		{keys: keyCtrlE + "日本語日本語", x: 4, y: 9},
		{keys: keyCtrlA, x: 2, y: 8},
	} {
		c.Type(step.keys)
		c.must(c.Until(fmt.Sprintf("the cursor at %d,%d", step.x, step.y), func() (there bool) {
			c.Inspect(func(screen *vt.Emulator) {
				cursor := screen.CursorPosition()
				there = cursor.X == step.x && cursor.Y == step.y && !screen.CursorHidden()
			})
			return there
		}))
	}
}

// underShell runs exarch as a job, so that the terminal outlives it.
func (c *console) underShell(script string) {
	inner := c.command()
	cmd := exec.Command("sh", "-mc", script)
	cmd.Dir = inner.Dir
	cmd.Env = inner.Env
	c.start(cmd)
	c.await("0%")
}

func TestTheTerminalIsRestored(t *testing.T) {
	t.Parallel()
	// After SIGABRT, Go dies as it does of a panic in any goroutine.
	for signal, want := range map[syscall.Signal]string{
		syscall.SIGTERM: "status 130",
		syscall.SIGABRT: "status 2",
		syscall.SIGKILL: "status 137",
	} {
		t.Run(signal.String(), func(t *testing.T) {
			c := newConsole(t, scripted.Turn{Hang: true})
			c.underShell(`sh -c 'echo pid $$; exec exarch --trust'; echo status $?; exec sleep 60`)
			c.Type("go\r")
			c.await("waiting for the model")
			var pid int
			_, err := fmt.Sscanf(c.Raw(), "pid %d", &pid)
			c.must(err)
			c.must(syscall.Kill(pid, signal))
			c.must(c.Until(want, func() bool { return strings.Contains(c.Raw(), want) }))
			c.restored()
		})
	}
}

func TestHangingUpEndsTheTask(t *testing.T) {
	c := newConsole(t, scripted.Turn{Hang: true}).open()
	c.Type("go\r")
	c.await("waiting for the model")
	c.must(c.cmd.Process.Signal(syscall.SIGHUP))
	c.Close()
	c.cmd.Wait()
	events := c.record().Events
	if end, ok := events[len(events)-1].Data.(*event.End); !ok || end.Stop != event.StopInterrupted {
		t.Errorf("the record ends with %+v", events[len(events)-1])
	}
}

func TestTheDemoUsesTheInterface(t *testing.T) {
	c := newConsole(t)
	cmd := c.command()
	cmd.Args = []string{"exarch", "demo"}
	c.start(cmd)
	c.await("scripted conversation", "[T0010]", "Type to steer it")
	c.quit()
	c.await("To put a real model to work")
	c.lacks("--resume")
}

func TestSuspendingRestoresTheTerminal(t *testing.T) {
	c := newConsole(t)
	c.underShell(`exarch --trust; echo stopped; read line; fg`)
	c.Type("a draft" + keyCtrlZ)
	c.await("stopped")
	c.restored()
	c.Type("\r")
	c.await("❯ a draft")
	c.Type(" goes on")
	c.await("❯ a draft goes on")
}

func TestControlSequencesAreShown(t *testing.T) {
	const hostile = "\x1b]0;pwned\a\x1b[3J\x1b]52;c;cHduZWQ=\a\u009b31m"
	c := newConsole(t, scripted.Turn{
		Thinking: hostile,
		Text:     "said " + hostile + " &#27;[9;9Hx",
		Calls: []scripted.Call{
			scripted.Ral("exarch-tasks `add '" + hostile + "'; echo '" + hostile + "' > 'f\x1b[3J'"),
		},
	}, say("```go\n"+hostile+"\n```\ndone")).window(100, 60).open()
	c.Type(keyCtrlO + keyCtrlO)
	c.Paste(hostile)
	c.Type("\r")
	c.await("said ␛]0;pwned␇␛[3J", "␛[9;9Hx", "f␛[3J")
	c.await("1 file changed")
	c.quit()
	for _, sequence := range []string{"\x1b]0;pwned", "\x1b[3J", "\x1b]52", "\u009b"} {
		if strings.Contains(c.Raw(), sequence) {
			t.Errorf("%q reached the terminal", sequence)
		}
	}
}

func TestColoursSuitTheTerminal(t *testing.T) {
	t.Parallel()
	colour := regexp.MustCompile(`\x1b\[(\d+;)*(3[0-8]|4[0-8]|9[0-7])[;m]`)
	for _, test := range []struct {
		name       string
		background color.Color
		env        []string
		want       string
	}{
		{"dark", color.Black, nil, "48;2;43;47;56"},
		{"light", color.White, nil, "48;2;236;238;242"},
		{"256", color.Black, []string{"COLORTERM="}, "38;5;"},
		{"sixteen", color.Black, []string{"TERM=linux", "COLORTERM="}, "34"},
		{"none", color.Black, []string{"NO_COLOR=yes"}, ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			c := newConsole(t, call("echo x > f"), say("**done**"))
			term, err := termtest.New(80, 24, test.background)
			c.must(err)
			defer term.Close()
			cmd := c.command()
			c.Terminal = term
			cmd.Env = append(cmd.Env, test.env...)
			c.start(cmd)
			c.await("0%")
			c.enter("go", "1 file changed", "+ x")
			raw := c.Raw()
			if !strings.Contains(raw, test.want) {
				t.Errorf("%q is not in %q", test.want, raw)
			}
			if wantsColour := test.want != ""; colour.MatchString(raw) != wantsColour {
				t.Errorf("colour should be %v in %q", wantsColour, raw)
			}
			if wantsExact := test.env == nil; strings.Contains(raw, "8;2;") != wantsExact {
				t.Errorf("exact colours should be %v in %q", wantsExact, raw)
			}
		})
	}
}

// find gives the cell at which some text starts, counted from 1 as the mouse does.
func (c *console) find(text string) (x, y int) {
	for y, line := range strings.Split(c.Screen(), "\n") {
		if before, _, ok := strings.Cut(line, text); ok {
			return ansi.StringWidth(before) + 1, y + 1
		}
	}
	c.Fatalf("no %q in:\n%s", text, c.Screen())
	return 0, 0
}

func mousePress(x, y int) string   { return fmt.Sprintf("\x1b[<0;%d;%dM", x, y) }
func mouseDrag(x, y int) string    { return fmt.Sprintf("\x1b[<32;%d;%dM", x, y) }
func mouseRelease(x, y int) string { return fmt.Sprintf("\x1b[<0;%d;%dm", x, y) }

func TestTheMouseCopiesAndOpens(t *testing.T) {
	text := "Alpha " + strings.Repeat("and so on ", 12) + "omega"
	answer := say(text + "\n\n```\nif x:\n    y\n```")
	c := newConsole(t, call("echo $[6 * 7]"), call("echo $[6 * 9]"), answer).window(80, 40).open()
	c.enter("go", "omega", "2 calls")
	x, y := c.find("Alpha")
	_, last := c.find("    y")
	c.Type(mousePress(x-2, y) + mouseDrag(70, last) + mouseRelease(70, last))
	want := ansi.SetSystemClipboard(text + "\n\nif x:\n    y")
	c.must(c.Until("the copy", func() bool { return strings.Contains(c.Raw(), want) }))

	x, y = c.find("2 calls")
	click := mousePress(x, y) + mouseRelease(x, y)
	c.Type(click)
	c.await("✓ echo $[6 * 9]")
	c.lacks("⇒")
	c.Type(click)
	c.await("⇒ 42", "⇒ 54")
	c.Type(click)
	c.gone("⇒")
}

func TestHeadlessProgressIsPlainOffATerminal(t *testing.T) {
	c := consoleOf(t, func(r scripted.Request) scripted.Turn {
		if strings.Contains(r.Last(), "EXIT") {
			return say("done")
		}
		return call("echo hi")
	})
	if out := c.run("--prompt", "go"); !strings.Contains(out, "▸ echo hi") || strings.Contains(out, "\x1b") {
		t.Errorf("%q", out)
	}
	c.start(c.command("--prompt", "go"))
	c.exit()
	if !strings.Contains(c.Raw(), "\x1b[34m▸ \x1b[mecho hi") || strings.Contains(c.Raw(), "\x1b[?") {
		t.Errorf("%q", c.Raw())
	}
}
