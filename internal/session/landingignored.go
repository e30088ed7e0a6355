package session

import (
	"context"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/internal/checkpoint"
	"github.com/exarch-go/exarch/internal/derived"
	"github.com/exarch-go/exarch/internal/landing"
	"github.com/exarch-go/exarch/internal/nolinks"
	"github.com/exarch-go/exarch/internal/packages"
	"github.com/exarch-go/exarch/internal/ready"
	"github.com/exarch-go/exarch/internal/tasks"
)

// ignoredWork is what a task has done to the files that do not land.
type ignoredWork struct {
	// paths are the outermost ones that it has changed, but for tools' caches.
	paths []string
	edits []ready.Edit
}

// IgnoredPaths lists the outermost paths that a task has changed and that cannot land.
func IgnoredPaths(ctx context.Context, folder tasks.Folder) ([]string, error) {
	if status, err := folder.Stored(); err != nil || status.State == tasks.Landed {
		return readOutcome(folder).Landing.Ignored, err
	}
	_, ignored, err := openIgnoredWork(ctx, folder)
	return ignored.paths, err
}

func openIgnoredWork(ctx context.Context, folder tasks.Folder) (*landing.Base, ignoredWork, error) {
	base, err := landing.Open(folder)
	if err != nil {
		return nil, ignoredWork{}, err
	}
	work, err := base.Work(ctx)
	if err != nil {
		return nil, ignoredWork{}, err
	}
	ignored, err := findIgnoredWork(folder, base, work)
	return base, ignored, err
}

func findIgnoredWork(folder tasks.Folder, base *landing.Base, work *landing.Work) (w ignoredWork, err error) {
	if !base.IsSettled {
		return w, nil
	}
	outermost := slices.Concat(base.Others, base.CopiedOthers, work.LeftOut)
	slices.Sort(outermost)
	w.edits, err = TaskCopy(base.Dirs, folder).Changes(outermost)
	// A directory counts only by the files in it, since writing a cache makes or copies the directories on the way.
	w.paths = slices.DeleteFunc(slices.Clone(work.LeftOut), func(rel string) bool {
		info, err := nolinks.Lstat(filepath.Join(base.Tree(), filepath.FromSlash(rel)))
		return derived.InCache(rel) || (err == nil && info.IsDir())
	})
	for _, edit := range w.edits {
		if edit.Mode.IsDir() {
			continue
		}
		for rel := edit.Path; rel != "." && !derived.InCache(edit.Path); rel = path.Dir(rel) {
			if _, found := slices.BinarySearch(outermost, rel); found {
				w.paths = append(w.paths, rel)
			}
		}
	}
	w.paths = slices.Compact(slices.Sorted(slices.Values(w.paths)))
	return w, err
}

// LeftoverOf returns the work of a task in any state that no landing brings, and that the user has nowhere else.
func LeftoverOf(ctx context.Context, folder tasks.Folder) (landing.Leftover, error) {
	if status, _ := folder.Stored(); status.State == tasks.Landed {
		left, err := landing.KeptLeftover(folder)
		return left.NotIn(folder.Project), err
	}
	base, ignored, err := openIgnoredWork(ctx, folder)
	if err != nil {
		return landing.Leftover{}, err
	}
	left, err := base.Leftover(ignored.edits)
	return left.NotIn(folder.Project), err
}

// leftoverNotes say where the user finds what does not land.
func (l *lander) leftoverNotes() (notes []string) {
	if len(l.leftover.Ignored) > 0 {
		notes = append(notes, "Those that no tool makes are in "+l.leftover.Dir+" until you drop the task.")
	}
	if len(l.leftover.Refs) > 0 {
		tree := strings.ReplaceAll(l.folder.Tree(), "'", `'\''`)
		notes = append(notes, fmt.Sprintf("These are only in the task's own git repository, and do not land:\n%s\n"+
			"Its copy stays until you drop the task. To take one, by its name or id:\n"+
			"  git fetch '%s' NAME:refs/heads/NEW-BRANCH",
			listPaths(l.leftover.RefNames()), tree))
	}
	return notes
}

// installed returns the edits that bring the packages which the task has installed. They count only beside a change
// to a manifest, since otherwise the user's own install would never have them.
func (w *ignoredWork) installed(work *landing.Work) []ready.Edit {
	if !slices.ContainsFunc(work.Paths(), packages.ListsDependencies) {
		return nil
	}
	isOther := func(edit ready.Edit) bool { return derived.PackageTree(edit.Path) == "" }
	return slices.DeleteFunc(slices.Clone(w.edits), isOther)
}

// notes tell the user what they have to do about it.
func (w *ignoredWork) notes(plan *landing.Plan) (notes []string) {
	var manifests []string
	for _, c := range plan.Changes {
		if changesDependencies(c) {
			manifests = append(manifests, c.Path)
		}
	}
	trees := slices.DeleteFunc(slices.Clone(w.paths), func(rel string) bool { return derived.PackageTree(rel) == "" })
	if len(manifests) > 0 {
		return append(notes, fmt.Sprintf("Install your dependencies again: the task has changed %s.",
			checkpoint.Some(manifests)))
	}
	if len(trees) > 0 {
		return append(notes, fmt.Sprintf("The task has changed %s, so you may need to install your dependencies again.",
			checkpoint.Some(trees)))
	}
	return notes
}

// changesDependencies says yes for a manifest that it cannot read.
func changesDependencies(c landing.Change) bool {
	if !packages.ListsDependencies(c.Path) {
		return false
	}
	beforeText, _ := c.Before.Bytes()
	afterText, _ := c.After.Bytes()
	before, beforeOK := packages.Dependencies(c.Path, string(beforeText))
	after, afterOK := packages.Dependencies(c.Path, string(afterText))
	return !beforeOK || !afterOK || !maps.Equal(before, after)
}
