// Package phrase puts numbers and names into sentences, and looks for phrases in text.
package phrase

import (
	"fmt"
	"slices"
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

// Lines gives the first fifty of some names, each indented on a line of its own.
func Lines(names []string) string {
	const most = 50
	var lines strings.Builder
	for _, name := range names[:min(len(names), most)] {
		lines.WriteString("  " + Name(name) + "\n")
	}
	if len(names) > most {
		fmt.Fprintf(&lines, "  and %d more\n", len(names)-most)
	}
	return lines.String()
}

// Mentions reports whether a text contains any of some phrases.
func Mentions(text string, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}

// ShellWord writes text as one word of a command that the user may paste into a shell.
func ShellWord(text string) string {
	isSpecial := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("/._-", r)
	}
	if text != "" && !strings.ContainsFunc(text, isSpecial) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
