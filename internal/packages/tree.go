// Package packages knows a repository's packages: the commands that test each, and which of them a change can reach.
//
// It reads a project that may not be trusted yet, so it runs nothing, follows no link out of the project, and
// reads only so much. All paths are from the project's root and have slashes, and the root itself is ".".
package packages

import (
	"io/fs"
	"iter"
	"os"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/exarch-go/exarch/internal/nolinks"
	"github.com/exarch-go/exarch/internal/textfile"
	"github.com/exarch-go/exarch/internal/trust"
	"github.com/exarch-go/exarch/internal/walk"
	"github.com/exarch-go/exarch/internal/walk/ignore"
	"github.com/exarch-go/exarch/sandbox/guard"
)

const (
	rootDir = "."
	// maxDepth is how many folders below the root a package may be.
	maxDepth = 5
	// maxDirs is how many folders one search lists, the shallowest first.
	maxDirs = 10_000
)

var (
	manifestNames = []string{
		"go.mod", "go.work", "Cargo.toml", "package.json", "pnpm-workspace.yaml",
		"pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini",
		"pom.xml", "build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts", "mix.exs", "Gemfile",
	}
	// foreignDirs hold code that is not the project's to test.
	foreignDirs = []string{
		"node_modules", "bower_components", "site-packages", "vendor", "vendored", "third_party", "third-party",
		"thirdparty", "3rdparty", "testdata", "test-data", "test_data", "fixture", "fixtures", "test-fixtures",
		"example", "examples", "sample", "samples", "fuzz",
	}
	// leafDirs may be packages themselves, but a manifest below one is a fixture, a template or build output.
	leafDirs = []string{
		"test", "tests", "spec", "e2e", "template", "templates", "demo", "demos", "playground",
		"deps", "external", "build", "dist", "target",
	}
)

// A tree is a project's files, for one job.
type tree struct {
	root    string
	files   *os.Root
	world   *guard.World
	ignored *ignore.Tree
	texts   map[string]string
	// dirs are the root, and then the folders that have a manifest, in the order of a listing.
	dirs []string
	// partial says that the search for those stopped at its limit.
	partial bool
}

// openTree finds the folders that have a manifest. The caller must close the tree.
func openTree(root string) (*tree, error) {
	files, err := os.OpenRoot(root)
	if err != nil {
		return nil, err
	}
	t := &tree{root: root, files: files, world: guard.Own(nil), texts: map[string]string{}}
	t.ignored = ignore.Reader{World: t.world}.Tree(root)
	t.findPackages()
	return t, nil
}

func (t *tree) close() {
	t.world.Close()
	t.files.Close()
}

func (t *tree) findPackages() {
	var found []string
	t.partial = !t.search(rootDir, func(dir string, entries []fs.DirEntry) (descend bool) {
		if dir == rootDir {
			return true
		}
		isForeign := walk.Has(entries, ".git") || walk.Has(entries, "pyvenv.cfg")
		if isForeign {
			return false
		}
		if slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return isManifest(entry.Name()) }) {
			found = append(found, dir)
		}
		return strings.Count(dir, "/")+1 < maxDepth && !slices.Contains(leafDirs, path.Base(dir))
	})
	slices.SortFunc(found, walk.Compare)
	t.dirs = append([]string{rootDir}, found...)
}

func isManifest(name string) bool { return slices.Contains(manifestNames, name) }

// search visits start and the folders of the project's own below it. It reports whether it came to the end.
func (t *tree) search(start string, visit func(dir string, entries []fs.DirEntry) (descend bool)) (whole bool) {
	listed := 0
	walk.BreadthFirst([]string{start}, func(dir string) (below []string) {
		listed++
		if listed > maxDirs || (dir != rootDir && t.ignored.Ignores(dir, true)) {
			return nil
		}
		entries, err := t.list(dir)
		if err != nil || !visit(dir, entries) {
			return nil
		}
		for _, entry := range entries {
			if entry.IsDir() && mayHoldPackages(entry.Name()) {
				below = append(below, path.Join(dir, entry.Name()))
			}
		}
		return below
	})
	return listed <= maxDirs
}

func mayHoldPackages(name string) bool {
	isHidden := strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_")
	isTemplate := strings.Contains(name, "{{")
	return !isHidden && !isTemplate && utf8.ValidString(name) && !slices.Contains(foreignDirs, strings.ToLower(name))
}

func (t *tree) list(dir string) ([]fs.DirEntry, error) {
	file, err := t.files.OpenFile(dir, os.O_RDONLY|nolinks.NoWait, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return file.ReadDir(-1)
}

// has reports whether a folder has any of the files.
func (t *tree) has(dir string, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		_, err := t.files.Lstat(path.Join(dir, name))
		return err == nil
	})
}

// text is "" for a file that is missing or cannot be read.
func (t *tree) text(dir, name string) string {
	file := path.Join(dir, name)
	text, known := t.texts[file]
	if !known {
		data, _ := trust.ReadFile(t.root, file)
		text = textfile.DecodeLossy(data)
		t.texts[file] = text
	}
	return text
}

// hasFile reports whether a package has a file whose name matches a pattern, outside the packages inside it.
func (t *tree) hasFile(start string, patterns ...string) (found bool) {
	t.search(start, func(dir string, entries []fs.DirEntry) (descend bool) {
		if found || (dir != start && t.isPackage(dir)) {
			return false
		}
		found = slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return matchesAny(patterns, entry.Name()) })
		return !found
	})
	return found
}

func (t *tree) isPackage(dir string) bool {
	_, found := slices.BinarySearchFunc(t.dirs[1:], dir, walk.Compare)
	return found || dir == rootDir
}

// upFrom yields dir, and then each folder above it, up to the root.
func upFrom(dir string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for at := dir; yield(at) && at != rootDir; {
			at = path.Dir(at)
		}
	}
}

// above is upFrom without dir itself.
func above(dir string) iter.Seq[string] {
	if dir == rootDir {
		return func(func(string) bool) {}
	}
	return upFrom(path.Dir(dir))
}

// below returns the path of dir from a folder that it is in.
func below(outer, dir string) string {
	if outer == dir {
		return rootDir
	}
	return strings.TrimPrefix(dir, outer+"/")
}

// isIn reports whether a path is dir, or is below it.
func isIn(dir, file string) bool {
	return dir == rootDir || file == dir || strings.HasPrefix(file, dir+"/")
}

// matchesAny takes the patterns that workspaces use. A ** matches whatever is left of the name.
func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		start, _, isDeep := strings.Cut(path.Clean(pattern), "**")
		if isDeep {
			return strings.HasPrefix(name, start)
		}
		matched, _ := path.Match(start, name)
		return matched
	})
}
