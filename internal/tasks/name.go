package tasks

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// NameFor makes a short name, which needs no quoting in a shell, of the first words of what was asked.
func NameFor(task string) string {
	const mostWords, mostLetters = 4, 28
	isSeparator := func(c rune) bool { return !unicode.IsLetter(c) && !unicode.IsDigit(c) }
	var kept []string
	for word := range strings.FieldsFuncSeq(strings.ToLower(task), isSeparator) {
		if word == "a" || word == "an" || word == "the" {
			continue
		}
		if len(kept) == mostWords || utf8.RuneCountInString(strings.Join(append(kept, word), "-")) > mostLetters {
			break
		}
		kept = append(kept, word)
	}
	if len(kept) == 0 {
		return "task"
	}
	return strings.Join(kept, "-")
}

// Redact takes secrets out of what was asked, and out of a name that was made of that.
func (s *Status) Redact(redact func(string) string) {
	redacted := redact(s.Task)
	if rest, wasMade := strings.CutPrefix(s.Name, NameFor(s.Task)); wasMade {
		s.Name = NameFor(redacted) + rest
	}
	s.Task = redacted
}
