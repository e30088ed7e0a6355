// Package phrase puts numbers and names into sentences.
package phrase

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Count gives a noun its number.
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	if stem, endsInY := strings.CutSuffix(noun, "y"); endsInY && strings.TrimRight(stem, "aeiou") == stem {
		noun = stem + "ie"
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Name quotes a name that a terminal might act on, or that could not be read in a line of text.
func Name(name string) string {
	isUnseen := func(r rune) bool { return !unicode.IsGraphic(r) }
	if !utf8.ValidString(name) || strings.ContainsFunc(name, isUnseen) {
		return strconv.QuoteToGraphic(name)
	}
	return name
}
