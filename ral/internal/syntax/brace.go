package syntax

import (
	"fmt"
	"strconv"
	"strings"
)

// IsBraceExpansion reports whether sh would expand the braces, as in {a,b} and {1..3}.
func IsBraceExpansion(braces string) bool {
	return !strings.ContainsAny(braces, " \t\n") &&
		(strings.Count(braces, ",") > strings.Count(braces, `\,`) || strings.Contains(braces, ".."))
}

const maxExpansions = 1024

// ExpandBraces returns the words that {a,b} and {1..3} make of a word, or nil if they are too many.
func ExpandBraces(word string) []string {
	var done []string
	for pending := []string{word}; len(pending) > 0; {
		word, pending = pending[len(pending)-1], pending[:len(pending)-1]
		before, choices, after := firstBraces(word)
		if choices == nil {
			done = append(done, word)
		}
		for i := len(choices) - 1; i >= 0; i-- {
			pending = append(pending, before+choices[i]+after)
		}
		if len(done)+len(pending) > maxExpansions {
			return nil
		}
	}
	return done
}

func firstBraces(word string) (before string, choices []string, after string) {
	open := 0
	start := 0
	depth := 0
	for i := 0; i < len(word); i++ {
		switch c := word[i]; {
		case c == '\\':
			i++
		case c == '{':
			depth++
			if depth == 1 {
				open, start = i, i+1
			}
		case c == ',' && depth == 1:
			choices, start = append(choices, word[start:i]), i+1
		case c == '}' && depth > 1:
			depth--
		case c == '}' && depth == 1:
			depth = 0
			if choices != nil {
				return word[:open], append(choices, word[start:i]), word[i+1:]
			}
			choices = braceRange(word[start:i])
			if choices != nil {
				return word[:open], choices, word[i+1:]
			}
		}
	}
	return "", nil, ""
}

func braceRange(inside string) (choices []string) {
	low, high, _ := strings.Cut(inside, "..")
	from, errFrom := strconv.Atoi(low)
	to, errTo := strconv.Atoi(high)
	width := 0
	if len(low) > 1 && low[0] == '0' {
		width = len(low)
	}
	for n := from; errFrom == nil && errTo == nil && n <= to && len(choices) <= maxExpansions; n++ {
		choices = append(choices, fmt.Sprintf("%0*d", width, n))
	}
	return choices
}
