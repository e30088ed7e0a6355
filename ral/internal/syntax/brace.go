package syntax

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/exarch-go/exarch/ral/diag"
)

// IsBraceExpansion reports whether sh would expand the braces, as in {a,b} and {1..3}.
func IsBraceExpansion(braces string) bool {
	hasBareComma := strings.Count(braces, ",") > strings.Count(braces, `\,`)
	return !strings.ContainsAny(braces, " \t\n") && (hasBareComma || strings.Contains(braces, ".."))
}

// BraceExpansion returns the error for braces that sh would expand.
func BraceExpansion(source *diag.Source, span Span) *diag.Diagnostic {
	err := NotInRal(source, span, "brace expansion", "write the words out; `range` gives numbers")
	err.Code = diag.CodeBraceExpansion
	return err
}

const maxExpansions = 1024

// ExpandBraces returns the words that {a,b} and {1..3} make of a word, or nil if they are too many.
func ExpandBraces(word string) []string {
	var done []string
	pending := []string{word} // a stack, with the next word last
	for len(pending) > 0 {
		word := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		before, choices, after := firstBraces(word)
		if choices == nil {
			done = append(done, word)
		}
		for _, choice := range slices.Backward(choices) {
			pending = append(pending, before+choice+after)
		}
		if len(done)+len(pending) > maxExpansions {
			return nil
		}
	}
	return done
}

// firstBraces splits a word round the first braces that expand. choices is nil if none do.
func firstBraces(word string) (before string, choices []string, after string) {
	open := 0
	start := 0 // of the current choice
	depth := 0
	for i := 0; i < len(word); i++ {
		c := word[i]
		switch {
		case c == '\\':
			i++
		case c == '{':
			depth++
			if depth == 1 {
				open = i
				start = i + 1
			}
		case c == ',' && depth == 1:
			choices = append(choices, word[start:i])
			start = i + 1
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

// braceRange returns the numbers of a range such as 01..10, or nil if inside is not one.
func braceRange(inside string) (choices []string) {
	low, high, _ := strings.Cut(inside, "..")
	from, errFrom := strconv.Atoi(low)
	to, errTo := strconv.Atoi(high)
	if errFrom != nil || errTo != nil {
		return nil
	}
	width := 0
	if len(low) > 1 && low[0] == '0' {
		width = len(low)
	}
	for n := from; n <= to && len(choices) <= maxExpansions; n++ {
		choices = append(choices, fmt.Sprintf("%0*d", width, n))
	}
	return choices
}
