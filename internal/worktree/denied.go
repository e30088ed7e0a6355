package worktree

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/sandbox/world"
)

// This file keeps what the grant denies in a project out of its copies, and out of git's way.

// unreadable returns those of some paths in the work tree that the grant does not let be read.
func (r repo) unreadable(paths []string) []string {
	isReadable := func(path string) bool {
		path = filepath.Join(r.dir, path)
		if r.World.Permits(world.Effect{Kind: world.Read, Target: path}) == nil {
			return true
		}
		_, err := r.World.Readlink(path) // git reads a link, and not what it leads to
		return err == nil
	}
	return slices.DeleteFunc(paths, isReadable)
}

// addAll stages every file that git does not ignore. One that is denied stays as the index has it.
func (r repo) addAll() {
	if r.err != nil {
		return
	}
	r.git("add", "--all")
	cause := r.takeError()
	if cause == nil {
		return
	}
	denied := r.unreadable(r.gitList("ls-files", "-z", "--modified", "--others", "--exclude-standard"))
	if len(denied) == 0 {
		r.err = cause
		return
	}
	pathspecs := ".\x00:(exclude,literal)" + strings.Join(denied, "\x00:(exclude,literal)")
	r.gitRaw(strings.NewReader(pathspecs), "add", "--all", "--pathspec-from-file=-", "--pathspec-file-nul")
}

// leaveOutDenied removes from a new copy the files that git could check out, but that may not be read here.
// The copy's git is told not to miss them. It takes and returns a tree object of the copy's files.
func (r repo) leaveOutDenied(dir, files string) string {
	if judge, ok := r.World.(interface{ MayReadAll(string) bool }); ok && judge.MayReadAll(r.dir) {
		return files
	}
	copied := r.in(dir)
	denied := r.unreadable(copied.gitList("ls-tree", "-r", "-z", "--name-only", files))
	if len(denied) == 0 {
		return files
	}
	isDenied := map[string]bool{}
	for _, path := range denied {
		isDenied[path] = true
		r.try(func() error { return r.World.RemoveAll(r.ctx, filepath.Join(dir, path)) })
	}
	tracked := slices.DeleteFunc(copied.gitList("ls-files", "-z"), func(path string) bool { return !isDenied[path] })
	copied.gitRaw(strings.NewReader(strings.Join(tracked, "\x00")), "update-index", "--skip-worktree", "-z", "--stdin")
	return copied.snapshot(dir)
}
