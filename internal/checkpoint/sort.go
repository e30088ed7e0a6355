package checkpoint

import (
	"os"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/internal/derived"
	"github.com/exarch-go/exarch/internal/gitundo"
)

// A Class says how much a path matters. Undo restores them all alike.
type Class string

// The classes. Their values are stored.
const (
	Source    Class = ""       // anything that is not one of the others
	Output    Class = "output" // in an ignored tree that a tool can fill again; the first to go when room is short
	ToolCache Class = "cache"  // output that tools write unasked, which is no reason to undo a task
	ChildTree Class = "child"  // in a child agent's own copy of the project

	GitFile    Class = "git"      // in a git directory, and undone as a file
	GitHistory Class = "git-kept" // an object or a log, which is put back but never taken away
	GitOwn     Class = "git-own"  // undone ref by ref and entry by entry, or not at all
)

// A Sort is a path's class, and the top of the tree that gives it that class.
type Sort struct {
	Class Class `json:"class,omitempty"`
	Tree  Path  `json:"tree,omitempty"`
}

func (c Class) isDisposable() bool { return c == Output || c == ToolCache }

func (c Class) isGit() bool { return c == GitFile || c == GitHistory || c == GitOwn }

// A sorter says which paths undo covers, and gives their classes.
type sorter struct {
	root     Path
	excluded []Path
	// childTrees were there when the task began. One that it makes has nothing to go back to.
	childTrees []Path

	runsLater Protector // may be nil

	newIgnored func() func(path string, dir bool) bool
	ignored    func(path string, dir bool) bool // nil until it is needed
	isOutput   map[Path]bool                    // for the derived directories seen since the ignore rules changed
}

func newSorter(opts Options) *sorter {
	s := &sorter{
		root:       pathOf(opts.Root),
		runsLater:  opts.RunsLater,
		newIgnored: opts.Ignored,
		isOutput:   map[Path]bool{},
	}
	for _, dir := range append(slices.Clone(opts.Exclude), opts.Store) {
		if dir != "" {
			s.excluded = append(s.excluded, pathOf(dir))
		}
	}
	return s
}

// beginTask notes the children's trees that are in a directory now.
func (s *sorter) beginTask(trees string) {
	s.forgetRules()
	s.childTrees = nil
	entries, _ := os.ReadDir(trees)
	for _, entry := range entries {
		s.childTrees = append(s.childTrees, pathOf(trees).join(entry.Name()))
	}
}

func (s *sorter) forgetRules() {
	s.ignored = nil
	clear(s.isOutput)
}

// noteChange is for a path that is changing, and may hold ignore rules.
func (s *sorter) noteChange(path Path) {
	if strings.HasSuffix(string(path), "/.gitignore") && s.outputSort(path).Class == Source {
		s.forgetRules()
	}
}

func (s *sorter) covers(path Path) bool {
	if path == "" {
		return false
	}
	isExcluded := slices.ContainsFunc(s.excluded, func(dir Path) bool {
		return path.isWithin(dir) && !(s.root.isWithin(dir) && path.isWithin(s.root))
	})
	return !isExcluded || slices.ContainsFunc(s.childTrees, path.isWithin)
}

func (s *sorter) touchesProtected(path Path) bool {
	return s.runsLater != nil && s.runsLater.Touches(path.native())
}

// vet marks a state that undo must not restore.
func (s *sorter) vet(path Path, state *State) {
	state.Suspect = state.isFileOrLink() && s.touchesProtected(path) && !s.runsLater.Trusts(path.native(), state.Hash)
}

// sort also returns the part of a git directory that the path belongs to, if any.
func (s *sorter) sort(path Path, isDir bool) (Sort, gitundo.Part) {
	// A child's repository is a copy that only the child uses, so it goes back file by file.
	if i := slices.IndexFunc(s.childTrees, path.isWithin); i >= 0 {
		return Sort{Class: ChildTree, Tree: s.childTrees[i]}, ""
	}
	if sort := s.outputSort(path); sort.Class != Source {
		return sort, ""
	}
	place, inGit := gitundo.Locate(path.native(), isDir)
	if !inGit {
		return Sort{}, ""
	}
	sort := Sort{Class: GitOwn, Tree: pathOf(place.GitDir)}
	switch place.Role {
	case gitundo.Ordinary:
		sort.Class = GitFile
	case gitundo.Kept:
		sort.Class = GitHistory
	}
	return sort, place.Part
}

// outputSort finds the outermost tree of output that a path in the project is within.
func (s *sorter) outputSort(path Path) Sort {
	if !path.isWithin(s.root) || path == s.root {
		return Sort{}
	}
	end := len(s.root)
	for name := range strings.SplitSeq(string(path[end+1:]), "/") {
		end += 1 + len(name)
		dir := path[:end]
		switch {
		case name == ".git":
			return Sort{}
		case derived.IsCacheName(name):
			return Sort{Class: ToolCache, Tree: dir}
		case derived.IsOutputName(name) && s.isIgnored(dir):
			return Sort{Class: Output, Tree: dir}
		}
	}
	return Sort{}
}

func (s *sorter) isIgnored(dir Path) bool {
	ignored, known := s.isOutput[dir]
	if known {
		return ignored
	}
	if s.ignored == nil {
		s.ignored = s.newIgnored()
	}
	ignored = s.ignored(string(dir.relative(s.root)), true)
	s.isOutput[dir] = ignored
	return ignored
}
