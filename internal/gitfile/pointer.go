// Package gitfile reads git's own files without running git: its configuration, and the one-line pointer files
// (.git, commondir and gitdir) that tie a linked work tree or a submodule to its repository.
package gitfile

import (
	"os"
	"path/filepath"
	"strings"
)

const (
	gitDirPrefix   = "gitdir: "
	maxPointerSize = 8 << 10
)

// ParsePointer returns the path in a pointer file's content, as it was written.
func ParsePointer(content []byte) string {
	path := strings.TrimPrefix(string(content), gitDirPrefix)
	return strings.TrimRight(path, "\r\n")
}

// ReadPointer returns the absolute path that a pointer file names, or "" if the file is no such thing.
// The path is not cleaned, because a ".." that follows a symbolic link must be resolved on the disk.
func ReadPointer(file string) string {
	info, err := os.Stat(file)
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxPointerSize {
		return ""
	}
	content, err := os.ReadFile(file)
	if err != nil {
		return ""
	}
	target := ParsePointer(content)
	if target == "" || filepath.IsAbs(target) {
		return target
	}
	return filepath.Dir(file) + string(filepath.Separator) + target
}

// Dirs are the directories that hold a work tree's repository. They differ only for a linked work tree.
type Dirs struct {
	Git    string // has this work tree's HEAD and index
	Common string // has the config, info/exclude and the objects
}

// Locate finds the repository of the work tree at top, following a .git file as git would.
// It reads through read, which returns nil for a directory and for a file that is missing or forbidden.
// A project can ship any .git file, so the result must not be used to grant access.
func Locate(top string, read func(path string) []byte) Dirs {
	dotGit := filepath.Join(top, ".git")
	content := read(dotGit)
	if !strings.HasPrefix(string(content), gitDirPrefix) {
		return Dirs{Git: dotGit, Common: dotGit}
	}
	gitDir := absolute(ParsePointer(content), top)
	common := ParsePointer(read(filepath.Join(gitDir, "commondir")))
	return Dirs{Git: gitDir, Common: absolute(common, gitDir)}
}

func absolute(path, dir string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}
