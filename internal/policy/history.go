package policy

import (
	"cmp"
	"path/filepath"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/rules"
)

// original is the project that the work is done in a copy of, or else the project itself.
func (a *Authority) original() string {
	return cmp.Or(a.options.Copy.Original, a.options.Rules.Project, a.Project)
}

// findExcludedInOriginal lists what the grant excludes in the original project, by its paths in the copy.
// The copy lacks those files, but has their history.
func (a *Authority) findExcludedInOriginal() (paths []string) {
	original := a.original()
	if original == a.Project || a.Project == "" {
		return nil
	}
	// Each layer is asked by itself, since the whole grant may reach nothing of the original.
	for _, layer := range a.stack.Layers() {
		alone := grant.Stack{}.Meet(layer)
		isExcluded := func(path string) bool {
			return alone.Decide(grant.Request{Kind: grant.Read, Target: path}).Cause == grant.Excluded
		}
		for _, path := range alone.Paths() {
			if path != original && grant.Within(path, original) && isExcluded(path) && !isExcluded(filepath.Dir(path)) {
				paths = append(paths, a.Project+path[len(original):])
			}
		}
	}
	return paths
}

// shownByGit lists the files that a command could print from git's history, each by the path that a grant may deny.
func (a *Authority) shownByGit(args []string, dir string, tracked func() []string) []string {
	paths := rules.History{Project: a.Project, Home: a.frame.Home}.Shown(args, dir, tracked)
	for _, path := range paths {
		if grant.WithinAny(path, a.excludedInOriginal) {
			paths = append(paths, a.original()+path[len(a.Project):])
		}
	}
	return paths
}
