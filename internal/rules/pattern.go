package rules

import (
	"cmp"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/derived"
	"github.com/exarch-go/exarch/internal/pathglob"
)

// A pattern names paths below a directory, or with no names that directory itself.
type pattern struct {
	base  string
	names pathglob.Pattern
	// namesForeign says that the pattern itself leads into installed packages or into .git.
	namesForeign bool
}

// patternsOf reads the pattern of a rule about files. Root is what a single slash at its start stands for.
// ForUser is for one that was typed as a flag, where a slash is the system's root.
func (s *Set) patternsOf(text, root string, forUser bool) (patterns []pattern, err error) {
	o := s.options
	text = strings.NewReplacer("${HOME}", "~", "$HOME", "~").Replace(text)
	// As in .gitignore, a lone name matches at any depth.
	isLoneName := len(trimWhole(pathglob.Names(text))) == 1 && !strings.HasPrefix(text, "..")
	if forUser && pathglob.IsLiteral(text) {
		isLoneName = false // the user means that one file
	}
	bases := slices.Compact([]string{cmp.Or(o.Project, o.Dir), o.Dir})
	switch {
	case strings.HasPrefix(text, "//") || (forUser && strings.HasPrefix(text, "/")):
		bases = []string{string(filepath.Separator)}
	case text == "~" || strings.HasPrefix(text, "~/"):
		bases = []string{o.Home}
		text = text[len("~"):]
	case strings.HasPrefix(text, "/"):
		bases = []string{root}
	case isLoneName:
		text = pathglob.AnyNames + "/" + text
	}

	choices, err := pathglob.Compile(text)
	for _, names := range choices {
		for _, base := range bases {
			patterns = append(patterns, s.anchor(base, trimWhole(names))...)
		}
	}
	return patterns, err
}

// trimWhole drops the end of a pattern that stands for all that is in a directory, which the directory covers.
func trimWhole(names []string) []string {
	for {
		last := len(names) - 1
		switch {
		case last >= 0 && names[last] == pathglob.AnyNames:
			names = names[:last]
		case last >= 1 && names[last] == "*" && names[last-1] == pathglob.AnyNames:
			names = names[:last-1]
		default:
			return names
		}
	}
}

// anchor moves the plain names at the start of a pattern into its base. It returns the pattern as it is spelt,
// as links resolve it, and as it holds in the copy.
func (s *Set) anchor(base string, names []string) (patterns []pattern) {
	namesForeign := slices.ContainsFunc(names, isForeign)
	for len(names) > 0 && pathglob.IsLiteral(names[0]) {
		base = filepath.Join(base, names[0])
		names = names[1:]
	}
	bases := []string{base}
	if s.options.Copy != "" && grant.Within(base, s.options.Project) {
		bases = append(bases, s.options.Copy+base[len(s.options.Project):])
	}
	for _, base := range bases {
		entry := filepath.Join(grant.RealPath(filepath.Dir(base)), filepath.Base(base))
		for _, base := range slices.Compact([]string{entry, grant.RealPath(base)}) {
			patterns = append(patterns, pattern{base: base, names: folded(names), namesForeign: namesForeign})
		}
	}
	return patterns
}

// isForeign reports whether a directory of this name holds other people's code, or git's own files. Wildcards stay out
// of those: a rule about *.pem or *secret* is not meant to break the libraries that have such files.
func isForeign(name string) bool { return name == ".git" || derived.PackageTree(name) != "" }

// folded returns names as the system compares them.
func folded(names []string) []string {
	if runtime.GOOS != "darwin" && runtime.GOOS != "windows" {
		return names
	}
	result := make([]string, len(names))
	for i, name := range names {
		result[i] = grant.Fold(name)
	}
	return result
}

// A subject is a real path, prepared for many patterns.
type subject struct {
	path  string
	names []string
	// own is how many of the names a wildcard may match.
	own int
}

func (s *Set) subjectOf(path string) subject {
	names := namesOf(path)
	sub := subject{path: path, names: folded(names), own: len(names)}
	start := -1
	for _, tree := range s.options.Trees {
		if grant.Within(path, tree) {
			start = max(start, depthOf(tree))
		}
	}
	if start >= 0 {
		if index := slices.IndexFunc(names[start:], isForeign); index >= 0 {
			sub.own = start + index + 1
		}
	}
	return sub
}

func namesOf(path string) []string { return pathglob.Names(filepath.ToSlash(path)) }

func depthOf(path string) int {
	const separator = string(filepath.Separator)
	return strings.Count(strings.TrimSuffix(path, separator), separator)
}

// below returns the names of a subject that a pattern's own are matched against.
func (p pattern) below(sub subject) (names []string, ok bool) {
	if !grant.MayBeWithin(sub.path, p.base) {
		return nil, false
	}
	start := len(sub.names) - (depthOf(sub.path) - depthOf(p.base))
	if p.namesForeign || start >= sub.own {
		return sub.names[min(start, len(sub.names)):], true
	}
	return sub.names[start:sub.own], true
}

// covers returns the outermost path that the pattern matches, of the subject and the directories above it.
func (p pattern) covers(sub subject) (match string, ok bool) {
	names, ok := p.below(sub)
	if !ok {
		return "", false
	}
	depth, ok := p.names.Covers(names)
	if !ok {
		return "", false
	}
	match = sub.path
	for depthOf(match) > depthOf(p.base)+depth {
		match = filepath.Dir(match)
	}
	return match, true
}

// mayMatchBelow reports whether a directory is worth a search for the pattern.
func (p pattern) mayMatchBelow(dir subject) bool {
	if grant.Within(p.base, dir.path) && p.base != dir.path {
		return false // a search starts at the base itself
	}
	isInForeign := dir.own < len(dir.names) || (dir.own > 0 && isForeign(dir.names[dir.own-1]))
	names, ok := p.below(dir)
	return ok && (p.namesForeign || !isInForeign || len(names) == 0) && p.names.MayMatchBelow(names)
}

func anyCovers(patterns []pattern, sub subject) (match string, ok bool) {
	for _, p := range patterns {
		if match, ok := p.covers(sub); ok {
			return match, true
		}
	}
	return "", false
}
