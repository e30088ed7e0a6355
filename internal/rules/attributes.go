package rules

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/claude"
	"github.com/exarch-go/exarch/internal/nolinks"
	"github.com/exarch-go/exarch/internal/pathglob"
)

// A Mark says, of the paths below a directory that match a pattern, whether they are kept from the model.
type Mark struct {
	// Pattern has slashes, and starts with one.
	Pattern  string
	IsHidden bool
}

// Marks describes the rules about reading for git, which knows of files that exist no more. The last mark that matches
// a file decides. Top is a work tree.
func (s *Set) Marks(top string) (marks []Mark) {
	add := func(patterns []pattern, end string, isHidden bool) {
		for _, p := range patterns {
			for _, names := range p.from(top) {
				marks = append(marks, Mark{Pattern: "/" + strings.Join(names, "/") + end, IsHidden: isHidden})
			}
		}
	}
	var hidden, unexcepted []pattern
	for _, rule := range s.files {
		if rule.Kind() != claude.Reading || (s.options.Yes && rule.Verdict == grant.Ask) {
			continue
		}
		hidden = append(hidden, rule.patterns...)
		if len(rule.exceptions) == 0 {
			unexcepted = append(unexcepted, rule.patterns...)
			continue
		}
		add(rule.patterns, "", true)
		add(rule.exceptions, "", false)
	}
	add(unexcepted, "", true)
	add(hidden, "/**", true)
	if len(marks) == 0 {
		return nil
	}

	s.mu.RLock()
	defer s.mu.RUnlock()
	// Only the present values of an open .env file are redacted, so its history stays hidden.
	isSecrets := func(p pattern) bool { return IsSecrets(filepath.Join(p.base, filepath.Join(p.names...))) }
	opened := slices.DeleteFunc(slices.Clone(s.opened), isSecrets)
	add(opened, "", false)
	add(opened, "/**", false)
	return marks
}

// from returns what the pattern is for the paths below a directory.
func (p pattern) from(top string) []pathglob.Pattern {
	if p.base != top && grant.Within(p.base, top) {
		return []pathglob.Pattern{slices.Concat(namesOf(p.base)[depthOf(top):], p.names)}
	}
	if !grant.Within(top, p.base) {
		return nil
	}
	return remainders(p.names, folded(namesOf(top)[depthOf(p.base):]))
}

// remainders returns what may be left of a pattern after some directories have matched its start.
func remainders(p pathglob.Pattern, dirs []string) []pathglob.Pattern {
	switch {
	case len(p) == 0:
		return nil
	case len(dirs) == 0:
		return []pathglob.Pattern{p}
	case p[0] == pathglob.AnyNames:
		rests := []pathglob.Pattern{p}
		for start := range dirs {
			rests = append(rests, remainders(p[1:], dirs[start:])...)
		}
		return rests
	}
	if _, ok := p[:1].Covers(dirs[:1]); !ok {
		return nil
	}
	return remainders(p[1:], dirs[1:])
}

// hasDiffAttribute reports whether a repository's own attributes have git compare any file at or below a path as text.
// They outrank all that git can be told from outside.
func hasDiffAttribute(top, path string) bool {
	patterns := diffPatterns(top, filepath.Join(top, ".git", "info", "attributes"))
	for dir := filepath.Dir(path); grant.Within(dir, top) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		patterns = append(patterns, diffPatterns(dir, filepath.Join(dir, ".gitattributes"))...)
	}
	found := false
	filepath.WalkDir(path, func(file string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			patterns = append(patterns, diffPatterns(file, filepath.Join(file, ".gitattributes"))...)
			return nil
		}
		names := folded(namesOf(file))
		_, found = anyCovers(patterns, subject{path: file, names: names, own: len(names)})
		if found {
			return fs.SkipAll
		}
		return nil
	})
	return found
}

// diffPatterns returns the patterns to which a file of attributes gives `diff`.
func diffPatterns(dir, file string) (patterns []pattern) {
	const maxSize = 1 << 20
	setsDiff := func(word string) bool { return word == "diff" || word == "!diff" || strings.HasPrefix(word, "diff=") }
	for line := range strings.Lines(strings.TrimPrefix(string(nolinks.ReadStart(file, maxSize)), "\ufeff")) {
		words := strings.Fields(line)
		if len(words) < 2 || strings.HasPrefix(words[0], "#") || !slices.ContainsFunc(words[1:], setsDiff) {
			continue
		}
		text := words[0]
		if !strings.Contains(text, "/") {
			text = pathglob.AnyNames + "/" + text
		}
		patterns = append(patterns, pattern{base: dir, names: folded(pathglob.Names(text))})
	}
	return patterns
}
