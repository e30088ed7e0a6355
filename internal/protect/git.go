package protect

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/gitfile"
)

// found takes up a .git entry, or a directory that is laid out as a repository.
// One that a program may have made is checked at once.
func (w *Watch) found(path string, trusted bool) {
	info, err := os.Lstat(path)
	tree := ""
	if filepath.Base(path) == ".git" {
		tree = filepath.Dir(path)
		w.track(path, gitPointer, trusted)
	}
	switch {
	case err != nil:
	case info.IsDir():
		w.addGitDir(path, tree, trusted)
	case tree != "":
		if target := pointsTo(path); target != "" && w.Writable(target) {
			w.addGitDir(target, tree, trusted)
		}
		if it := w.items[path]; it != nil && !trusted {
			w.checkItem(path, it, true)
		}
	}
}

func pointsTo(dotGit string) string {
	if info, err := os.Stat(dotGit); err == nil && info.IsDir() {
		return grant.RealPath(dotGit)
	}
	return grant.Pointer(dotGit)
}

var gitFiles = map[string]kind{
	"config":          gitConfig,
	"config.worktree": gitConfig,
	"hooks":           gitHooks,
	"commondir":       gitCommon,
}

func (w *Watch) addGitDir(dir, tree string, trusted bool) {
	if w.gitDirs[dir] && (tree == "" || !trusted) {
		return
	}
	w.gitDirs[dir] = true
	// A bare repository in a project is most often a test's fixture, which the test may want to replace.
	own := tree != "" || strings.Contains(filepath.ToSlash(dir), "/.git/")
	for name, kind := range gitFiles {
		path := filepath.Join(dir, name)
		known := w.items[path] != nil
		w.track(path, kind, trusted)
		if it := w.items[path]; it != nil && !known {
			it.Mount = it.Mount && own
			if !trusted {
				w.checkItem(path, it, true)
			}
		}
	}
	if trusted {
		w.followConfig(dir, tree)
	}
}

// followConfig watches the files that a trusted configuration includes, and the hooks that it names.
func (w *Watch) followConfig(gitDir, tree string) {
	if tree == "" && filepath.Base(gitDir) == ".git" {
		tree = filepath.Dir(gitDir)
	}
	for _, config := range append([]string{filepath.Join(gitDir, "config"), filepath.Join(gitDir, "config.worktree")}, w.UserConfig...) {
		entries, files := gitfile.ReadConfigWithIncludes(config, w.Home)
		for _, included := range files[1:] {
			w.track(included, plain, true)
		}
		for _, entry := range entries {
			if key := entry.Key(); tree != "" && (key == "core.hookspath" || key == "core.fsmonitor" && strings.Contains(entry.Value, "/")) {
				if path := gitfile.Path(entry.Value, tree, w.Home); !grant.Within(tree, path) {
					w.track(path, plain, true)
				}
			}
		}
	}
}

// harmless reports whether a change is one that git makes by itself, and that runs nothing.
func (w *Watch) harmless(path string, it *item, now files) bool {
	top := now["."]
	dir := filepath.Dir(path)
	if it.Kind == plain || it.Kind == absent {
		return false
	}
	if len(now) == 0 {
		// Removing a repository is no threat, but removing part of one loses the user's settings.
		_, err := os.Lstat(filepath.Join(dir, "HEAD"))
		return it.Kind == gitPointer || err != nil || !it.Mount
	}
	if it.Kind == gitHooks {
		for name, f := range now {
			if !f.equal(it.Files[name]) && !(name == "." && f.Mode.IsDir() && f.Large == (stamp{})) && !strings.HasSuffix(name, ".sample") {
				return false
			}
		}
		for name := range it.Files {
			if _, kept := now[name]; !kept && it.Mount && !strings.HasSuffix(name, ".sample") {
				return false
			}
		}
		return true
	}
	if !top.Mode.IsRegular() || top.Links > 1 || top.Large != (stamp{}) {
		return false
	}
	switch it.Kind {
	case gitPointer:
		target := plainPointer(path, top)
		if target == "" || !w.inRepository(target) {
			return false
		}
		w.addGitDir(target, dir, false)
		return true
	case gitCommon:
		common := plainPointer(path, top)
		return filepath.Dir(dir) == filepath.Join(common, "worktrees") && w.gitDirs[common]
	}
	return w.harmlessConfig(dir, string(it.Files["."].Content), string(top.Content))
}

// plainPointer returns what a pointer file names, unless it gets there by a link, which could be turned later.
func plainPointer(path string, f file) string {
	text := strings.TrimRight(strings.TrimPrefix(string(f.Content), "gitdir: "), "\r\n")
	if target := grant.Pointer(path); text == filepath.Clean(text) && gitfile.Path(text, filepath.Dir(path), "") == target {
		return target
	}
	return ""
}

func (w *Watch) inRepository(path string) bool {
	return slices.ContainsFunc(append([]string{w.Project}, w.GitDirs...), func(dir string) bool { return grant.Within(path, dir) })
}

// harmlessKeys are the settings that init, clone, worktree, branch and their like write.
var harmlessKeys = strings.Fields(`core.repositoryformatversion core.filemode core.bare core.logallrefupdates core.ignorecase
	core.precomposeunicode core.symlinks core.autocrlf core.eol core.safecrlf core.quotepath core.sparsecheckout core.sparsecheckoutcone
	index.sparse extensions.objectformat extensions.refstorage extensions.worktreeconfig extensions.relativeworktrees extensions.partialclone
	remote.fetch remote.tagopt remote.mirror remote.promisor remote.partialclonefilter branch.merge branch.rebase branch.description
	branch.vscode-merge-base submodule.active user.name user.email init.defaultbranch pull.rebase pull.ff gc.auto lfs.repositoryformatversion`)

func (w *Watch) harmlessConfig(gitDir, before, after string) bool {
	old, _ := gitfile.ParseConfig(before)
	entries, err := gitfile.ParseConfig(after)
	if err != nil || strings.Contains(after, "\x00") {
		return false
	}
	isNew := func(e gitfile.Entry) bool {
		return !slices.ContainsFunc(old, func(o gitfile.Entry) bool { return o.Key() == e.Key() && o.Subsection == e.Subsection })
	}
	harmless := func(e gitfile.Entry) bool {
		switch e.Key() {
		case "remote.url", "submodule.url":
			// A changed URL would take the user's next push elsewhere.
			return isNew(e) && !strings.HasPrefix(e.Value, "-") && !strings.Contains(e.Value, "::")
		case "branch.remote":
			return !strings.ContainsAny(e.Value, ":/") && !strings.HasPrefix(e.Value, "-")
		case "core.worktree":
			return grant.Within(grant.RealPath(gitfile.Path(e.Value, gitDir, w.Home)), w.Project)
		case "commit.gpgsign", "tag.gpgsign":
			return isNew(e) && e.Value == "false"
		}
		return slices.Contains(harmlessKeys, e.Key())
	}
	for _, entry := range entries {
		if !slices.Contains(old, entry) && !harmless(entry) {
			return false
		}
	}
	// Taking a setting away can switch another back on, as core.hooksPath does .git/hooks.
	for _, entry := range old {
		if !slices.Contains(entries, entry) && !harmless(entry) && entry.Key() != "remote.url" && entry.Key() != "submodule.url" {
			return false
		}
	}
	return true
}
