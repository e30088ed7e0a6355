package builtin

// Package regexp cannot be interrupted, and a search costs up to the size of its pattern times that of its text.
// So a matcher leaves to regexp only what must end soon. It finds the matches in a longer text one by one, and
// feeds a long search through a reader, which ends the text early if the program is stopped.

import (
	"regexp"
	"regexp/syntax"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/exarch-go/exarch/internal/stoppable"
	"github.com/exarch-go/exarch/ral/value"
)

// A matcher is a compiled pattern whose searches can be stopped.
type matcher struct {
	*regexp.Regexp
	size int // about how many instructions it has
	// briefText is the length up to which one search of a text is brief.
	briefText int
	variants  func() *variants // made for the first long text
}

// variants are what it takes to search from the middle of a text. Their group 1 is the pattern's whole match.
type variants struct {
	onlyAtStart bool
	// afterCharacter skips one character first. It is nil unless the pattern looks behind, as ^ and \b do.
	afterCharacter *regexp.Regexp
	// anchored matches only at the start. It is nil unless every match starts with prefix.
	anchored *regexp.Regexp
	prefix   string
	err      error
}

func newMatcher(pattern string) (*matcher, error) {
	size, err := PatternSize(pattern)
	if err != nil {
		return nil, err
	}
	re, err := regexp.Compile(pattern)
	if err != nil {
		return nil, err
	}
	if re.NumSubexp() > maxGroups {
		return nil, errPatternTooLarge
	}

	const groupsPerStep = 16 // each step copies the positions of the groups
	stepsPerByte := size * (1 + re.NumSubexp()/groupsPerStep)
	return &matcher{
		Regexp:    re,
		size:      size,
		briefText: stoppable.BriefLength(stepsPerByte),
		variants:  sync.OnceValue(func() *variants { return variantsOf(re) }),
	}, nil
}

func variantsOf(re *regexp.Regexp) *variants {
	// The pattern has compiled once, so it does again.
	tree, _ := syntax.Parse(re.String(), syntax.Perl)
	program, _ := syntax.Compile(tree.Simplify())
	group := "(" + re.String() + ")"
	if _, err := syntax.Parse(group, syntax.Perl); err != nil {
		group = "(" + re.String() + `\E)` // the pattern ends inside \Q
	}

	v := &variants{onlyAtStart: program.StartCond()&syntax.EmptyBeginText != 0}
	v.prefix, _ = program.Prefix()
	switch {
	case v.prefix != "":
		v.anchored, v.err = regexp.Compile(`\A` + group)
	case looksBehind(program):
		v.afterCharacter, v.err = regexp.Compile(`(?s:.)` + group)
	}
	return v
}

func looksBehind(program *syntax.Prog) bool {
	const behind = syntax.EmptyBeginLine | syntax.EmptyBeginText | syntax.EmptyWordBoundary | syntax.EmptyNoWordBoundary
	for _, inst := range program.Inst {
		if inst.Op == syntax.InstEmptyWidth && syntax.EmptyOp(inst.Arg)&behind != 0 {
			return true
		}
	}
	return false
}

// allAreBrief reports whether finding every match must end soon. Each search may read to the end of the text.
func (m *matcher) allAreBrief(s string) bool { return len(s) <= m.briefText/(len(s)/4+1) }

// each visits the matches that FindAllStringSubmatchIndex gives.
func (m *matcher) each(p value.Poller, s string, visit func(match []int) error) error {
	if m.allAreBrief(s) {
		for _, match := range m.FindAllStringSubmatchIndex(s, -1) {
			if err := visit(match); err != nil {
				return err
			}
		}
		return nil
	}

	from := 0
	lastEnd := -1
	for from <= len(s) {
		match, err := m.find(p, s, from)
		if match == nil || err != nil {
			return err
		}
		end := match[1]
		if end != lastEnd { // an empty match right after another does not count
			if err := visit(match); err != nil {
				return err
			}
		}
		lastEnd = end
		if end == from {
			_, width := utf8.DecodeRuneInString(s[from:])
			end += max(width, 1)
		}
		from = end
	}
	return nil
}

// find returns the positions of the first match from an offset on, and of its groups, or nil.
func (m *matcher) find(p value.Poller, s string, from int) (match []int, err error) {
	if from == 0 && len(s) <= m.briefText {
		return m.FindStringSubmatchIndex(s), nil
	}
	v := m.variants()
	switch {
	case v.err != nil:
		return nil, errPatternTooLarge
	case v.onlyAtStart && from > 0:
	case v.afterCharacter != nil && from > 0:
		match = m.searchWithContext(p, s, from)
	case v.anchored != nil && len(s)-from > m.briefText:
		match = m.searchByPrefix(p, s, from)
	default:
		match = m.search(p, m.Regexp, s, from)
	}
	return match, p.Poll()
}

// search runs re on the text from an offset on. If the program is stopped, the result means nothing.
func (m *matcher) search(p value.Poller, re *regexp.Regexp, s string, from int) []int {
	if len(s)-from <= m.briefText {
		return shifted(re.FindStringSubmatchIndex(s[from:]), from)
	}
	return shifted(re.FindReaderSubmatchIndex(&stoppable.Reader{Poll: p.Poll, Rest: s[from:]}), from)
}

// searchWithContext lets the pattern see the character before from.
func (m *matcher) searchWithContext(p value.Poller, s string, from int) []int {
	_, width := utf8.DecodeLastRuneInString(s[:from])
	match := m.search(p, m.Regexp, s, from-width)
	if match == nil || match[0] >= from {
		return match
	}
	// It has matched at that character itself. The variant cannot, but is slower.
	return ofGroup1(m.search(p, m.variants().afterCharacter, s, from-width))
}

// searchByPrefix tries only the places where the prefix is, which regexp cannot do with a reader.
func (m *matcher) searchByPrefix(p value.Poller, s string, from int) []int {
	const spareReading = 4096
	v := m.variants()
	reader := &stoppable.Reader{Poll: p.Poll}
	at := from
	read := 0
	for read <= 2*(at-from)+spareReading && p.Poll() == nil {
		skipped := strings.Index(s[at:], v.prefix)
		if skipped < 0 {
			return nil
		}
		at += skipped
		reader.Rest = s[at:]
		if match := v.anchored.FindReaderSubmatchIndex(reader); match != nil {
			return shifted(ofGroup1(match), at)
		}
		read += len(s) - at - len(reader.Rest)
		at++
	}
	// The tries keep reading the same text, which one search reads once.
	return m.search(p, m.Regexp, s, at)
}

// ofGroup1 turns a match of a variant into one of the pattern.
func ofGroup1(match []int) []int {
	if match == nil {
		return nil
	}
	return match[2:]
}

func shifted(match []int, by int) []int {
	for i, position := range match {
		if position >= 0 {
			match[i] += by
		}
	}
	return match
}
