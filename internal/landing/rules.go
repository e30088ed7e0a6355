package landing

import (
	"path"
	"path/filepath"
	"slices"
	"sync"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/derived"
	"github.com/exarch-go/exarch/internal/gitundo/index"
	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/internal/walk/ignore"
	"github.com/exarch-go/exarch/sandbox/guard"
)

// rules say which paths are sources in the user's project as it is now. No agent of a task can change them.
// They are for one job, and are safe for concurrent use.
type rules struct {
	root    string
	hasGit  bool
	world   *guard.World
	ignored *ignore.Tree

	mu sync.Mutex
	// indexes has what the repository at each directory tracks, with the directories that hold that.
	// The set is nil where there is no repository.
	indexes map[string]func() map[string]bool
}

// newRules returns rules that the caller must close.
func newRules(root string, dirs state.Dirs) *rules {
	world := guard.Own(nil)
	return &rules{
		root:    root,
		hasGit:  state.Exists(filepath.Join(root, ".git")),
		world:   world,
		ignored: ignore.Reader{World: world, Home: dirs.Home, ConfigHome: dirs.ConfigHome}.Tree(root),
		indexes: map[string]func() map[string]bool{},
	}
}

func (r *rules) close() { r.world.Close() }

// isSource reports whether a path is a source, or is a directory that may hold some. It need not exist.
func (r *rules) isSource(rel string, isDir bool) bool {
	return r.isTracked(rel) || !(r.isDerived(rel, isDir) || r.ignored.Ignores(rel, isDir))
}

// maxSource is the size of the largest source. A larger file counts as ignored.
const maxSource = 1 << 30

// admits is isSource for something that is there.
func (r *rules) admits(seen sighting) bool {
	return seen.info.Size() <= maxSource && r.isSource(seen.rel, seen.info.IsDir())
}

// manifests mark the directories in which tools put their output.
var manifests = []string{
	"package.json", "Cargo.toml", "pyproject.toml", "setup.py", "pom.xml", "build.gradle", "build.gradle.kts",
	"CMakeLists.txt", "Gemfile", "composer.json", "mix.exs", "Package.swift", "pubspec.yaml",
}

// isDerived reports whether tools fill a path, whether or not an ignore file says so.
func (r *rules) isDerived(rel string, isDir bool) bool {
	name := path.Base(rel)
	switch {
	case derived.IsCacheName(name):
		return true
	case !isDir:
		return false
	case derived.PackageTree(name) != "":
		return true
	case r.hasGit || !derived.IsOutputName(name):
		return false
	}
	// A folder such as src/build is more likely to be somebody's code.
	parent := path.Dir(rel)
	isThere := func(manifest string) bool { return state.Exists(join(r.root, path.Join(parent, manifest))) }
	return parent == "." || slices.ContainsFunc(manifests, isThere)
}

// isTracked asks the outermost repository first, since that has nearly everything.
func (r *rules) isTracked(rel string) bool {
	if r.indexAt(".")[rel] {
		return true
	}
	for end := range len(rel) {
		if rel[end] == '/' && r.indexAt(rel[:end])[rel[end+1:]] {
			return true
		}
	}
	return false
}

func (r *rules) indexAt(dir string) map[string]bool {
	r.mu.Lock()
	tracked, known := r.indexes[dir]
	if !known {
		tracked = sync.OnceValue(func() map[string]bool { return trackedPaths(join(r.root, dir)) })
		r.indexes[dir] = tracked
	}
	r.mu.Unlock()
	return tracked()
}

func trackedPaths(top string) map[string]bool {
	if !state.Exists(filepath.Join(top, ".git")) {
		return nil
	}
	parsed, _, _ := index.Read(grant.RealPath(index.Locate(top).Git))
	tracked := make(map[string]bool, len(parsed.Entries))
	for _, entry := range parsed.Entries {
		addWithParents(tracked, entry.Path)
	}
	return tracked
}

func addWithParents(set map[string]bool, rel string) {
	for ; rel != "." && rel != "/" && !set[rel]; rel = path.Dir(rel) {
		set[rel] = true
	}
}
