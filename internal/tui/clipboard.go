package tui

import (
	"context"
	"os/exec"
	"runtime"
	"strings"
	"time"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"

	"github.com/exarch-go/exarch/internal/report"
)

const clipboardTimeout = 2 * time.Second

// copy puts text on the clipboard, and returns a hint that says so. It asks the
// terminal, which works over ssh. Some terminals ignore that, so it asks the desktop too.
func (t *terminal) copy(text string) (hint string) {
	t.send(tea.SetClipboard(text))
	if argv := clipboardProgram(t.getenv); argv != nil {
		t.background.run(func() callback {
			ctx, cancel := context.WithTimeout(t.background.ctx, clipboardTimeout)
			defer cancel()
			cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
			cmd.Stdin = strings.NewReader(text)
			cmd.Run() // it may not be installed
			return nil
		})
	}
	return "copied " + report.Count(utf8.RuneCountInString(text), "character")
}

// clipboardProgram returns the command that sets the desktop's clipboard, or nil if the user is not at one.
func clipboardProgram(getenv func(string) string) []string {
	switch {
	case getenv("SSH_TTY") != "":
		return nil
	case runtime.GOOS == "darwin":
		return []string{"pbcopy"}
	case getenv("WAYLAND_DISPLAY") != "":
		return []string{"wl-copy"}
	case getenv("DISPLAY") != "":
		return []string{"xclip", "-selection", "clipboard"}
	}
	return nil
}
