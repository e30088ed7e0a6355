// Package pathglob matches relative paths, which have slashes, against the patterns that people write in settings.
//
// Within a name, *, ? and [a-z] are as in a shell, and also match a leading dot. A name of ** stands for any number
// of names, and {a,b} for either. A name that is no valid pattern stands for itself.
package pathglob

import (
	"errors"
	"path"
	"slices"
	"strings"
)

const (
	// AnyNames is the name that stands for any number of names.
	AnyNames = "**"
	// maxAlternatives bounds what the braces of one pattern stand for.
	maxAlternatives = 1000
)

// A Pattern has one pattern for each name of a path.
type Pattern []string

// Compile returns a pattern for each choice that the braces in a text leave.
func Compile(text string) (patterns []Pattern, err error) {
	pending := []string{text}
	for len(pending) > 0 {
		if len(patterns)+len(pending) > maxAlternatives {
			return nil, errors.New("its braces stand for more than 1,000 patterns")
		}
		next := pending[0]
		pending = pending[1:]
		before, choices, after := firstBraces(next)
		for _, choice := range choices {
			pending = append(pending, before+choice+after)
		}
		if choices == nil {
			patterns = append(patterns, Names(strings.ReplaceAll(next, "[!", "[^")))
		}
	}
	return patterns, nil
}

// firstBraces finds the innermost braces that close first and hold a comma.
func firstBraces(text string) (before string, choices []string, after string) {
	open := -1
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '{':
			open = i
		case '}':
			if open >= 0 && strings.Contains(text[open:i], ",") {
				return text[:open], strings.Split(text[open+1:i], ","), text[i+1:]
			}
			open = -1
		}
	}
	return "", nil, ""
}

// Names splits a path at its slashes, and leaves out names that are empty or a dot.
func Names(path string) []string {
	return slices.DeleteFunc(strings.Split(path, "/"), func(name string) bool { return name == "" || name == "." })
}

// IsLiteral reports whether a pattern for one name stands only for itself.
func IsLiteral(name string) bool { return !strings.ContainsAny(name, `*?[\`) }

func matchName(pattern, name string) bool {
	if pattern == name || IsLiteral(pattern) {
		return pattern == name // so [id], a common name for a folder, also stands for itself
	}
	// Most names lack some piece of the pattern, which is far quicker to find out.
	for piece := range strings.SplitSeq(pattern, "*") {
		if !strings.Contains(name, piece) && IsLiteral(piece) && !strings.Contains(pattern, "[") {
			return false
		}
	}
	matches, _ := path.Match(pattern, name)
	return matches
}

// Covers reports whether the pattern matches a path or a directory above it, and how many names the shortest has.
func (p Pattern) Covers(names []string) (depth int, ok bool) {
	at := 0
	retryAt, retryDepth := -1, 0 // where to go on from, if the last ** must stand for one more name
	for at < len(p) {
		switch {
		case p[at] == AnyNames:
			at++
			retryAt, retryDepth = at, depth
		case depth == len(names):
			return 0, false
		case matchName(p[at], names[depth]):
			at++
			depth++
		case retryAt < 0:
			return 0, false
		default:
			retryDepth++
			at, depth = retryAt, retryDepth
		}
	}
	return depth, true
}

// MayMatchBelow reports whether anything in a directory could match.
func (p Pattern) MayMatchBelow(names []string) bool {
	for i, name := range names {
		if i < len(p) && p[i] == AnyNames {
			return true
		}
		if i == len(p) || !matchName(p[i], name) {
			return false
		}
	}
	return len(p) > len(names)
}
