package editor

import (
	"strings"
	"unicode"

	"github.com/exarch-go/exarch/internal/paint"
)

// Type handles a key. It does what the named key does in a shell's line editor, or else inserts the key's text.
func (e *Editor) Type(keyName, text string) {
	switch keyName {
	case "left", "ctrl+b":
		e.moveCaret(e.previousCharacter())
	case "right", "ctrl+f":
		e.moveCaret(e.nextCharacter())
	case "alt+left", "ctrl+left", "alt+b":
		e.moveCaret(e.wordStart(isOutsideWords))
	case "alt+right", "ctrl+right", "alt+f":
		e.moveCaret(e.wordEnd())
	case "home", "ctrl+a":
		e.moveCaret(e.lineStart())
	case "end", "ctrl+e":
		e.moveCaret(e.lineEnd())

	case "backspace", "shift+backspace", "ctrl+h":
		e.Replace(e.previousCharacter(), e.caret, "")
	case "delete", "ctrl+d":
		e.Replace(e.caret, e.nextCharacter(), "")
	case "ctrl+w":
		e.kill(e.wordStart(unicode.IsSpace), e.caret)
	case "alt+backspace", "ctrl+backspace":
		e.kill(e.wordStart(isOutsideWords), e.caret)
	case "alt+d", "ctrl+delete":
		e.kill(e.caret, e.wordEnd())
	case "ctrl+u": // at the start of a line, this takes the line break
		e.kill(min(e.lineStart(), e.previousCharacter()), e.caret)
	case "ctrl+k": // and so does this at its end
		e.kill(e.caret, max(e.lineEnd(), e.nextCharacter()))

	case "ctrl+y":
		e.Insert(e.killed)
	case "ctrl+_", "ctrl+/", "ctrl+-":
		e.undoLast()
	default:
		e.Insert(text)
	}
}

// kill deletes a range of bytes, and keeps them for Ctrl-Y.
func (e *Editor) kill(from, to int) {
	if from < to {
		e.killed = e.text[from:to]
		e.Replace(from, to, "")
	}
}

func (e *Editor) undoLast() {
	if last := len(e.undo) - 1; last >= 0 {
		e.snapshot = e.undo[last]
		e.undo = e.undo[:last]
		e.inWord = false
	}
}

func (e *Editor) afterCaret() string { return e.text[e.caret:] }

func (e *Editor) lineStart() int { return strings.LastIndexByte(e.BeforeCaret(), '\n') + 1 }

func (e *Editor) lineEnd() int {
	restOfLine, _, _ := strings.Cut(e.afterCaret(), "\n")
	return e.caret + len(restOfLine)
}

// previousCharacter returns where the character before the caret starts. A paste's label counts as one.
func (e *Editor) previousCharacter() int {
	if e.caret == 0 {
		return 0
	}
	for label := range e.pastes {
		if strings.HasSuffix(e.BeforeCaret(), label) {
			return e.caret - len(label)
		}
	}

	// Characters can only be told apart going forwards, so this starts from the line that has the last byte.
	lineStart := strings.LastIndexByte(e.text[:e.caret-1], '\n') + 1
	last := ""
	for cluster := range paint.Clusters(e.text[lineStart:e.caret]) {
		last = cluster
	}
	return e.caret - len(last)
}

// nextCharacter returns where the character after the caret ends. A paste's label counts as one.
func (e *Editor) nextCharacter() int {
	for label := range e.pastes {
		if strings.HasPrefix(e.afterCaret(), label) {
			return e.caret + len(label)
		}
	}
	for first := range paint.Clusters(e.afterCaret()) {
		return e.caret + len(first)
	}
	return e.caret
}

func isInWords(r rune) bool {
	return r == '_' || unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark)
}

func isOutsideWords(r rune) bool { return !isInWords(r) }

// wordStart returns where the word before the caret starts.
func (e *Editor) wordStart(isSeparator func(rune) bool) int {
	throughWord := strings.TrimRightFunc(e.BeforeCaret(), isSeparator)
	beforeWord := strings.TrimRightFunc(throughWord, func(r rune) bool { return !isSeparator(r) })
	start, _ := e.labelAround(len(beforeWord))
	return start
}

// wordEnd returns where the word after the caret ends.
func (e *Editor) wordEnd() int {
	fromWord := strings.TrimLeftFunc(e.afterCaret(), isOutsideWords)
	afterWord := strings.TrimLeftFunc(fromWord, isInWords)
	_, end := e.labelAround(len(e.text) - len(afterWord))
	return end
}
