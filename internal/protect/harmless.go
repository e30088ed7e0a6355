package protect

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/gitfile"
	"github.com/exarch-go/exarch/internal/lazy"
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
		return harmlessHooks(it, now)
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
	return w.admitConfig(path, it, top.Content) == nil
}

// lfsHooks are the hooks that Git LFS installs.
var lfsHooks = []string{"pre-push", "post-checkout", "post-commit", "post-merge"}

// lfsHook matches the text of each of them. The wording of the complaint differs between versions.
var lfsHook = lazy.Regexp(`\A#!/bin/sh\ncommand -v git-lfs >/dev/null 2>&1 \|\| ` +
	`\{ (?:echo >&2|printf >&2 "\\n%s\\n\\n") "(?:[\w ,.'/()-]|\\n)*"; exit 2; \}\ngit lfs ([a-z-]+) "\$@"\n\z`)

// isLFSHook reports whether a hook does nothing but hand over to Git LFS.
func isLFSHook(name string, f file) bool {
	if !slices.Contains(lfsHooks, name) || !f.Mode.IsRegular() || f.Links > 1 {
		return false
	}
	match := lfsHook().FindSubmatch(f.Content)
	return match != nil && string(match[1]) == name
}

// harmlessHooks reports whether a directory of hooks has gained none but those of Git LFS, and lost none of the user's.
func harmlessHooks(it *item, now files) bool {
	isSample := func(name string) bool { return strings.HasSuffix(name, ".sample") }
	for name, f := range now {
		isTheDirectory := name == "." && f.Mode.IsDir() && !f.isUnread()
		was, existed := it.Files[name]
		isLFS := isLFSHook(name, f) && (!existed || isLFSHook(name, was))
		if !f.equal(was) && !isTheDirectory && !isSample(name) && !isLFS {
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
