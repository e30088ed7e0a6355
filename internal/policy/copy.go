package policy

import (
	"path/filepath"
	"slices"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/sandbox"
)

// A Copy describes the copy of a project in which a background task works. Its paths are real.
type Copy struct {
	// Original is the root of the user's project, whose remembered answers and build cache the task shares.
	Original string
	// Tree is where the copy's files are stored. What is kept about those files goes by this path.
	Tree string
	// Protected are the trees, the user's among them, that stay as they are, however wide the grant.
	Protected []string
	// Objects are the directories outside the copy from which its git reads.
	Objects []string
	// Overlay is set if this process sees the copy at Original.
	Overlay *sandbox.Overlay
}

// reachableCopies lists the directories with other tasks' copies, if a wide grant would reach them.
func (a *Authority) reachableCopies() []string {
	all := filepath.Join(ownDir(a.frame, "xdg-data"), "tasks")
	if !a.mustDeny(all) {
		return nil
	}
	own := []string{a.frame.Dir, a.options.Copy.Tree}
	holdsOwn := func(dir string) bool {
		return slices.ContainsFunc(own, func(path string) bool { return path != "" && grant.Within(path, dir) })
	}
	if !holdsOwn(all) {
		return []string{all}
	}
	// An exclusion can have no hole in it.
	return slices.DeleteFunc(state.Glob(all, "*"), holdsOwn)
}

// writableOriginals lists what a task must not write, and the layers so far would let it.
func (a *Authority) writableOriginals() []grant.Place {
	protected := a.options.Copy.Protected
	if len(protected) == 0 {
		return nil
	}
	trees := slices.DeleteFunc(slices.Clone(protected), func(tree string) bool { return !a.writable(tree) })
	// The user may keep exarch's own directories in the project.
	own := append([]string{a.frame.Project, a.frame.BuildCache}, a.World.Stack().Scratch...)
	for _, region := range a.World.Stack().Regions() {
		if region.Write != grant.Deny && grant.WithinAny(region.Path, protected) && !grant.WithinAny(region.Path, own) {
			trees = append(trees, region.Path)
		}
	}
	return absolute(trees...)
}
