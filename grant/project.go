package grant

import (
	"os"
	"path/filepath"

	"github.com/exarch-go/exarch/internal/gitfile"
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
	for tree := dir; !tooWide(tree, home); tree = filepath.Dir(tree) {
		dotGit := filepath.Join(tree, ".git")
		info, err := os.Lstat(dotGit)
		if err != nil {
			continue
		}
		if !info.IsDir() {
			return tree, linkedGitDirs(tree)
		}
		if isFile(filepath.Join(dotGit, "HEAD")) {
			return tree, []string{dotGit}
		}
	}
	return dir, nil
}

// MainWorkTree is "" unless root is a linked work tree that its repository points back at.
func MainWorkTree(root, home string) string {
	_, gitDirs := FindProject(root, home)
	if len(gitDirs) < 2 || filepath.Base(gitDirs[1]) != ".git" {
		return ""
	}
	return filepath.Dir(gitDirs[1])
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
	// A linked work tree's directory points back with a file.
	if Pointer(filepath.Join(gitDir, "gitdir")) == dotGit {
		common := Pointer(filepath.Join(gitDir, "commondir"))
		if filepath.Dir(gitDir) == filepath.Join(common, "worktrees") && !Within(gitDir, tree) {
			return []string{gitDir, common}
		}
		return nil
	}
	// A submodule's does so with a setting.
	for _, entry := range gitfile.ReadConfig(filepath.Join(gitDir, "config")) {
		if entry.Key() == "core.worktree" && RealPath(gitfile.Path(entry.Value, gitDir, "")) == tree {
			return []string{gitDir}
		}
	}
	return nil
}

// Pointer returns the real path that one of git's one-line files names, such as .git or commondir, or "".
func Pointer(file string) string {
	target := gitfile.ReadPointer(file)
	if target == "" {
		return ""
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
