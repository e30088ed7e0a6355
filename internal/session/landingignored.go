package session

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/exarch-go/exarch/internal/checkpoint"
	"github.com/exarch-go/exarch/internal/derived"
	"github.com/exarch-go/exarch/internal/landing"
	"github.com/exarch-go/exarch/internal/packages"
	"github.com/exarch-go/exarch/internal/ready"
	"github.com/exarch-go/exarch/internal/tasks"
)

// ignoredWork is what a task has done to the files that do not land.
type ignoredWork struct {
	// paths are the outermost ones that it has changed, but for tools' caches.
	paths []string
	edits []ready.Edit
	// keptNote says what has been saved from the task's copy.
	keptNote string
}

// IgnoredPaths lists the outermost paths that a task has changed and that cannot land.
func IgnoredPaths(ctx context.Context, folder tasks.Folder) ([]string, error) {
	if status, err := folder.Stored(); err != nil || status.State == tasks.Landed {
		return readOutcome(folder).Landing.Ignored, err
	}
	base, err := landing.Open(folder)
	if err != nil {
		return nil, err
	}
	work, err := base.Work(ctx)
	if err != nil {
		return nil, err
	}
	ignored, err := findIgnoredWork(folder, base, work)
	return ignored.paths, err
}

func findIgnoredWork(folder tasks.Folder, base *landing.Base, work *landing.Work) (w ignoredWork, err error) {
	if !base.IsSettled {
		return w, nil
	}
	outermost := slices.Concat(base.Others, base.CopiedOthers, work.LeftOut)
	slices.Sort(outermost)
	w.edits, err = TaskCopy(base.Dirs, folder).Changes(outermost)
	w.paths = slices.DeleteFunc(slices.Clone(work.LeftOut), derived.InCache)
	for _, edit := range w.edits {
		for rel := edit.Path; rel != "." && !derived.InCache(edit.Path); rel = path.Dir(rel) {
			if _, found := slices.BinarySearch(outermost, rel); found {
				w.paths = append(w.paths, rel)
			}
		}
	}
	w.paths = slices.Compact(slices.Sorted(slices.Values(w.paths)))
	return w, err
}

// keep saves what may be somebody's work, since the task's copy is about to go.
func (w *ignoredWork) keep(base *landing.Base) error {
	dir, isWhole, err := base.KeepIgnored(w.edits)
	switch {
	case dir != "" && isWhole:
		w.keptNote = fmt.Sprintf("Those that no tool makes are in %s until you drop the task.", dir)
	case dir != "":
		w.keptNote = fmt.Sprintf("Only some of them fit in %s, which stays until you drop the task.", dir)
	}
	return err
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
	if w.keptNote != "" {
		notes = append(notes, w.keptNote)
	}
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
