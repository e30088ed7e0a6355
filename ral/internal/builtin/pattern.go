package builtin

import (
	"strings"
	"sync"

	"github.com/exarch-go/exarch/ral/internal/eval"
	"github.com/exarch-go/exarch/ral/value"
)

func patterns() []eval.Function {
	const replacing = "String -> String -> String -> String"
	cache := &patternCache{}
	return []eval.Function{
		row("re-match", "String -> String -> Bool",
			"Whether the pattern matches anywhere: re-match PATTERN TEXT. Patterns are RE2.",
			cache.with(hasMatch)),
		row("re-find-match", "String -> String -> String", "The first match. Fails if there is none.",
			cache.with(func(t thread, m *matcher, args values) (value.Value, error) {
				groups, err := firstMatch(t, m, args)
				if err != nil {
					return nil, err
				}
				return value.String(groups[0]), nil
			})),
		row("re-groups", "String -> String -> [String]",
			"The groups of the first match, from the first (…). Fails if there is no match.",
			cache.with(func(t thread, m *matcher, args values) (value.Value, error) {
				groups, err := firstMatch(t, m, args)
				if err != nil {
					return nil, err
				}
				return value.Strings(groups[1:]), nil
			})),
		row("re-find-matches", "String -> String -> [String]", "All matches.", cache.with(allMatches)),
		row("re-split", "String -> String -> [String]", "The pieces between matches.", cache.with(splitAtMatches)),
		row("re-replace", replacing,
			"Replaces the one match, and fails on none or several: re-replace PATTERN NEW TEXT. '$1' is a group.",
			cache.with(replaceMatches(true))),
		row("re-replace-all", replacing, "Replaces every match: re-replace-all PATTERN NEW TEXT. '$1' is a group.",
			cache.with(replaceMatches(false))),
	}
}

// A cache starts afresh when it holds this many patterns, or this many instructions.
const (
	maxCachedPatterns     = 256
	maxCachedInstructions = 2 * maxInstructions
)

// A patternCache saves compiling a pattern again on each turn of a loop.
type patternCache struct {
	mu           sync.Mutex
	compiled     map[string]*matcher
	instructions int
}

// A patternBody is the body of a function whose first argument has been compiled.
type patternBody = func(thread, *matcher, values) (value.Value, error)

// with makes a body that compiles its first argument, and passes that to run.
func (c *patternCache) with(run patternBody) body {
	return func(t thread, args values) (value.Value, error) {
		m, err := c.compile(text(args[0]))
		if err != nil {
			return nil, eval.Errorf("%v", err).
				WithHelp("patterns are RE2, which has no look-around or back-references; write them in single quotes")
		}
		return run(t, m, args)
	}
}

// compile holds no lock while it compiles, so that a large pattern holds up no other program.
func (c *patternCache) compile(pattern string) (*matcher, error) {
	c.mu.Lock()
	m := c.compiled[pattern]
	c.mu.Unlock()
	if m != nil {
		return m, nil
	}
	m, err := newMatcher(pattern)
	if err != nil {
		return nil, err
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if c.compiled == nil || len(c.compiled) > maxCachedPatterns || c.instructions > maxCachedInstructions {
		c.compiled = map[string]*matcher{}
		c.instructions = 0
	}
	c.compiled[pattern] = m
	c.instructions += m.size
	return m, nil
}

func hasMatch(t thread, m *matcher, args values) (value.Value, error) {
	s := text(args[1])
	if len(s) <= m.briefText {
		return value.Bool(m.MatchString(s)), nil
	}
	match, err := m.find(t, s, 0)
	return value.Bool(match != nil), err
}

// firstMatch returns the first match, and then its groups.
func firstMatch(t thread, m *matcher, args values) ([]string, error) {
	s := text(args[1])
	match, err := m.find(t, s, 0)
	if err != nil {
		return nil, err
	}
	if match == nil {
		return nil, eval.Errorf("%s does not match %s", value.Source(args[0], 100), value.Source(args[1], 100)).
			WithHelp("`re-match` tests first")
	}
	groups := make([]string, len(match)/2)
	for i := range groups {
		if start := match[2*i]; start >= 0 {
			groups[i] = s[start:match[2*i+1]]
		}
	}
	return groups, nil
}

func allMatches(t thread, m *matcher, args values) (value.Value, error) {
	s := text(args[1])
	if m.allAreBrief(s) {
		return value.Strings(m.FindAllString(s, -1)), nil
	}
	meter := t.NewMeter()
	defer meter.Close()
	var found []string
	err := m.each(t, s, func(match []int) error {
		if len(found) == value.MaxItems {
			return value.ErrTooLarge
		}
		found = append(found, s[match[0]:match[1]])
		return meter.Add(pieceSize)
	})
	if err != nil {
		return nil, err
	}
	return value.Strings(found), nil
}

func splitAtMatches(t thread, m *matcher, args values) (value.Value, error) {
	meter := t.NewMeter()
	defer meter.Close()
	pieces, err := m.split(t, text(args[1]), meter.Add)
	if err != nil {
		return nil, err
	}
	return textList(pieces)
}

// split gives what Regexp.Split does. count hears of the memory that each piece takes, and may stop it.
func (m *matcher) split(p value.Poller, s string, count func(size int) error) ([]string, error) {
	if m.allAreBrief(s) {
		return m.Split(s, -1), nil
	}
	var pieces []string
	start := 0
	lastMatch := 0
	err := m.each(p, s, func(match []int) error {
		if match[1] > 0 {
			pieces = append(pieces, s[start:match[0]])
		}
		lastMatch = match[0]
		start = match[1]
		return count(pieceSize)
	})
	if lastMatch != len(s) {
		pieces = append(pieces, s[start:])
	}
	return pieces, err
}

func replaceMatches(once bool) patternBody {
	return func(t thread, m *matcher, args values) (value.Value, error) {
		replacement := text(args[1])
		s := text(args[2])
		if m.NumSubexp() > 0 && strings.Contains(replacement, `\1`) {
			return nil, eval.Errorf(`a group is written $1, not \1`).
				WithHelp("write `${1}` if a letter or digit follows, in single quotes")
		}
		replacement = braceGroups(replacement)
		references := strings.Count(replacement, "$")

		var result []byte
		matches := 0
		end := 0
		err := m.each(t, s, func(match []int) error {
			// Each reference may stand for the whole match.
			if err := checkSize(references, match[1]-match[0], 4*value.MaxBytes); err != nil {
				return err
			}
			matches++
			result = append(result, s[end:match[0]]...)
			result = m.ExpandString(result, replacement, s, match)
			end = match[1]
			if len(result) > value.MaxBytes {
				return value.ErrTooLarge
			}
			return t.Poll()
		})
		if err != nil {
			return nil, err
		}
		if once && matches != 1 {
			return nil, notOneMatch(args[0], matches, "re-replace-all")
		}
		return value.String(append(result, s[end:]...)), nil
	}
}

// braceGroups makes $1_x mean group 1 and then _x. Left alone it would name a
// group that does not exist, and silently give nothing.
func braceGroups(replacement string) string {
	var b strings.Builder
	for {
		plain, rest, found := strings.Cut(replacement, "$")
		b.WriteString(plain)
		if !found {
			return b.String()
		}
		afterDigits := strings.TrimLeft(rest, "0123456789")
		digits := rest[:len(rest)-len(afterDigits)]
		switch {
		case digits != "":
			b.WriteString("${" + digits + "}")
			replacement = afterDigits
		case strings.HasPrefix(rest, "$"):
			b.WriteString("$$")
			replacement = rest[1:]
		default:
			b.WriteString("$")
			replacement = rest
		}
	}
}
