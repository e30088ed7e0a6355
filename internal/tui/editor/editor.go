// Package editor has the text that the user is typing, and the history of what they typed before.
//
// An [Editor] knows the keys of a shell's line editor, wraps its text into rows, and keeps a
// long paste behind a short label. It does no I/O. A [HistoryFile] stores what was sent.
package editor

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

const (
	// A paste that is over one of these stands in the draft as a short label, and is sent whole.
	maxPasteBytes = 2000
	maxPasteLines = 12
	// maxShownBytes is that limit for text which is set, such as an earlier prompt.
	maxShownBytes = 32 << 10
	maxUndoSteps  = 200
)

// An Editor is a draft and a caret. The zero Editor is empty.
type Editor struct {
	snapshot
	// pastes has the text that each label in the draft stands for.
	pastes map[string]string
	undo   []snapshot
	// inWord says that the last change typed a letter. The next letter is undone together with it.
	inWord bool
	// killed is what Ctrl-Y brings back.
	killed string

	// goalColumn is the column that moving up and down aims for, if hasGoalColumn.
	goalColumn    int
	hasGoalColumn bool
	// topRow is the first row in view.
	topRow int
}

// A snapshot is what an undo brings back.
type snapshot struct {
	text  string
	caret int // in bytes
}

// Draft returns the text as it is shown, with labels for long pastes.
func (e *Editor) Draft() string { return e.text }

// BeforeCaret returns the draft up to the caret.
func (e *Editor) BeforeCaret() string { return e.text[:e.caret] }

// Text returns the whole text, with each paste in the place of its label.
func (e *Editor) Text() string {
	var pairs []string
	for label, text := range e.pastes {
		pairs = append(pairs, label, text)
	}
	return strings.NewReplacer(pairs...).Replace(e.text)
}

// Set replaces the draft. An undo brings the old one back.
func (e *Editor) Set(text string) {
	if len(text) > maxShownBytes {
		text = e.storePaste(text)
	}
	e.Replace(0, len(e.text), text)
}

// Replace puts text in the place of a range of the draft's bytes, and leaves the caret after it.
func (e *Editor) Replace(from, to int, text string) {
	if from == to && text == "" {
		return
	}
	typesLetter := from == to && utf8.RuneCountInString(text) == 1 && text != " " && text != "\n"
	if !typesLetter || !e.inWord {
		kept := e.undo[max(0, len(e.undo)-maxUndoSteps):]
		e.undo = append(kept, e.snapshot)
	}
	e.text = e.text[:from] + text + e.text[to:]
	e.moveCaret(from + len(text))
	e.inWord = typesLetter
}

func (e *Editor) moveCaret(to int) {
	e.caret = to
	e.inWord = false
	e.hasGoalColumn = false
}

// Insert puts text at the caret.
func (e *Editor) Insert(text string) { e.Replace(e.caret, e.caret, text) }

// Paste inserts text that may have any kind of line ending, or a label for it if it is long.
func (e *Editor) Paste(text string) {
	text = strings.ToValidUTF8(text, "\uFFFD")
	text = strings.ReplaceAll(text, "\r\n", "\n")
	text = strings.ReplaceAll(text, "\r", "\n")
	if len(text) > maxPasteBytes || strings.Count(text, "\n") > maxPasteLines {
		text = e.storePaste(text)
	}
	e.Insert(text)
}

// storePaste keeps a long text, and returns the label that stands for it.
func (e *Editor) storePaste(text string) (label string) {
	number := len(e.pastes) + 1
	lines := strings.Count(strings.TrimSuffix(text, "\n"), "\n") + 1
	if lines > 1 {
		label = fmt.Sprintf("[paste %d: %d lines]", number, lines)
	} else {
		label = fmt.Sprintf("[paste %d: %d characters]", number, utf8.RuneCountInString(text))
	}

	if e.pastes == nil {
		e.pastes = map[string]string{}
	}
	e.pastes[label] = text
	return label
}

// labelAround returns the bounds of the label that an offset is inside. If it is in none, both are the offset itself.
// The caret is kept out of labels, since an edit there would lose the paste.
func (e *Editor) labelAround(offset int) (start, end int) {
	for label := range e.pastes {
		searchFrom := max(0, offset-len(label)+1)
		i := strings.Index(e.text[searchFrom:], label)
		if i >= 0 && searchFrom+i < offset {
			return searchFrom + i, searchFrom + i + len(label)
		}
	}
	return offset, offset
}
