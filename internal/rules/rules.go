// Package rules turns Claude Code's deny and ask rules, and its lists of tools, into layers of a grant.
//
// A [Set] holds the rules of the settings files. Those about files are patterns: the shell's own reads and writes are
// matched against them, and a search of the project finds the paths to give the kernel. Those about commands are
// matched against what ral starts. A [List] is the tools that a command or a kind of sub-agent names.
// Neither allows anything.
package rules

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/claude"
	"github.com/exarch-go/exarch/ral/diag"
)

// Options say where a set's rules apply. The paths are real.
type Options struct {
	Home string
	// Project and Dir are where the settings were read. Copy, if it is set, is a copy of Project that is worked in.
	Project, Dir, Copy string
	// Trees are searched for a pattern that starts above them: the project, and the user's added directories.
	Trees []string
	// Readable reports whether the other layers let a path be read. Nothing else is searched.
	Readable func(path string) bool
	// NoFiles, unless it is empty, says why the rules about files are left out.
	NoFiles string
	// Open has the patterns of paths that the user opens to programs. Yes opens all that a rule only asks about.
	Open []string
	Yes  bool
	// OnOpenSecrets hears of each .env file that is open, before any program can read it.
	OnOpenSecrets func(path string)
}

// An Entry is one rule of a settings file, and what becomes of it.
type Entry struct {
	claude.Rule
	Verdict grant.Verdict
	// Source names the settings file.
	Source string
	// Unused, unless it is empty, says why the rule has no effect.
	Unused string
}

func (e *Entry) decision(cause grant.Cause) grant.Decision {
	d := grant.Decision{Verdict: e.Verdict, Cause: cause, Rule: e.String(), Layer: e.Source}
	if e.Verdict == grant.Deny {
		d.Remedy = "take " + e.String() + " out of " + e.Source
	} else {
		d.Remedy = "--yes, or answer the question in a terminal"
	}
	return d
}

// A Set is the deny and ask rules of some settings files. It is a [grant.Rules].
type Set struct {
	// Entries has the deny rules first, so the first that matches is the strictest.
	Entries []*Entry
	// Warnings name what is no rule at all.
	Warnings []string

	options Options
	files   []*fileRule
	search  *search

	mu     sync.RWMutex
	opened []pattern
	opens  int // how often opened has grown
}

// New reads the rules in some settings, and searches for the files that they name.
func New(settings []claude.Settings, options Options) (*Set, error) {
	s := &Set{options: options}
	for _, file := range settings {
		s.addList(file, file.Deny, grant.Deny)
		s.addList(file, file.Sandboxed, grant.Deny)
	}
	for _, file := range settings {
		s.addList(file, file.Ask, grant.Ask)
	}
	for _, text := range options.Open {
		patterns, err := s.patternsOf(text, options.Project, true)
		if err != nil {
			return nil, fmt.Errorf("--open %s: %w", text, err)
		}
		s.opened = append(s.opened, patterns...)
	}
	s.search = newSearch(s)
	return s, s.checkSize()
}

func (s *Set) addList(file claude.Settings, list []string, verdict grant.Verdict) {
	source := s.Show(file.Path)
	first := len(s.files)
	for _, text := range list {
		rule, err := claude.ParseRule(text)
		if err != nil {
			rule, _ = claude.ParseRule(text + ")") // the commonest slip must not leave a file open
		}
		if rule.Tool == "" {
			s.Warnings = append(s.Warnings, fmt.Sprintf("%s: %v; it has no effect", source, err))
			continue
		}
		for _, rule := range expand(rule) {
			entry := &Entry{Rule: rule, Verdict: verdict, Source: source}
			s.Entries = append(s.Entries, entry)
			switch rule.Kind() {
			case claude.Reading, claude.Editing:
				entry.Unused = s.addFileRule(entry, file, s.files[first:])
			case claude.Other:
				entry.Unused = "exarch has no such tool"
				s.warnOfSlip(entry)
			case claude.Running:
				if hasOperator(rule.Command()) && pipeParts(rule.Command()) == nil {
					entry.Unused = "with &&, || or a redirect, it matches only a script given to a shell"
				}
			}
		}
	}
}

// warnOfSlip tells of a rule that was meant to be about files or commands.
func (s *Set) warnOfSlip(entry *Entry) {
	meant := claude.Rule{Specifier: entry.Specifier}
	if entry.Specifier != "" {
		meant.Tool = diag.Nearest(entry.Tool, slices.Values([]string{"Read", "Edit", "Write", "Bash"}))
	} else if strings.Contains(entry.Tool, ".") {
		meant = claude.Rule{Tool: "Read", Specifier: entry.Tool}
	}
	if meant.Tool != "" {
		warning := fmt.Sprintf("%s: %s has no effect; did you mean %s?", entry.Source, entry, meant)
		s.Warnings = append(s.Warnings, warning)
	}
}

// expand returns the rules that one with a star in its tool's name stands for.
func expand(rule claude.Rule) (rules []claude.Rule) {
	if rule.Kind() != claude.Other || !strings.Contains(rule.Tool, "*") {
		return []claude.Rule{rule}
	}
	for _, tool := range []string{"Read", "Edit", "Bash", "WebFetch", "WebSearch", "Agent", "Skill", "mcp__*"} {
		if grant.MatchesStars(rule.Tool, tool) {
			rules = append(rules, claude.Rule{Tool: tool, Specifier: rule.Specifier})
		}
	}
	return rules
}

// Show writes a path as the user would: from the project's root, or from home.
func (s *Set) Show(path string) string {
	for _, root := range []string{s.options.Copy, s.options.Project} {
		if grant.Within(path, root) {
			rel, _ := filepath.Rel(root, path)
			return filepath.ToSlash(rel)
		}
	}
	if grant.Within(path, s.options.Home) {
		return "~" + filepath.ToSlash(path[len(s.options.Home):])
	}
	return path
}

// Decide judges a request.
func (s *Set) Decide(r grant.Request) grant.Decision {
	switch r.Kind {
	case grant.Read, grant.Write:
		return s.decideFile(r)
	case grant.Chdir:
		return s.decideFile(grant.Request{Kind: grant.Read, Target: r.Target})
	case grant.Exec:
		if read := s.decideFile(grant.Request{Kind: grant.Read, Target: r.Target}); read.Verdict == grant.Deny {
			return read
		}
	}
	matches := matcher(r, s.options.Home)
	index := slices.IndexFunc(s.Entries, func(e *Entry) bool { return matches(e.Rule) })
	if index < 0 {
		return grant.Decision{Verdict: grant.Allow}
	}
	entry := s.Entries[index]
	decision := entry.decision(grant.Matched)
	if entry.Verdict == grant.Deny {
		decision.Cause = grant.Excluded
	}
	if entry.Kind() == claude.Running {
		var lines []string
		for _, args := range matchPipeline(entry.Command(), r, s.options.Home) {
			lines = append(lines, strings.Join(args, " "))
		}
		decision.Pipeline = strings.Join(lines, " | ")
	}
	return decision
}

// RestrictsFiles reports whether any rule about files is in force.
func (s *Set) RestrictsFiles() bool { return len(s.files) > 0 }

// Paths lists the files and directories that the rules name, and that exist.
func (s *Set) Paths() []string { return s.search.now().paths }

// Refresh looks for files that have appeared or gone.
func (s *Set) Refresh() { s.search.refresh() }

// Version grows when files appear, go or are opened.
func (s *Set) Version() int {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.opens + s.search.now().version
}
