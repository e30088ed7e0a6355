package builtin

import (
	"regexp"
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
			cache.with(func(re *regexp.Regexp, args values) (value.Value, error) {
				return value.Bool(re.MatchString(text(args[1]))), nil
			})),
		row("re-find-match", "String -> String -> String", "The first match. Fails if there is none.",
			cache.with(func(re *regexp.Regexp, args values) (value.Value, error) {
				groups, err := firstMatch(re, args)
				if err != nil {
					return nil, err
				}
				return value.String(groups[0]), nil
			})),
		row("re-groups", "String -> String -> [String]",
			"The groups of the first match, from the first (…). Fails if there is no match.",
			cache.with(func(re *regexp.Regexp, args values) (value.Value, error) {
				groups, err := firstMatch(re, args)
				if err != nil {
					return nil, err
				}
				return value.Strings(groups[1:]), nil
			})),
		row("re-find-matches", "String -> String -> [String]", "All matches.",
			cache.with(func(re *regexp.Regexp, args values) (value.Value, error) {
				return textList(re.FindAllString(text(args[1]), value.MaxItems+1))
			})),
		row("re-split", "String -> String -> [String]", "The pieces between matches.",
			cache.with(func(re *regexp.Regexp, args values) (value.Value, error) {
				return textList(re.Split(text(args[1]), value.MaxItems+1))
			})),
		row("re-replace", replacing,
			"Replaces the one match, and fails on none or several: re-replace PATTERN NEW TEXT. '$1' is a group.",
			cache.with(replaceMatches(true))),
		row("re-replace-all", replacing, "Replaces every match: re-replace-all PATTERN NEW TEXT. '$1' is a group.",
			cache.with(replaceMatches(false))),
	}
}

// maxCachedPatterns is how many patterns a cache holds before it starts afresh.
const maxCachedPatterns = 256

// A patternCache saves compiling a pattern again on each turn of a loop.
type patternCache struct {
	mu       sync.Mutex
	compiled map[string]*regexp.Regexp
}

// with makes a body that compiles its first argument, and passes that to run.
func (c *patternCache) with(run func(*regexp.Regexp, values) (value.Value, error)) body {
	return func(_ thread, args values) (value.Value, error) {
		re, err := c.compile(text(args[0]))
		if err != nil {
			return nil, eval.Errorf("%v", err).
				WithHelp("patterns are RE2, which has no look-around or back-references; write them in single quotes")
		}
		return run(re, args)
	}
}

func (c *patternCache) compile(pattern string) (re *regexp.Regexp, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	re = c.compiled[pattern]
	if re == nil {
		if c.compiled == nil || len(c.compiled) > maxCachedPatterns {
			c.compiled = map[string]*regexp.Regexp{}
		}
		re, err = regexp.Compile(pattern)
		c.compiled[pattern] = re
	}
	return re, err
}

func firstMatch(re *regexp.Regexp, args values) ([]string, error) {
	groups := re.FindStringSubmatch(text(args[1]))
	if groups == nil {
		return nil, eval.Errorf("%s does not match %s", value.Source(args[0], 100), value.Source(args[1], 100)).
			WithHelp("`re-match` tests first")
	}
	return groups, nil
}

func replaceMatches(once bool) func(*regexp.Regexp, values) (value.Value, error) {
	return func(re *regexp.Regexp, args values) (value.Value, error) {
		replacement := text(args[1])
		s := text(args[2])
		if re.NumSubexp() > 0 && strings.Contains(replacement, `\1`) {
			return nil, eval.Errorf(`a group is written $1, not \1`).
				WithHelp("write `${1}` if a letter or digit follows, in single quotes")
		}
		replacement = braceGroups(replacement)
		matches := re.FindAllStringSubmatchIndex(s, value.MaxItems+1)
		if once && len(matches) != 1 {
			return nil, notOneMatch(args[0], len(matches), "re-replace-all")
		}
		var result []byte
		end := 0
		for _, match := range matches {
			result = append(result, s[end:match[0]]...)
			result = re.ExpandString(result, replacement, s, match)
			end = match[1]
			if len(result) > value.MaxBytes || len(matches) > value.MaxItems {
				return nil, value.ErrTooLarge
			}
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
