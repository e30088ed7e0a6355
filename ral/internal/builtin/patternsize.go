package builtin

// Compiling a pattern cannot be stopped, so one that would take long is refused first.

import (
	"errors"
	"regexp/syntax"
	"strings"
	"unicode/utf8"
)

const (
	maxPatternBytes = 1 << 20
	maxInstructions = 1 << 20
	maxGroups       = 1000
	// Each class such as \pL copies a table. Without regard to case, each character of a range is looked at.
	maxUnicodeClasses = 1000
	maxFoldedRanges   = 100
)

var errPatternTooLarge = errors.New("the pattern is too large: the limits are 1 MiB, a million parts once repeats " +
	"are written out, 1,000 groups, 1,000 Unicode classes and, with (?i), 100 ranges outside ASCII")

// PatternSize returns about how many instructions a pattern compiles to, or refuses it as too large.
func PatternSize(pattern string) (int, error) {
	classes := strings.Count(pattern, `\p`) + strings.Count(pattern, `\P`)
	if len(pattern) > maxPatternBytes || classes > maxUnicodeClasses {
		return 0, errPatternTooLarge
	}
	if mayIgnoreCase(pattern) && wideRanges(pattern) > maxFoldedRanges {
		return 0, errPatternTooLarge
	}

	// Only a counted repeat makes more than a couple of instructions of a byte.
	size := 2 * (len(pattern) + 2)
	if strings.Contains(pattern, "{") || size > maxInstructions {
		tree, err := syntax.Parse(pattern, syntax.Perl)
		if err != nil {
			return 0, err
		}
		size = instructions(tree)
	}
	if size > maxInstructions {
		return 0, errPatternTooLarge
	}
	return size, nil
}

// mayIgnoreCase reports whether a pattern has the flag i anywhere.
func mayIgnoreCase(pattern string) bool {
	for _, flags := range strings.Split(pattern, "(?")[1:] {
		if strings.HasPrefix(strings.TrimLeft(flags, "msU"), "i") {
			return true
		}
	}
	return false
}

// wideRanges counts the places that look like a range which ends outside ASCII.
func wideRanges(pattern string) (count int) {
	for _, end := range strings.Split(pattern, "-")[1:] {
		if strings.HasPrefix(end, `\x{`) || (end != "" && end[0] >= utf8.RuneSelf) {
			count++
		}
	}
	return count
}

// instructions returns about how many a pattern compiles to.
func instructions(tree *syntax.Regexp) int {
	size := 1
	if tree.Op == syntax.OpLiteral {
		size = len(tree.Rune)
	}
	for _, part := range tree.Sub {
		size += instructions(part)
	}
	if tree.Op == syntax.OpRepeat {
		return size * max(tree.Min, tree.Max, 1)
	}
	return size
}
