package protect

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/gitfile"
)

// gitFiles are the entries of a git directory that can make git run a program.
var gitFiles = map[string]kind{
	"config":          gitConfig,
	"config.worktree": gitConfig,
	"hooks":           gitHooks,
	"commondir":       gitCommon,
}

// namesGitFile reports whether a path, by its spelling alone, is a .git entry or lies in one of its gitFiles.
func namesGitFile(path string) bool {
	_, inside, ok := strings.Cut(grant.Fold(filepath.ToSlash(path))+"/", "/.git/")
	if !ok {
		return false
	}
	first, _, _ := strings.Cut(inside, "/")
	_, isGitFile := gitFiles[first]
	return inside == "" || isGitFile
}

// addRepository starts to watch a .git entry, or a directory that is laid out as a repository.
// One that a program may have made is checked at once.
func (w *Watch) addRepository(path string, origin origin) {
	info, err := os.Lstat(path)
	tree := ""
	if filepath.Base(path) == ".git" {
		tree = filepath.Dir(path)
		w.track(path, gitPointer, origin)
	}
	if err != nil {
		return
	}
	if info.IsDir() {
		w.addGitDir(path, tree, origin)
		return
	}
	if tree == "" {
		return
	}
	if target := gitDirOf(path); target != "" && w.Writable(target) {
		w.addGitDir(target, tree, origin)
	}
	if it := w.items[path]; it != nil && origin == byProgram {
		w.checkItem(path, it, true)
	}
}

// gitDirOf returns the real path of the directory that a .git link or file leads to, or "".
func gitDirOf(dotGit string) string {
	if info, err := os.Stat(dotGit); err == nil && info.IsDir() {
		return grant.RealPath(dotGit)
	}
	return grant.Pointer(dotGit)
}

// addGitDir starts to watch the gitFiles in dir. Tree is its work tree, or "" if none is known.
func (w *Watch) addGitDir(dir, tree string, origin origin) {
	if w.gitDirs[dir] && (tree == "" || origin == byProgram) {
		return
	}
	w.gitDirs[dir] = true
	if origin == byUser {
		w.history.Add(dir)
	} else {
		w.history.AddAgents(dir)
	}
	// A bare repository in a project is most often a test's fixture, which the test may want to replace.
	isBare := tree == "" && !strings.Contains(filepath.ToSlash(dir), "/.git/")
	for name, kind := range gitFiles {
		path := filepath.Join(dir, name)
		if w.items[path] != nil {
			continue
		}
		w.track(path, kind, origin)
		it := w.items[path]
		if it == nil {
			continue // no program can write it
		}
		if isBare {
			it.Mount = false
		}
		if origin == byProgram {
			w.checkItem(path, it, true)
		}
	}
	if origin == byUser {
		w.followConfig(dir, tree)
	}
}

// followConfig watches the files that the user's configuration includes, and the hooks that it names.
func (w *Watch) followConfig(gitDir, tree string) {
	if tree == "" && filepath.Base(gitDir) == ".git" {
		tree = filepath.Dir(gitDir)
	}
	own := []string{filepath.Join(gitDir, "config"), filepath.Join(gitDir, "config.worktree")}
	for _, config := range slices.Concat(own, w.UserConfig) {
		entries, files := gitfile.ReadConfigWithIncludes(config, w.Home)
		for _, included := range files[1:] {
			w.track(included, plain, byUser)
		}
		for _, entry := range entries {
			if tree == "" || !namesHook(entry) {
				continue
			}
			// A path that holds the whole work tree cannot be protected. The null device turns hooks off.
			path := gitfile.Path(entry.Value, tree, w.Home)
			if !grant.Within(tree, path) && path != os.DevNull {
				w.track(path, plain, byUser)
			}
			if it := w.items[path]; it != nil && entry.Key() == "core.hookspath" {
				it.holdsHooks = true
			}
		}
	}
}

// namesHook reports whether a setting's value is the path of a hook, or of a directory of them.
func namesHook(entry gitfile.Entry) bool {
	key := entry.Key()
	return key == "core.hookspath" || (key == "core.fsmonitor" && strings.Contains(entry.Value, "/"))
}

// inRepository reports whether a path is in the project or in its own git directories.
func (w *Watch) inRepository(path string) bool {
	return grant.Within(path, w.Project) || grant.WithinAny(path, w.GitDirs)
}
