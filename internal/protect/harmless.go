package protect

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/gitfile"
)

// harmless reports whether a change is one that git makes by itself, and that runs nothing.
// If it is a new .git file, the directory that it points to is watched from now on.
func (w *Watch) harmless(path string, it *item, now files) bool {
	if it.Kind == plain || it.Kind == absent {
		return false
	}
	dir := filepath.Dir(path)
	if len(now) == 0 {
		// Removing a repository is no threat, but removing part of one loses the user's settings.
		_, err := os.Lstat(filepath.Join(dir, "HEAD"))
		repositoryIsGone := err != nil
		return it.Kind == gitPointer || repositoryIsGone || !it.Mount
	}
	if it.Kind == gitHooks {
		return onlySamplesChanged(it, now)
	}

	top := now["."]
	if !top.Mode.IsRegular() || top.Links > 1 || top.isUnread() {
		return false
	}
	switch it.Kind {
	case gitPointer:
		target := linkFreeTarget(path, top)
		if target == "" || !w.inRepository(target) {
			return false
		}
		w.addGitDir(target, dir, byProgram)
		return true
	case gitCommon:
		common := linkFreeTarget(path, top)
		return filepath.Dir(dir) == filepath.Join(common, "worktrees") && w.gitDirs[common]
	}
	return w.harmlessConfig(dir, string(it.Files["."].Content), string(top.Content))
}

// onlySamplesChanged reports whether a directory of hooks has gained no hook, and lost none of the user's.
func onlySamplesChanged(it *item, now files) bool {
	isSample := func(name string) bool { return strings.HasSuffix(name, ".sample") }
	for name, f := range now {
		isTheDirectory := name == "." && f.Mode.IsDir() && !f.isUnread()
		if !f.equal(it.Files[name]) && !isTheDirectory && !isSample(name) {
			return false
		}
	}
	for name := range it.Files {
		if _, kept := now[name]; !kept && it.Mount && !isSample(name) {
			return false
		}
	}
	return true
}

// linkFreeTarget returns what a pointer file names. It returns "" if the way there has a symbolic link,
// which a program could turn elsewhere later.
func linkFreeTarget(path string, pointer file) string {
	written := gitfile.ParsePointer(pointer.Content)
	target := grant.Pointer(path)
	if written != filepath.Clean(written) || gitfile.Path(written, filepath.Dir(path), "") != target {
		return ""
	}
	return target
}

// harmlessKeys are the settings that init, clone, worktree, branch and their like write.
var harmlessKeys = []string{
	"core.repositoryformatversion", "core.filemode", "core.bare", "core.logallrefupdates", "core.ignorecase",
	"core.precomposeunicode", "core.symlinks", "core.autocrlf", "core.eol", "core.safecrlf", "core.quotepath",
	"core.sparsecheckout", "core.sparsecheckoutcone", "index.sparse",
	"extensions.objectformat", "extensions.refstorage", "extensions.worktreeconfig", "extensions.relativeworktrees",
	"extensions.partialclone",
	"remote.fetch", "remote.tagopt", "remote.mirror", "remote.promisor", "remote.partialclonefilter",
	"branch.merge", "branch.rebase", "branch.description", "branch.vscode-merge-base",
	"submodule.active", "user.name", "user.email", "init.defaultbranch", "pull.rebase", "pull.ff", "gc.auto",
	"lfs.repositoryformatversion",
}

// harmlessConfig reports whether every setting that was added to a configuration, or taken out, is harmless.
func (w *Watch) harmlessConfig(gitDir, before, after string) bool {
	old, _ := gitfile.ParseConfig(before)
	entries, err := gitfile.ParseConfig(after)
	if err != nil || strings.Contains(after, "\x00") {
		return false
	}
	for _, entry := range entries {
		if !slices.Contains(old, entry) && !w.harmlessSetting(entry, old, gitDir) {
			return false
		}
	}
	// Taking a setting away can switch another back on, as core.hooksPath does .git/hooks.
	for _, entry := range old {
		if !slices.Contains(entries, entry) && !w.harmlessSetting(entry, old, gitDir) && !isURL(entry) {
			return false
		}
	}
	return true
}

func isURL(entry gitfile.Entry) bool {
	return entry.Key() == "remote.url" || entry.Key() == "submodule.url"
}

func (w *Watch) harmlessSetting(entry gitfile.Entry, old []gitfile.Entry, gitDir string) bool {
	sameName := func(other gitfile.Entry) bool {
		return other.Key() == entry.Key() && other.Subsection == entry.Subsection
	}
	looksLikeOption := strings.HasPrefix(entry.Value, "-")
	switch key := entry.Key(); {
	case isURL(entry):
		// A changed URL would take the user's next push elsewhere, and "::" names a helper program.
		return !slices.ContainsFunc(old, sameName) && !looksLikeOption && !strings.Contains(entry.Value, "::")
	case key == "branch.remote":
		return !strings.ContainsAny(entry.Value, ":/") && !looksLikeOption
	case key == "core.worktree":
		tree := grant.RealPath(gitfile.Path(entry.Value, gitDir, w.Home))
		return grant.Within(tree, w.Project)
	case key == "commit.gpgsign" || key == "tag.gpgsign":
		return !slices.ContainsFunc(old, sameName) && entry.Value == "false"
	default:
		return slices.Contains(harmlessKeys, key)
	}
}
