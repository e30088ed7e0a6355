package tui

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/exarch-go/exarch/internal/textfile"
	"github.com/exarch-go/exarch/internal/tui/transcript"
)

const (
	maxDraft  = 4 << 20
	againHint = "ctrl+c again to leave"
)

func (m *model) key(key tea.KeyPressMsg) {
	name := key.String()
	hint := m.hint
	m.hint = ""
	m.view().Deselect()
	switch {
	case name == "ctrl+z":
		m.do(tea.Suspend)
	case name == "ctrl+l":
		m.do(tea.ClearScreen)
	case len(m.dialogs) > 0:
		m.dialogKey(key)
	case name == "ctrl+c":
		m.cancel(hint == againHint)
	case m.completionKey(name), m.viewKey(name):
	default:
		m.draftKey(key)
		m.complete()
	}
}

// cancel is Ctrl-C, which undoes the nearest thing, and leaves only when pressed twice with nothing to undo.
func (m *model) cancel(again bool) {
	switch {
	case again:
		m.quit(nil)
	case m.editor.Draft() != "":
		m.editor.Set("")
		m.complete()
	default:
		m.interrupt()
		m.hint = againHint
	}
}

// viewKey handles the keys that move about the transcript.
func (m *model) viewKey(name string) bool {
	view := m.view()
	empty := m.editor.Draft() == ""
	switch picked := view.Picked(); {
	case name == "pgup":
		view.Scroll(-max(m.regions.view-2, 1))
	case name == "pgdown":
		view.Scroll(max(m.regions.view-2, 1))
	case name == "ctrl+home", name == "home" && empty:
		view.Home()
	case name == "ctrl+end", name == "end" && empty:
		view.Follow()
	case name == "shift+up", name == "alt+up", name == "up" && picked != nil:
		view.Pick(-1)
	case name == "shift+down", name == "alt+down", name == "down" && picked != nil:
		view.Pick(1)
	case name == "up" && m.page != nil && empty:
		view.Scroll(-1)
	case name == "down" && m.page != nil && empty:
		view.Scroll(1)
	case name == "enter" && picked != nil && empty:
		m.openBlock(picked)
	case name == "ctrl+o":
		view.SetDetail((view.Detail() + 1) % (transcript.Whole + 1))
		m.hint = "showing " + [...]string{"tallies", "summaries", "source and output"}[view.Detail()]
	case name == "tab", name == "shift+tab":
		agents := m.transcript.Agents
		by := map[string]int{"tab": 1, "shift+tab": len(agents) - 1}[name]
		m.agent = agents[(slices.Index(agents, m.viewed())+by)%len(agents)].Name
		m.page = nil
	case name == "esc" && picked != nil:
		view.Pick(0)
	case name == "esc" && m.page != nil:
		m.page = nil
	case name == "esc" && m.viewed() != m.transcript.Root():
		m.home()
	case name == "esc":
		view.Follow()
		m.interrupt()
	default:
		return false
	}
	return true
}

func (m *model) openBlock(b *transcript.Block) {
	if b.Link != "" {
		m.agent = b.Link
	} else {
		m.view().Open(b)
	}
}

func (m *model) draftKey(key tea.KeyPressMsg) {
	e := &m.editor
	switch name := key.String(); name {
	case "enter":
		if before := e.Before(); strings.HasSuffix(before, `\`) { // for terminals that cannot tell Shift-Enter
			e.Replace(len(before)-1, len(before), "\n")
		} else {
			m.submit()
		}
	case "shift+enter", "alt+enter", "ctrl+j":
		e.Insert("\n")
	case "up", "ctrl+p":
		if !e.Vertical(m.width-transcript.RailWidth, -1) {
			m.recall(1)
		}
	case "down", "ctrl+n":
		if !e.Vertical(m.width-transcript.RailWidth, 1) {
			m.recall(-1)
		}
	case "ctrl+r":
		m.searchHistory()
	case "ctrl+g":
		m.editOutside()
	case "ctrl+x":
		if m.transcript.Denied == "" {
			m.hint = "no command has been denied"
		} else {
			e.Replace(0, len(e.Draft()), "! "+m.transcript.Denied)
		}
	default:
		if name == "ctrl+d" && e.Draft() == "" && m.job == nil {
			m.quit(nil)
		} else if !e.Key(name) {
			e.Insert(key.Text)
		}
	}
}

func (m *model) recall(by int) {
	m.history.Step(&m.editor, by)
	m.completion.dismissed = m.editor.Draft() // or the arrows would be the list's from here on
}

func (m *model) paste(text string) {
	switch d := m.dialog(); {
	case d != nil && d.typed():
		d.input.Insert(strings.ToValidUTF8(strings.Join(strings.Fields(text[:min(len(text), 16<<10)]), " "), ""))
		d.narrow()
	case len(text)+len(m.editor.Text()) > maxDraft:
		m.hint = fmt.Sprintf("that is over %d MiB; save it as a file, and name it", maxDraft>>20)
	default:
		m.editor.Paste(text)
		m.completion.dismissed = m.editor.Draft()
		m.complete()
	}
}

func (m *model) searchHistory() {
	d := &dialog{title: "Earlier prompts", filter: true}
	seen := map[string]bool{}
	for _, entry := range slices.Backward(m.history.Entries) {
		if !seen[entry] {
			seen[entry] = true
			d.choices = append(d.choices, choice{
				label: entry[:min(len(entry), 1000)],
				do:    func() { m.editor.Set(entry) },
			})
		}
	}
	m.push(d)
}

// editOutside opens the draft in the user's editor.
func (m *model) editOutside() {
	text := m.editor.Text()
	program := cmp.Or(m.getenv("VISUAL"), m.getenv("EDITOR"))
	m.lend(func(ctx context.Context) error {
		file, err := os.CreateTemp("", "exarch-prompt-*.md")
		if err != nil {
			return err
		}
		defer os.Remove(file.Name())
		if _, err := file.WriteString(text); cmp.Or(err, file.Close()) != nil {
			return fmt.Errorf("cannot write %s", file.Name())
		}
		// As for git, the setting is a command line.
		cmd := exec.CommandContext(ctx, "sh", "-c", cmp.Or(program, "vi")+` "$1"`, "sh", file.Name())
		if runtime.GOOS == "windows" {
			words := append(strings.Fields(cmp.Or(strings.TrimSpace(program), "notepad")), file.Name())
			cmd = exec.CommandContext(ctx, words[0], words[1:]...)
		}
		cmd.Stdin = m.opts.In
		cmd.Stdout = m.opts.Out
		cmd.Stderr = m.opts.Out
		if err := cmd.Run(); err != nil {
			return fmt.Errorf("your editor failed, so the prompt is as it was; $VISUAL or $EDITOR chooses it: %w", err)
		}
		data, err := os.ReadFile(file.Name())
		if err == nil {
			text, err = textfile.Decode(data)
		}
		return err
	}, func(err error) {
		m.complain(err)
		if err == nil {
			m.editor.Set(strings.TrimRight(text, "\n"))
		}
	})
}
