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

func (m *model) mouse(msg tea.MouseMsg) {
	at := msg.Mouse()
	view := m.view()
	switch msg.(type) {
	case tea.MouseWheelMsg:
		by := map[tea.MouseButton]int{tea.MouseWheelUp: -3, tea.MouseWheelDown: 3}[at.Button]
		if d := m.dialog(); d != nil && at.Y >= m.regions.view {
			d.scroll += by
		} else {
			view.Scroll(by)
		}
	case tea.MouseClickMsg:
		view.Deselect()
		if agent, ok := m.regions.agents[at.Y]; ok && at.X >= m.regions.agentsLeft {
			m.agent = agent
			m.page = nil
		} else if m.dragging = at.Button == tea.MouseLeft && at.Y < m.regions.view; m.dragging {
			view.Press(at.X, at.Y)
		}
	case tea.MouseMotionMsg:
		if m.dragging {
			view.Drag(at.X, at.Y)
		}
	case tea.MouseReleaseMsg:
		if !m.dragging {
			return
		}
		m.dragging = false
		if text := view.Selected(); text != "" {
			m.copy(text)
		} else if block := view.BlockAt(at.Y); block != nil {
			m.openBlock(block)
		}
	}
}

// copy asks the terminal to set the clipboard, which works over ssh. Some do not, so the desktop is asked too.
func (m *model) copy(text string) {
	m.do(tea.SetClipboard(text))
	m.hint = "copied " + report.Count(utf8.RuneCountInString(text), "character")
	var argv []string
	switch {
	case m.getenv("SSH_TTY") != "":
		return
	case runtime.GOOS == "darwin":
		argv = []string{"pbcopy"}
	case m.getenv("WAYLAND_DISPLAY") != "":
		argv = []string{"wl-copy"}
	case m.getenv("DISPLAY") != "":
		argv = []string{"xclip", "-selection", "clipboard"}
	default:
		return
	}
	m.spawn(func() func() {
		ctx, cancel := context.WithTimeout(m.ctx, 2*time.Second)
		defer cancel()
		cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
		cmd.Stdin = strings.NewReader(text)
		cmd.Run()
		return nil
	})
}
