package rules

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/claude"
	"github.com/exarch-go/exarch/internal/state"
)

// maxPaths is how many paths the rules may give the kernel, each of which costs every sandbox a mount.
const maxPaths = 2000

// A fileRule is a rule about reading or editing.
type fileRule struct {
	*Entry
	patterns []pattern
	// exceptions come from the later rules of its list that start with "!".
	exceptions []pattern
	// onlyNew is for a bare Write, which leaves the editing of a file alone.
	onlyNew bool
}

// addFileRule returns why the rule is left out, if it is. Earlier are the rules before it in its list.
func (s *Set) addFileRule(entry *Entry, file claude.Settings, earlier []*fileRule) (unused string) {
	rule := &fileRule{Entry: entry}
	text, isException := strings.CutPrefix(entry.Specifier, "!")
	if entry.Specifier == "" {
		switch strings.ToLower(entry.Tool) {
		case "read", "edit":
		case "write":
			rule.onlyNew = true
		case "notebookedit":
			text = "*.ipynb"
		default:
			return "exarch has no such tool"
		}
	}
	if s.options.NoFiles != "" {
		return s.options.NoFiles
	}
	if text == "*" {
		text = ""
	}
	var err error
	rule.patterns, err = s.patternsOf(text, cmp.Or(file.Root, filepath.Dir(file.Path)), false)
	if err != nil {
		s.Warnings = append(s.Warnings, fmt.Sprintf("%s: %.200s has no effect: %v", entry.Source, entry, err))
		return err.Error()
	}
	if isException {
		for _, other := range earlier {
			if other.Kind() == entry.Kind() {
				other.exceptions = append(other.exceptions, rule.patterns...)
			}
		}
		return ""
	}
	rule.patterns = slices.DeleteFunc(rule.patterns, func(p pattern) bool { return s.meansOutside(text, p) })
	if len(rule.patterns) == 0 {
		return "it would cover the project too; the profile keeps the agent from what is around that"
	}
	if slices.ContainsFunc(rule.patterns, func(p pattern) bool { return p.base == "/dev" }) {
		return "no program works without /dev/null; the profile keeps the agent from the other devices"
	}
	s.files = append(s.files, rule)
	return ""
}

// meansOutside reports whether a pattern is like ../** or ~/, which people write for all that is outside the project.
// They do not mean the project to go with it.
func (s *Set) meansOutside(text string, p pattern) bool {
	o := s.options
	isVague := strings.HasPrefix(text, "..") || grant.Within(o.Home, p.base)
	return isVague && len(p.names) == 0 && grant.Within(cmp.Or(o.Project, o.Dir), p.base)
}

// match returns the path by which a rule covers a subject.
func (r *fileRule) match(sub subject) (path string, ok bool) {
	path, ok = anyCovers(r.patterns, sub)
	if !ok {
		return "", false
	}
	// As in .gitignore, nothing is excepted from a directory that is covered.
	exception, isExcepted := anyCovers(r.exceptions, sub)
	return path, !isExcepted || len(exception) > len(path)
}

// decideFile gives the strictest verdict on a path, under its own name and under that of any link that a rule covers.
func (s *Set) decideFile(r grant.Request) grant.Decision {
	least := grant.Decision{Verdict: grant.Allow}
	if len(s.files) == 0 || r.Target == "" {
		return least
	}
	for _, path := range s.search.now().spellings(r.Target) {
		sub := s.subjectOf(path)
		for _, rule := range s.files {
			if r.Kind == grant.Read && rule.Kind() != claude.Reading {
				continue
			}
			match, ok := rule.match(sub)
			if !ok {
				continue
			}
			if d := s.decideMatch(rule, r, match); d.Verdict < least.Verdict {
				least = d
			}
		}
	}
	return least
}

// decideMatch gives one rule's verdict on a path that it covers.
func (s *Set) decideMatch(rule *fileRule, r grant.Request, match string) grant.Decision {
	allowed := grant.Decision{Verdict: grant.Allow}
	isShellsWrite := r.Kind == grant.Write && r.ByShell
	if rule.onlyNew && (!isShellsWrite || state.Exists(r.Target)) {
		return allowed
	}
	isOpen := s.isOpen(match) || (s.options.Yes && rule.Verdict == grant.Ask)
	isReading := rule.Kind() == claude.Reading
	isAsking := rule.Verdict == grant.Ask
	cause := grant.Protected
	if isReading {
		cause = grant.Excluded
	}

	switch {
	case isShellsWrite && isAsking && isReading && isOpen:
		return allowed
	case isShellsWrite && isAsking && !isReading:
		return rule.decision(grant.Matched)
	case isShellsWrite && !isAsking:
		return rule.decision(cause)
	case isOpen && r.Kind == grant.Write && isReading && !isAsking && IsSecrets(match):
		return rule.decision(grant.Protected)
	case isOpen:
		return allowed
	case isAsking && !isReading && slices.Contains(s.options.Trees, match):
		// With nothing to write, no program could work. So each is asked about, as under --ask writes.
		return rule.decision(grant.Matched)
	case isAsking:
		cause = grant.Closed
	}
	d := rule.decision(cause)
	d.Verdict = grant.Deny
	d.Remedy = "--open " + s.Show(match) + " opens it to programs"
	if IsSecrets(match) {
		d.Remedy += ", with its values redacted"
	}
	return d
}

// IsSecrets reports whether a path is named like a .env file.
func IsSecrets(path string) bool {
	name := filepath.Base(path)
	return strings.HasPrefix(name, ".env") || strings.HasSuffix(name, ".env") || name == ".dev.vars"
}

// isOpen reports whether the user has opened all of a match. A closed directory can have no hole in it.
func (s *Set) isOpen(match string) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	_, ok := anyCovers(s.opened, s.subjectOf(match))
	return ok
}

// Open lets programs have one of [Set.Paths], or the same path in the project that was copied.
func (s *Set) Open(path string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.opened = append(s.opened, s.anchor(path, nil)...)
	// The values are hidden before the lock lets anyone learn that the file is open.
	s.announceSecrets(s.search.now().paths, s.opened)
	s.opens++
}

// announceSecrets tells of the .env files that are open among some paths.
func (s *Set) announceSecrets(paths []string, opened []pattern) {
	for _, path := range paths {
		if !IsSecrets(path) || s.options.OnOpenSecrets == nil {
			continue
		}
		if _, isOpen := anyCovers(opened, s.subjectOf(path)); isOpen {
			s.options.OnOpenSecrets(path)
		}
	}
}

// checkSize refuses rules that would give the kernel too many paths.
func (s *Set) checkSize() error {
	paths := s.Paths()
	if len(paths) <= maxPaths {
		return nil
	}
	counts := map[*fileRule]int{}
	var widest *fileRule
	for _, path := range paths {
		sub := s.subjectOf(path)
		for _, rule := range s.files {
			if _, ok := rule.match(sub); ok {
				counts[rule]++
			}
			if counts[rule] > counts[widest] {
				widest = rule
			}
		}
	}
	return fmt.Errorf("%s in %s matches %d paths, and the sandbox can keep programs from 2,000 in all; "+
		"name their directories in the rule, or leave them to programs with --open '%s'",
		widest, widest.Source, counts[widest], widest.Specifier)
}
