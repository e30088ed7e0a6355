package grant

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/exarch-go/exarch/internal/gitconfig"
)

// FindProject returns the git work tree that encloses dir, else dir itself, and
// the directories that hold its repository. Home and what lies above it are
// never a project: there the root is empty.
func FindProject(dir, home string) (root string, gitDirs []string) {
	dir = RealPath(dir)
	if home != "" {
		home = RealPath(home)
	}
	if tooWide(dir, home) {
		return "", nil
	}
	for at := dir; !tooWide(at, home); at = filepath.Dir(at) {
		dotGit := filepath.Join(at, ".git")
		switch info, err := os.Lstat(dotGit); {
		case err != nil:
		case !info.IsDir():
			return at, linkedGitDirs(at)
		case isFile(filepath.Join(dotGit, "HEAD")):
			return at, []string{dotGit}
		}
	}
	return dir, nil
}

// tooWide reports whether dir is the root, home, or above home.
func tooWide(dir, home string) bool { return filepath.Dir(dir) == dir || Within(home, dir) }

// linkedGitDirs follows the .git file of a linked work tree or a submodule. A
// repository can ship such a file, so it counts only if its target points back.
func linkedGitDirs(tree string) []string {
	dotGit := filepath.Join(tree, ".git")
	gitDir := Pointer(dotGit)
	if gitDir == "" || !isFile(filepath.Join(gitDir, "HEAD")) {
		return nil
	}
	if Pointer(filepath.Join(gitDir, "gitdir")) == dotGit {
		common := Pointer(filepath.Join(gitDir, "commondir"))
		if filepath.Dir(gitDir) == filepath.Join(common, "worktrees") && !Within(gitDir, tree) {
			return []string{gitDir, common}
		}
		return nil
	}
	for _, entry := range gitconfig.Read(filepath.Join(gitDir, "config")) {
		if entry.Key() == "core.worktree" && RealPath(gitconfig.Path(entry.Value, gitDir, "")) == tree {
			return []string{gitDir}
		}
	}
	return nil
}

// Pointer returns the real path that one of git's one-line files names, or "".
func Pointer(file string) string {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || info.Size() > 8192 {
		return ""
	}
	text, err := os.ReadFile(file)
	target := strings.TrimRight(strings.TrimPrefix(string(text), "gitdir: "), "\r\n")
	if err != nil || target == "" {
		return ""
	}
	if !filepath.IsAbs(target) {
		target = filepath.Dir(file) + string(filepath.Separator) + target
	}
	return RealPath(target)
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
