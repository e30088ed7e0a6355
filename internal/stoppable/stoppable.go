// Package stoppable lets a search by package regexp be stopped, which it can be only by ending its input.
// That is slower than searching a string, so it is for the texts that could take long.
package stoppable

import (
	"io"
	"unicode/utf8"
)

// briefSteps is how many steps, of some nanoseconds each, regexp may take with no chance to stop.
const briefSteps = 10_000_000

// BriefLength returns the length up to which a text needs no Reader, for a pattern that takes so many steps a byte.
func BriefLength(stepsPerByte int) int { return briefSteps / stepsPerByte }

// A Reader gives the characters of a text, and ends early once Poll returns an error.
type Reader struct {
	Poll func() error
	Rest string // what has not been read
}

// ReadRune returns the next character.
func (r *Reader) ReadRune() (rune, int, error) {
	if r.Rest == "" || r.Poll() != nil {
		return 0, 0, io.EOF
	}
	character, width := utf8.DecodeRuneInString(r.Rest)
	r.Rest = r.Rest[width:]
	return character, width, nil
}
