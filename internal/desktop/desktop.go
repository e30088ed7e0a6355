// Package desktop shows a notification on the user's desktop.
package desktop

import (
	"context"
	"html"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/outside"
)

const patience = 3 * time.Second

// A Notifier runs the system's own program for notifications, outside any sandbox.
type Notifier struct {
	Env []string
	// MayBePlanted reports whether an agent could have written a real path. No program is run from there.
	MayBePlanted func(path string) bool
}

// Notify shows two texts as they are. Where there is no desktop, it does nothing.
func (n Notifier) Notify(title, body string) {
	argv := commandFor(runtime.GOOS, title, body)
	program := outside.Find(argv[0], grant.Getenv(n.Env, "PATH"), n.MayBePlanted)
	if program == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	command := exec.CommandContext(ctx, program, argv[1:]...)
	command.Dir = "/"
	command.Env = n.Env
	command.Run()
}

func commandFor(system, title, body string) []string {
	title = strings.ReplaceAll(title, "\x00", "")
	body = strings.ReplaceAll(body, "\x00", "")
	if system == "darwin" {
		const script = "display notification (item 2 of argv) with title (item 1 of argv)"
		return []string{"osascript", "-e", "on run argv", "-e", script, "-e", "end run", "--", title, body}
	}
	// notify-send expands backslashes in the body, and the desktop then reads it as markup.
	body = strings.ReplaceAll(html.EscapeString(body), `\`, `\\`)
	return []string{"notify-send", "--app-name=exarch", "--", title, body}
}
