package diag

import (
	"iter"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the candidate that word is most likely a misspelling of, or "".
func Nearest(word string, candidates iter.Seq[string]) string {
	const longestWord, mostEdits = 100, 4
	if len(word) > longestWord {
		return ""
	}
	best := ""
	limit := min(len(word)/3+1, len(word)-1, mostEdits)
	for candidate := range candidates {
		if candidate == word || len(candidate) > len(word)+limit {
			continue
		}
		distance := levenshtein.ComputeDistance(plain(word), plain(candidate))
		winsTie := distance == limit && (best == "" || candidate < best)
		if distance < limit || winsTie {
			best = candidate
			limit = distance
		}
	}
	return best
}

// plain removes the differences that do not count as edits: case, and _ for -.
func plain(name string) string { return strings.ReplaceAll(strings.ToLower(name), "_", "-") }
