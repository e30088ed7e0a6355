package protect

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/gitfile"
)

// A place is a path as git names it, in any work tree of one repository.
type place struct {
	repository string // its common directory
	name       string
}

// findTrees notes which repository each root belongs to, and where its branches are, before any program runs.
// A root that is empty may become another work tree, or a clone, of the project.
func (w *Watch) findTrees() {
	w.trees = map[string]string{}
	for _, root := range append([]string{w.Project}, w.Roots...) {
		if root == "" {
			continue
		}
		if _, err := os.Lstat(filepath.Join(root, ".git")); err == nil {
			w.trees[root] = grant.RealPath(locate(root).Common)
			w.history.Add(w.trees[root])
		} else if project := w.trees[w.Project]; project != "" && len(list(root)) == 0 {
			w.trees[root] = project
		}
	}
}

func locate(root string) gitfile.Dirs {
	return gitfile.Locate(root, func(path string) []byte {
		content, _ := readSmall(path)
		return content
	})
}

// placeOf returns a path's place, and the root of the innermost work tree that it is in. That is "" if there is none.
func (w *Watch) placeOf(path string) (_ place, root string) {
	for tree := range w.trees {
		if len(tree) > len(root) && grant.Within(path, tree) {
			root = tree
		}
	}
	name, _ := filepath.Rel(root, path)
	return place{repository: w.trees[root], name: filepath.ToSlash(name)}, root
}

// isVersioned reports whether an item may become what git has of it.
// A profile may not, since an older one could widen the next session's grant.
func (w *Watch) isVersioned(path string, it *item) bool {
	_, root := w.placeOf(path)
	holdsProfile := slices.ContainsFunc(w.Extra, func(profile string) bool { return grant.Within(profile, path) })
	return it.Kind == plain && root != "" && !grant.Within(path, filepath.Join(root, ".git")) && !holdsProfile
}

// remember notes an item's present files as versions of the user's, committed or not.
// A stash can then come back, and a new work tree can have what the project has.
func (w *Watch) remember(path string, it *item) {
	if !it.exists() || it.Alias || !w.isVersioned(path, it) {
		return
	}
	for name, f := range it.Files {
		place, _ := w.placeOf(filepath.Join(path, name))
		if !f.Mode.IsDir() && !slices.ContainsFunc(w.seen[place], f.isSameVersion) {
			w.seen[place] = append(w.seen[place], f)
		}
	}
}
