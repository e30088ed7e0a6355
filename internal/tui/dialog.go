package tui

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"

	"github.com/exarch-go/exarch/internal/paint"
	"github.com/exarch-go/exarch/internal/tui/editor"
)

// A dialog takes the prompt's place until the user has chosen, typed or declined.
type dialog struct {
	title string
	body  func(width int) []paint.Row // may be nil

	choices []choice
	filter  bool              // typing narrows the choices
	enter   func(text string) // takes typed text that matches no choice; may be nil
	secret  bool              // which is then not shown
	decline func()            // may be nil
	// An unbidden dialog may appear under the user's fingers, and what they are typing must not answer it.
	unbidden bool

	input      editor.Editor
	matches    []choice
	at, scroll int
	opened     time.Time
	laidOut    []paint.Row
	width      int
}

type choice struct {
	key, label, detail string
	do                 func()
}

// A key that comes this soon after a dialog was not meant for it.
const unnoticed = 350 * time.Millisecond

// drafting reports whether a dialog has come over a draft, which keeps the keys until an arrow is pressed.
func (m *model) drafting() bool { return m.dialog().unbidden && m.editor.Draft() != "" }

func (d *dialog) typed() bool { return d.filter || d.enter != nil }

// narrow keeps the choices that have every typed word.
func (d *dialog) narrow() {
	words := strings.Fields(strings.ToLower(d.input.Text()))
	d.at, d.matches = 0, slices.DeleteFunc(slices.Clone(d.choices), func(c choice) bool {
		return slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(strings.ToLower(c.label+" "+c.detail), word) })
	})
}

func (m *model) dialog() *dialog {
	if n := len(m.dialogs); n > 0 {
		return m.dialogs[n-1]
	}
	return nil
}

func (m *model) push(d *dialog) {
	d.narrow()
	d.opened = time.Now()
	m.dialogs = append(m.dialogs, d)
}

// drop takes a dialog away, if it is still there. One that it covered appears anew.
func (m *model) drop(d *dialog) {
	m.dialogs = slices.DeleteFunc(m.dialogs, func(other *dialog) bool { return other == d })
	if m.dialog() != nil {
		m.dialog().opened = time.Now()
	}
}

func (m *model) dialogKey(key tea.KeyPressMsg) {
	d := m.dialog()
	name := key.String()
	settle := func(do func()) {
		m.drop(d)
		if do != nil {
			do()
		}
	}
	if name == "esc" || name == "ctrl+c" {
		settle(d.decline)
		return
	}
	if m.drafting() {
		if name == "up" || name == "down" {
			d.unbidden = false
		} else if !m.editor.Key(name) {
			m.editor.Insert(key.Text)
		}
		if name != "pgup" && name != "pgdown" {
			return
		}
	} else if d.unbidden && time.Since(d.opened) < unnoticed {
		return
	}
	switch count := max(len(d.matches), 1); name {
	case "up", "ctrl+p", "shift+tab":
		d.at = (d.at + count - 1) % count
	case "down", "ctrl+n", "tab", "ctrl+r":
		d.at = (d.at + 1) % count
	case "pgup":
		d.scroll -= max(m.height/2, 1)
	case "pgdown":
		d.scroll += max(m.height/2, 1)
	case "enter":
		if len(d.matches) > 0 {
			settle(d.matches[d.at].do)
		} else if text := strings.TrimSpace(d.input.Text()); d.enter != nil && text != "" {
			settle(func() { d.enter(text) })
		}
	default:
		if d.typed() {
			if !d.input.Key(name) {
				d.input.Insert(key.Text)
			}
			d.narrow()
		} else if i := slices.IndexFunc(d.choices, func(c choice) bool { return c.key == strings.ToLower(name) }); i >= 0 {
			settle(d.choices[i].do)
		}
	}
}

func (d *dialog) rows(width, height int, armed bool) (rows []paint.Row, at *caret) {
	inner := min(width, maxText) - 2
	if d.body != nil && d.width != width {
		d.laidOut = d.body(inner)
		d.width = width
	}
	var controls []paint.Row
	if d.typed() {
		text, _, before := d.input.View(width-2, 1)
		if d.secret {
			before = strings.Repeat("•", min(utf8.RuneCountInString(d.input.Text()), max(width-3, 0)))
			text[0] = paint.Text(paint.Plain.Of(before))
		}
		controls = paint.Indent(text, paint.Accent.Bold(paint.MarkPrompt+" "), paint.Span{})
		at = &caret{before: "  " + before}
	}
	most := max(1, min(10, height-4-min(len(d.laidOut), height/3)))
	current := d.at
	if !armed {
		current = -1
	}
	controls = append(controls, listRows(width, d.matches, current, most, !d.typed())...)
	if d.filter && len(d.matches) == 0 && d.enter == nil {
		controls = append(controls, paint.Fit(width, paint.Faint.Of("  nothing matches")))
	}

	keys := "enter · esc"
	if len(d.matches) > most {
		keys = fmt.Sprintf("%d of %d · ↑↓ · enter · esc", d.at+1, len(d.matches))
	} else if len(d.matches) > 1 {
		keys = "↑↓ · enter · esc"
	}
	note := paint.Faint.Of(keys)
	if !armed {
		note = paint.Warn.Bold("↓ to answer; until then you type in your draft")
	}
	rows = []paint.Row{rule(width, paint.Accent.Bold(d.title), note)}
	if body, room := d.laidOut, max(1, height-len(controls)-3); len(body) > 0 {
		gap := paint.Row{}
		d.scroll = max(0, min(d.scroll, len(body)-room))
		if len(body) > room {
			gap = paint.Fit(width, paint.Warn.Bold(fmt.Sprintf("  lines %d-%d of %d", d.scroll+1, d.scroll+room, len(body))), paint.Faint.Of(" · pgup, pgdown"))
			body = body[d.scroll : d.scroll+room]
		}
		rows = append(append(rows, paint.Indent(slices.Clone(body), paint.Plain.Of("  "), paint.Plain.Of("  "))...), gap)
	}
	if at != nil {
		at.y = len(rows)
	}
	return append(append(rows, controls...), rule(width, paint.Span{}, paint.Span{})), at
}

// listRows draws the choices around the current one, with their details in a column.
func listRows(width int, choices []choice, current, most int, pointer bool) (rows []paint.Row) {
	from := max(0, min(current-most/2, len(choices)-most))
	shown := around(choices, current, most)
	column := 0
	for _, c := range shown {
		if c.detail != "" {
			column = max(column, paint.Fit(max(width*6/10, 16), paint.Plain.Of(c.label)).Width())
		}
	}
	for i, c := range shown {
		mark := "  "
		label := paint.Plain.Of(c.label)
		if from+i == current {
			mark = "▸ "
			label = paint.Accent.Bold(c.label)
			if pointer {
				mark = paint.MarkPrompt + " "
			}
		}
		row := paint.Text(paint.Accent.Bold(mark))
		if c.key != "" {
			row = paint.Join(row, paint.Text(paint.Name.Bold(c.key+"  ")))
		}
		if room := width - row.Width(); c.detail == "" || room < column+6 {
			row = paint.Join(row, paint.Fit(room, label))
		} else {
			row = paint.Join(row, paint.Fit(column, label).Fill(column+2, paint.Bare), paint.Fit(room-column-2, paint.Faint.Of(c.detail)))
		}
		rows = append(rows, row)
	}
	return rows
}

// words is a body of plain text.
func words(text string) func(int) []paint.Row {
	return func(width int) []paint.Row { return paint.Wrap(width, paint.Plain.Of(strings.TrimSpace(text))) }
}
