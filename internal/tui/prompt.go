package tui

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	tea "charm.land/bubbletea/v2"

	"github.com/exarch-go/exarch"
	"github.com/exarch-go/exarch/internal/tui/editor"
	"github.com/exarch-go/exarch/internal/tui/transcript"
)

const (
	maxDraftMiB = 4
	// maxSearchedBytes is how much of each earlier prompt a search looks at.
	maxSearchedBytes = 1000
)

// promptEditor is the place where the user types, with its history and its completions.
type promptEditor struct {
	background *background
	terminal   *terminal
	viewport   *viewport
	secrets    *redactor

	editor     editor.Editor
	completion completion
	history    editor.History
	// historyFile may move an older version's file into place, so it is called only in the background.
	historyFile func() editor.HistoryFile
	// hint is a short message on the rule above the prompt. The next key clears it.
	hint string
}

func newPromptEditor(b *background, t *terminal, v *viewport, secrets *redactor, place exarch.Place) *promptEditor {
	p := &promptEditor{background: b, terminal: t, viewport: v, secrets: secrets}
	p.completion = completion{background: b, editor: &p.editor}
	p.historyFile = sync.OnceValue(func() editor.HistoryFile { return editor.HistoryFile(place.PromptHistory()) })
	return p
}

func (p *promptEditor) hasDraft() bool { return p.editor.Draft() != "" }

func (p *promptEditor) isShellCommand() bool { return strings.HasPrefix(p.editor.Draft(), "!") }

// textWidth is how many cells the draft has beside the prompt's mark.
func (p *promptEditor) textWidth() int { return p.terminal.width - transcript.RailWidth }

// continuesLine reports whether a backslash before the caret makes Enter start
// a new line. That is for terminals that cannot tell Shift-Enter from Enter.
func (p *promptEditor) continuesLine() bool { return strings.HasSuffix(p.editor.BeforeCaret(), `\`) }

// handleKey edits the draft. It gets Enter only if that continues the line.
func (p *promptEditor) handleKey(key tea.KeyPressMsg) {
	switch name := key.String(); name {
	case "enter":
		caret := len(p.editor.BeforeCaret())
		p.editor.Replace(caret-len(`\`), caret, "\n")
	case "shift+enter", "alt+enter", "ctrl+j":
		p.editor.Insert("\n")
	case "up", "ctrl+p":
		p.moveVertically(-1)
	case "down", "ctrl+n":
		p.moveVertically(1)
	case "ctrl+g":
		p.editExternally()
	default:
		p.editor.Type(name, key.Text)
	}
}

// moveVertically moves the caret by one row or, if the draft has no such row, steps through the history.
func (p *promptEditor) moveVertically(step int) {
	if p.editor.MoveVertically(p.textWidth(), step) {
		return
	}
	p.history.Step(&p.editor, step)
	// Otherwise a recalled command would open the completions, which would then take the arrows.
	p.completion.dismiss()
}

func (p *promptEditor) paste(text string) {
	if len(text)+len(p.editor.Text()) > maxDraftMiB<<20 {
		p.hint = fmt.Sprintf("that is over %d MiB; save it as a file, and name it", maxDraftMiB)
		return
	}
	p.editor.Paste(text)
	p.completion.dismiss()
}

// offerCommand puts a denied command after "!", for the user to read and run.
func (p *promptEditor) offerCommand(command string) {
	if command == "" {
		p.hint = "no command has been denied"
		return
	}
	// Set would hide a long command behind a label.
	p.editor.Replace(0, len(p.editor.Draft()), "! "+command)
}

// takeBack shows why text could not be sent, and puts it back before whatever has been typed since.
func (p *promptEditor) takeBack(text string, cause error) {
	p.viewport.addError(cause)
	p.editor.Set(strings.TrimSpace(text + "\n" + p.editor.Text()))
}

func (p *promptEditor) loadHistory() {
	p.background.run(func() callback {
		stored := p.historyFile().Load()
		return func() { p.history.Entries = append(stored, p.history.Entries...) }
	})
}

// remember adds text to the history, and stores it without its secrets.
func (p *promptEditor) remember(text string) {
	p.history.Add(text)
	p.background.runInOrder(func() callback {
		err := p.historyFile().Append(p.secrets.redact(text))
		return func() { p.viewport.addError(err) }
	})
}

// historyDialog returns a search of the earlier prompts, with the newest first.
func (p *promptEditor) historyDialog() *dialog {
	search := &dialog{title: "Earlier prompts", filterable: true}
	seen := map[string]bool{}
	for _, entry := range slices.Backward(p.history.Entries) {
		if seen[entry] {
			continue
		}
		seen[entry] = true
		label := entry[:min(len(entry), maxSearchedBytes)]
		search.choices = append(search.choices, choice{label: label, onChoose: func() { p.editor.Set(entry) }})
	}
	return search
}
