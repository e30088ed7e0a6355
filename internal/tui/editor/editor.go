// Package editor is the text that the user is typing, and what they typed before.
package editor

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/exarch-go/exarch/internal/paint"
)

// A longer paste stands in the draft as a short label, and is sent whole.
const (
	maxPasteBytes = 2000
	maxPasteLines = 12
)

// An Editor is a draft and a caret. The zero Editor is empty.
type Editor struct {
	state
	pastes map[string]string // by label
	undo   []state
	typing bool // the last change was a letter, which the next joins in one undo
	killed string
	column int // that moving up and down aims for, plus one; 0 if there is none
	top    int // the first row in view
}

type state struct {
	text  string
	caret int // in bytes
}

// Draft is the text as it is shown, with labels for long pastes.
func (e *Editor) Draft() string { return e.text }

// Before is the draft up to the caret.
func (e *Editor) Before() string { return e.text[:e.caret] }

// Text is the whole text, pastes included.
func (e *Editor) Text() string {
	var pairs []string
	for label, text := range e.pastes {
		pairs = append(pairs, label, text)
	}
	return strings.NewReplacer(pairs...).Replace(e.text)
}

// Set replaces the draft. Undo brings the old one back.
func (e *Editor) Set(text string) {
	const maxShown = 32 << 10
	if len(text) > maxShown {
		text = e.label(text)
	}
	e.Replace(0, len(e.text), text)
}

// Replace changes a range of bytes, and leaves the caret after it.
func (e *Editor) Replace(from, to int, text string) {
	const maxUndo = 200
	letter := from == to && utf8.RuneCountInString(text) == 1 && text != " " && text != "\n"
	if from == to && text == "" {
		return
	} else if !letter || !e.typing {
		e.undo = append(e.undo[max(0, len(e.undo)-maxUndo):], e.state)
	}
	e.state = state{e.text[:from] + text + e.text[to:], from + len(text)}
	e.typing = letter
	e.column = 0
}

// Insert types text at the caret.
func (e *Editor) Insert(text string) { e.Replace(e.caret, e.caret, text) }

// Paste inserts text with any kind of line ending.
func (e *Editor) Paste(text string) {
	text = strings.ReplaceAll(strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\r\n", "\n"), "\r", "\n")
	if len(text) > maxPasteBytes || strings.Count(text, "\n") > maxPasteLines {
		text = e.label(text)
	}
	e.Insert(text)
}

func (e *Editor) label(text string) string {
	size := fmt.Sprintf("%d lines", strings.Count(strings.TrimSuffix(text, "\n"), "\n")+1)
	if size == "1 lines" {
		size = fmt.Sprintf("%d characters", utf8.RuneCountInString(text))
	}
	label := fmt.Sprintf("[paste %d: %s]", len(e.pastes)+1, size)
	if e.pastes == nil {
		e.pastes = map[string]string{}
	}
	e.pastes[label] = text
	return label
}

// Key does what a key, by its name, does in a shell's line editor. It reports whether it knew the key.
func (e *Editor) Key(name string) bool {
	lineStart := strings.LastIndexByte(e.Before(), '\n') + 1
	lineEnd := e.caret + strings.IndexByte(e.text[e.caret:]+"\n", '\n')
	move := func(to int) {
		e.caret = to
		e.typing = false
		e.column = 0
	}
	kill := func(from, to int) {
		if from < to {
			e.killed = e.text[from:to]
			e.Replace(from, to, "")
		}
	}
	switch name {
	case "left", "ctrl+b":
		move(e.previous(e.caret))
	case "right", "ctrl+f":
		move(e.next(e.caret))
	case "alt+left", "ctrl+left", "alt+b":
		move(e.wordStart(isPunctuation))
	case "alt+right", "ctrl+right", "alt+f":
		move(e.wordEnd())
	case "home", "ctrl+a":
		move(lineStart)
	case "end", "ctrl+e":
		move(lineEnd)
	case "backspace", "shift+backspace", "ctrl+h":
		e.Replace(e.previous(e.caret), e.caret, "")
	case "delete", "ctrl+d":
		e.Replace(e.caret, e.next(e.caret), "")
	case "ctrl+w":
		kill(e.wordStart(unicode.IsSpace), e.caret)
	case "alt+backspace", "ctrl+backspace":
		kill(e.wordStart(isPunctuation), e.caret)
	case "alt+d", "ctrl+delete":
		kill(e.caret, e.wordEnd())
	case "ctrl+u":
		kill(min(lineStart, e.previous(e.caret)), e.caret)
	case "ctrl+k":
		kill(e.caret, max(lineEnd, e.next(e.caret)))
	case "ctrl+y":
		e.Insert(e.killed)
	case "ctrl+_", "ctrl+/", "ctrl+-":
		if n := len(e.undo); n > 0 {
			e.state = e.undo[n-1]
			e.undo = e.undo[:n-1]
			e.typing = false
		}
	default:
		return false
	}
	return true
}

func isPunctuation(r rune) bool { return !unicode.In(r, unicode.L, unicode.N, unicode.M) && r != '_' }

// previous is where the character before at starts. A paste's label counts as one.
func (e *Editor) previous(at int) int {
	for label := range e.pastes {
		if strings.HasSuffix(e.text[:at], label) {
			return at - len(label)
		}
	}
	size := 0
	for cluster := range paint.Clusters(e.text[strings.LastIndexByte(e.text[:max(at-1, 0)], '\n')+1 : at]) {
		size = len(cluster)
	}
	return at - size
}

func (e *Editor) next(at int) int {
	for label := range e.pastes {
		if strings.HasPrefix(e.text[at:], label) {
			return at + len(label)
		}
	}
	for cluster := range paint.Clusters(e.text[at:]) {
		return at + len(cluster)
	}
	return at
}

func (e *Editor) wordStart(parts func(rune) bool) int {
	word := strings.TrimRightFunc(e.Before(), parts)
	return e.outsideLabel(len(strings.TrimRightFunc(word, func(r rune) bool { return !parts(r) })), false)
}

func (e *Editor) wordEnd() int {
	word := strings.TrimLeftFunc(e.text[e.caret:], isPunctuation)
	return e.outsideLabel(len(e.text)-len(strings.TrimLeftFunc(word, func(r rune) bool { return !isPunctuation(r) })), true)
}

// outsideLabel moves a place to an end of the label that it is in, since an edit there would lose the paste.
func (e *Editor) outsideLabel(at int, forward bool) int {
	for label := range e.pastes {
		from := max(0, at-len(label)+1)
		if i := strings.Index(e.text[from:], label); i >= 0 && from+i < at {
			if forward {
				return from + i + len(label)
			}
			return from + i
		}
	}
	return at
}

// A stretch is the bytes of the draft on one row.
type stretch struct{ from, to int }

// layOut wraps the draft, and finds the caret's row. A cell is kept free for the caret.
func (e *Editor) layOut(width int) (rows []stretch, caretRow int) {
	from := 0
	at := 0
	used := 0
	word := 0
	for cluster, w := range paint.Clusters(e.text) {
		if cluster == "\n" {
			rows, at = append(rows, stretch{from, at}), at+1
			from, used = at, 0
			continue
		}
		if len(cluster) > 1 || cluster[0] < ' ' || cluster[0] > '~' {
			w = paint.Width(paint.Visible(cluster))
		}
		if used+w >= width && at > from {
			if word <= from || w > 1 {
				word = at
			}
			rows, from = append(rows, stretch{from, word}), word
			used = paint.Width(paint.Visible(e.text[from:at]))
		}
		at, used = at+len(cluster), used+w
		if cluster == " " {
			word = at
		}
	}
	rows = append(rows, stretch{from, at})
	for i, row := range rows {
		if row.from <= e.caret {
			caretRow = i
		}
	}
	return rows, caretRow
}

// Vertical moves the caret by one row, up or down, and reports whether there was one.
func (e *Editor) Vertical(width, by int) bool {
	rows, y := e.layOut(width)
	if y+by < 0 || y+by >= len(rows) {
		return false
	}
	if e.column == 0 {
		e.column = 1 + paint.Width(paint.Visible(e.text[rows[y].from:e.caret]))
	}
	y += by
	at, x := rows[y].from, 1
	for cluster := range paint.Clusters(e.text[at:rows[y].to]) {
		x += paint.Width(paint.Visible(cluster))
		if x > e.column || y+1 < len(rows) && at+len(cluster) == rows[y+1].from {
			break
		}
		at += len(cluster)
	}
	e.caret = e.outsideLabel(at, by > 0)
	e.typing = false
	return true
}

// View gives at most height rows around the caret, the caret's row among them, and the text before it there.
func (e *Editor) View(width, height int) (rows []paint.Row, y int, before string) {
	all, y := e.layOut(width)
	e.top = max(0, min(max(e.top, y-height+1), y, len(all)-height))
	for _, row := range all[e.top:min(len(all), e.top+height)] {
		rows = append(rows, paint.Fit(width, paint.Plain.Of(e.text[row.from:row.to])))
	}
	return rows, y - e.top, paint.Visible(e.text[all[y].from:e.caret])
}
