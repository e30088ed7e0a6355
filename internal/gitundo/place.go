package gitundo

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/exarch-go/exarch/internal/gitundo/gitdir"
	"github.com/exarch-go/exarch/internal/gitundo/index"
	"github.com/exarch-go/exarch/internal/gitundo/refs"
)

// A Part is a set of files in a git directory that only mean something together.
type Part string

// The parts of a git directory. Their values are stored.
const (
	Refs  Part = "refs"  // branches, tags, the stash and HEAD
	Index Part = "index" // what is staged
)

// A Role says how undo treats a path in a git directory.
type Role int

// The roles.
const (
	Ordinary  Role = iota // undone like any other file
	Kept                  // put back if it was removed, and never removed or changed
	Untouched             // ignored
	InPart                // undone by this package, with the rest of its Part
)

// A Place says what a path is to git.
type Place struct {
	GitDir string
	Role   Role
	Part   Part // only for InPart
}

const separator = string(filepath.Separator)

// Locate says what an absolute, clean path is to git. It reports false for a path that lies in no git directory,
// and so for ".git" itself. It looks at the disk only for what may be a submodule or a bare repository.
func Locate(path string, isDir bool) (Place, bool) {
	gitDir, inside, ok := cutRepository(path)
	if !ok {
		return Place{}, false
	}
	for {
		nested, rest, ok := cutNested(gitDir, inside)
		if !ok {
			break
		}
		gitDir, inside = nested, rest
	}
	role, part := classify(filepath.ToSlash(inside), isDir)
	return Place{GitDir: gitDir, Role: role, Part: part}, true
}

// cutRepository splits a path after its outermost git directory.
func cutRepository(path string) (gitDir, inside string, ok bool) {
	if tree, inside, ok := strings.Cut(path, separator+".git"+separator); ok {
		return tree + separator + ".git", inside, true
	}
	return cutWhere(path, 0, isBareRepository)
}

// cutNested splits a path in gitDir after the git directory of a linked work tree or a submodule.
func cutNested(gitDir, inside string) (nested, rest string, ok bool) {
	first, below, _ := strings.Cut(inside, separator)
	if first != "worktrees" && first != "modules" {
		return "", "", false
	}
	parent := gitDir + separator + first + separator
	if first == "modules" {
		// A submodule's name may have slashes in it, so only the disk knows where it ends.
		nested, rest, ok = cutWhere(parent+below, len(parent), hasHead)
		if ok {
			return nested, rest, true
		}
		return cutWhere(parent+below, len(parent), func(string) bool { return true })
	}
	name, rest, ok := strings.Cut(below, separator)
	return parent + name, rest, ok
}

// cutWhere finds the first directory in path, ending after start, that is followed by one of git's own names and
// that isGitDir accepts.
func cutWhere(path string, start int, isGitDir func(dir string) bool) (gitDir, inside string, ok bool) {
	for end := start; end < len(path); end++ {
		if path[end] != filepath.Separator {
			continue
		}
		next, _, _ := strings.Cut(path[end+1:], separator)
		if isOwnName(next) && end > 0 && isGitDir(path[:end]) {
			return path[:end], path[end+1:], true
		}
	}
	return "", "", false
}

// isOwnName reports whether an entry of a git directory may hold something that is not Ordinary.
func isOwnName(name string) bool {
	switch strings.TrimSuffix(name, ".lock") {
	case "HEAD", "refs", "packed-refs", "packed-refs.new", "reftable", "logs", "index", "objects", "lfs", "shallow",
		"worktrees", "modules", "FETCH_HEAD", "ORIG_HEAD", "COMMIT_EDITMSG", "gc.pid", "gc.log":
		return true
	}
	return strings.HasPrefix(name, index.SharedPrefix) || strings.HasPrefix(name, gitdir.OwnPrefix)
}

func hasHead(dir string) bool {
	info, err := os.Lstat(filepath.Join(dir, "HEAD"))
	return err == nil && info.Mode().IsRegular()
}

func isBareRepository(dir string) bool {
	return hasHead(dir) && isDirectory(filepath.Join(dir, "objects")) && isDirectory(filepath.Join(dir, "refs"))
}

func isDirectory(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}

// classify gives the role of a slash-separated path below a git directory.
func classify(inside string, isDir bool) (Role, Part) {
	first, rest, _ := strings.Cut(inside, "/")
	switch first {
	case "HEAD", "HEAD.lock", "packed-refs", "packed-refs.lock", "reftable":
		return InPart, Refs
	case "refs":
		if isRemoteTracking(inside + "/") {
			return Untouched, ""
		}
		return InPart, Refs
	case "index", "index.lock":
		return InPart, Index
	case "logs":
		return classifyLog(rest, isDir)
	case "objects":
		return classifyObject(rest), ""
	case "lfs":
		if rest == "" || isWithin(rest, "objects") {
			return Kept, ""
		}
		return Untouched, ""
	case "shallow":
		// It describes the objects, which stay.
		return Kept, ""
	}
	switch {
	case strings.HasPrefix(first, index.SharedPrefix):
		return InPart, Index
	case isPassing(first) || inside == "info/refs" || strings.HasPrefix(inside, "info/refs_"):
		return Untouched, ""
	}
	return Ordinary, ""
}

// isPassing reports whether an entry of a git directory is one that git overwrites freely, or soon removes.
func isPassing(name string) bool {
	switch name {
	case "FETCH_HEAD", "ORIG_HEAD", "COMMIT_EDITMSG", "TAG_EDITMSG", "gc.pid", "gc.log", "packed-refs.new":
		return true
	}
	for _, prefix := range []string{"index.stash.", "sharedindex_", "shallow_", "fsmonitor--daemon", gitdir.OwnPrefix} {
		if strings.HasPrefix(name, prefix) {
			return true
		}
	}
	return strings.HasSuffix(name, ".lock")
}

func classifyLog(name string, isDir bool) (Role, Part) {
	switch {
	case name == "" || name == "refs" || name == refs.Stash || name == refs.Stash+".lock":
		// The stash's log is its list.
		return InPart, Refs
	case strings.HasPrefix(name, branchPrefix) && !isDir && !strings.HasSuffix(name, ".lock"):
		// A deleted branch comes back with its log.
		return Kept, ""
	}
	return Untouched, ""
}

func classifyObject(name string) Role {
	if name == "info/alternates" {
		return Ordinary
	}
	if strings.HasPrefix(name, "info/") || strings.HasSuffix(name, ".lock") {
		return Untouched
	}
	for piece := range strings.SplitSeq(name, "/") {
		for _, prefix := range []string{"tmp_", ".tmp-", "incoming-", "multi-pack-index"} {
			if strings.HasPrefix(piece, prefix) {
				return Untouched
			}
		}
	}
	return Kept
}

func isWithin(name, dir string) bool { return name == dir || strings.HasPrefix(name, dir+"/") }

// isRemoteTracking reports whether a ref mirrors a remote's.
func isRemoteTracking(ref string) bool {
	return strings.HasPrefix(ref, "refs/remotes/") || strings.HasPrefix(ref, "refs/prefetch/")
}
