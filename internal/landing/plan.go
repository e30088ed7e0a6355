package landing

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/nolinks"
	"github.com/exarch-go/exarch/internal/state"
)

// A Plan is what would become of a tree if some changes were merged into it.
type Plan struct {
	// Changes go from the tree as it is to the merged result, in order of path. They leave out the conflicts.
	Changes []Change
	// Merged are the files that both sides have changed, in ways that combine.
	Merged    []string
	Conflicts []string
}

// Merge works out what some changes would do to the tree at root, and changes nothing there. The versions that they
// would replace are stored in a directory.
func Merge(root string, changes []Change, dir string) (*Plan, error) {
	plan := &Plan{}
	changes, plan.Merged = carryEdits(root, changes)
	pack := newPack(dir)
	defer pack.close()
	isOldName := oldNames(root, changes)
	for _, c := range changes {
		now, err := storeIfAny(pack, join(root, c.Path))
		if err != nil {
			return nil, fmt.Errorf("cannot read %q: %w", join(root, c.Path), err)
		}
		if !c.Before.Exists && isOldName(c.Path) {
			now = File{}
		}
		merged, isClean, err := merge(merger, c.Before, now, c.After)
		switch {
		case err != nil:
			return nil, fmt.Errorf("cannot merge %q: %w", c.Path, err)
		case !isClean:
			plan.Conflicts = append(plan.Conflicts, c.Path)
		case !merged.Same(now):
			plan.Changes = append(plan.Changes, Change{Path: c.Path, Before: now, After: keepingMode(now, merged)})
			if !now.Same(c.Before) {
				plan.Merged = append(plan.Merged, c.Path)
			}
		}
	}
	plan.findBlocked(root)
	slices.Sort(plan.Merged)
	return plan, nil
}

func storeIfAny(pack *packWriter, real string) (File, error) {
	info, err := nolinks.Lstat(real)
	if err != nil {
		return File{}, unlessAbsent(err)
	}
	return pack.read(real, info.Mode())
}

// keepingMode gives a new version the permissions of the old, but for whether it may be run.
func keepingMode(old, next File) File {
	if !old.Exists || !next.Exists || old.IsLink() || next.IsLink() {
		return next
	}
	isExecutable := next.IsExecutable()
	next.Mode = old.Mode
	if isExecutable != old.IsExecutable() {
		next.Mode = withExecutable(old.Mode, isExecutable)
	}
	return next
}

// oldNames returns a test of whether a new path only leads to a file that is removed under another. That happens
// where a file system ignores case, and a task has changed no more of a name than that.
func oldNames(root string, changes []Change) func(rel string) bool {
	removed := map[string]string{}
	for _, c := range changes {
		if !c.After.Exists {
			removed[grant.Fold(c.Path)] = c.Path
		}
	}
	return func(rel string) bool {
		old, found := removed[grant.Fold(rel)]
		if !found {
			return false
		}
		oldInfo, oldErr := nolinks.Lstat(join(root, old))
		info, err := nolinks.Lstat(join(root, rel))
		return oldErr == nil && err == nil && os.SameFile(oldInfo, info)
	}
}

// findBlocked makes a conflict of each new file that has something else in its way.
func (p *Plan) findBlocked(root string) {
	removed := map[string]bool{}
	for _, c := range p.Changes {
		removed[c.Path] = !c.After.Exists
	}
	p.Changes = slices.DeleteFunc(p.Changes, func(c Change) bool {
		isBlocked := !c.Before.Exists && isInTheWay(root, c.Path, removed)
		if isBlocked {
			p.Conflicts = append(p.Conflicts, c.Path)
		}
		return isBlocked
	})
	slices.Sort(p.Conflicts)
}

func isInTheWay(root, rel string, removed map[string]bool) bool {
	for parent := path.Dir(rel); parent != "."; parent = path.Dir(parent) {
		info, err := nolinks.Lstat(join(root, parent))
		if err == nil && !info.IsDir() && !removed[parent] {
			return true
		}
	}
	info, err := nolinks.Lstat(join(root, rel))
	if err != nil || isFileOrLink(info.Mode()) {
		return false
	}
	return !info.IsDir() || holdsMoreThan(root, rel, removed)
}

// holdsMoreThan reports whether a directory has anything below it but directories and some files.
func holdsMoreThan(root, dir string, files map[string]bool) bool {
	opened, err := openForReading(join(root, dir))
	if err != nil {
		return true
	}
	entries, err := opened.ReadDir(-1)
	opened.Close()
	return err != nil || slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		rel := path.Join(dir, entry.Name())
		if entry.IsDir() {
			return holdsMoreThan(root, rel, files)
		}
		return !files[rel]
	})
}

// A Moment is the user's sources at some time, known only well enough to tell what has changed since.
type Moment struct {
	root  string
	dirs  state.Dirs
	files map[string]File
}

// Now looks at a project's sources, and reads none of them.
func Now(ctx context.Context, dirs state.Dirs, root string) (*Moment, error) {
	rules := newRules(root, dirs)
	defer rules.close()
	files, err := stampSources(ctx, rules)
	return &Moment{root: root, dirs: dirs, files: files}, err
}

// ChangedSince lists the sources that have been written, made or removed since the moment.
func (m *Moment) ChangedSince(ctx context.Context) ([]string, error) {
	now, err := Now(ctx, m.dirs, m.root)
	if err != nil {
		return nil, err
	}
	isSame := func(rel string) bool { return m.files[rel].Stamp == now.files[rel].Stamp }
	return slices.DeleteFunc(pathsOf(m.files, now.files), isSame), nil
}
