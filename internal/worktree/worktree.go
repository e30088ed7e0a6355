// Package worktree gives an agent a copy of a git project to work in, and merges
// its work back. Git always runs as a program of the caller's World, so whatever
// a repository configures stays inside the sandbox.
package worktree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/sandbox/world"
)

// Git runs git in a world.
type Git struct {
	World world.World
	Env   []string
}

// baseRef holds the files that a copy last had in common with its source.
const baseRef = "refs/exarch/base"

// Copy makes dir a work tree with source's files, uncommitted changes included.
// It is a repository of its own that borrows source's objects, so nothing done
// in it can reach source's branches or config.
func (g Git) Copy(ctx context.Context, source, dir string) error {
	b := g.newBatch(ctx)
	base := b.in(source).cloneTo(dir)
	base = b.in(source).leaveOutDenied(dir, base)
	b.in(dir).git("update-ref", baseRef, base)
	if err := b.finish(); err != nil {
		return err
	}
	return g.shareExcludes(ctx, source, dir)
}

// cloneTo returns a tree object of the files that it gave the clone.
func (r repo) cloneTo(dir string) string {
	r.git("clone", "--quiet", "--shared", "--no-checkout", "--template=", "--", r.dir, dir)
	files := r.snapshot(dir)
	r.in(dir).fill(files)
	return files
}

// cloneSubmodules gives the work tree at dir a repository of its own for each submodule that is checked out here.
func (r repo) cloneSubmodules(dir string) {
	if _, err := r.World.Lstat(filepath.Join(r.dir, ".gitmodules")); err != nil {
		return
	}
	for _, path := range submodulesIn(r.gitList("ls-files", "-z", "--stage")) {
		if _, err := r.World.Lstat(filepath.Join(r.dir, path, ".git")); err == nil {
			submodule := r.in(filepath.Join(r.dir, path))
			submodule.cloneTo(filepath.Join(dir, path))
			submodule.cloneSubmodules(filepath.Join(dir, path))
		}
	}
}

// submodulesIn picks the paths of submodules from the entries of an index or a tree object.
func submodulesIn(entries []string) (paths []string) {
	for _, entry := range entries {
		if about, path, _ := strings.Cut(entry, "\t"); strings.HasPrefix(about, "160000 ") {
			paths = append(paths, path)
		}
	}
	return slices.Compact(paths)
}

// Add makes dir a linked worktree of source on a new branch, uncommitted changes included.
func (g Git) Add(ctx context.Context, source, dir, branch string) error {
	b := g.newBatch(ctx)
	b.in(source).git("rev-parse", "--verify", "HEAD")
	files := b.in(source).snapshot(source)
	b.in(source).git("worktree", "add", "--quiet", "--no-checkout", "-b", branch, "--", dir)
	b.in(dir).fill(files)
	b.in(source).cloneSubmodules(dir)
	b.in(source).leaveOutDenied(dir, files)
	return b.finish()
}

// Changed reports whether a copy holds work that has not been merged.
func (g Git) Changed(ctx context.Context, dir string) (bool, error) {
	b := g.newBatch(ctx)
	copied := b.inUntrusted(dir)
	now := copied.snapshotWork()
	base := copied.git("rev-parse", baseRef)
	changed := now != base || len(copied.changedInSubmodules()) > 0
	return changed, b.finish()
}

// A ConflictError names the files that both sides changed in ways that do not combine.
type ConflictError struct{ Files []string }

// Error lists the files.
func (e *ConflictError) Error() string {
	return "the changes conflict with yours, so nothing was merged: " + strings.Join(e.Files, ", ")
}

// Merge brings the work in a copy into source's files, all of it or none, and
// returns the paths that changed. Source's index and branches stay as they are.
func (g Git) Merge(ctx context.Context, source, dir string) ([]string, error) {
	b := g.newBatch(ctx)
	defer b.finish()
	copied := b.inUntrusted(dir)
	theirs := copied.snapshotWork()
	patch := copied.gitRaw(nil, "diff-tree", "-r", "-p", "--binary", "--full-index", baseRef, theirs)
	if patch == "" {
		return nil, b.err
	}

	target := b.in(source).stageAll(dir)
	ours := target.git("write-tree")
	merged, err := copied.applyToTree(ours, patch)
	if err != nil {
		return nil, err
	}
	paths := copied.gitList("diff-tree", "-r", "-z", "--name-only", ours, merged)
	if err := target.checkWritable(paths); err != nil {
		return nil, err
	}

	b.ctx = context.WithoutCancel(ctx) // half a merge is worse than a late stop
	target.git("read-tree", "-m", "-u", ours, merged)
	target.checkKept(paths)
	if b.err != nil {
		return nil, target.undoCheckout(ours, merged)
	}
	copied.git("update-ref", baseRef, theirs)
	return paths, b.err
}

// applyToTree applies a patch to a tree object and returns the resulting one. It touches no file.
func (r repo) applyToTree(tree, patch string) (merged string, err error) {
	r = r.withEnv("GIT_INDEX_FILE", r.newTempIndex())
	r.git("read-tree", tree)
	if r.err != nil {
		return "", r.err
	}
	r.gitRaw(strings.NewReader(patch), "apply", "--cached", "--3way", "--whitespace=nowarn")
	if r.err == nil {
		merged = r.git("write-tree")
		return merged, r.err
	}

	cause := r.takeError()
	var conflicts []string
	for _, entry := range r.gitList("ls-files", "-z", "--unmerged") {
		_, path, _ := strings.Cut(entry, "\t")
		conflicts = append(conflicts, path)
	}
	if len(conflicts) > 0 {
		return "", &ConflictError{Files: slices.Compact(conflicts)}
	}
	return "", fmt.Errorf("the changes do not apply to your files, so nothing was merged: %w", cause)
}

// checkWritable fails if the grant forbids writing one of the paths, or if that would destroy an ignored file,
// which git would take to be expendable.
func (r repo) checkWritable(paths []string) error {
	for _, path := range paths {
		if err := r.World.Permits(world.Effect{Kind: world.Write, Target: filepath.Join(r.dir, path)}); err != nil {
			return fmt.Errorf("nothing was merged: %w", err)
		}
	}
	ignoredPaths := r.gitList("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	for _, path := range paths {
		for _, ignored := range ignoredPaths {
			if r.wouldDestroy(path, ignored) {
				return &ConflictError{Files: []string{strings.TrimSuffix(ignored, "/")}}
			}
		}
	}
	return r.err
}

// checkKept fails the batch if the sandbox has undone part of the last command's checkout, as it does with a new
// version of a file that runs later.
func (r repo) checkKept(paths []string) {
	notes := r.notes
	if len(notes) == 0 {
		return
	}
	for _, path := range r.gitList("diff", "-z", "--name-only", "--no-renames", "--ignore-submodules") {
		if slices.Contains(paths, path) {
			r.err = errors.New(strings.Join(notes, "\n"))
		}
	}
}

// wouldDestroy reports whether writing path would destroy something ignored,
// which ends in a slash if it is a directory.
func (r repo) wouldDestroy(path, ignored string) bool {
	if strings.HasSuffix(ignored, "/") && strings.HasPrefix(path, ignored) {
		_, err := r.World.Lstat(filepath.Join(r.dir, path))
		return !errors.Is(err, fs.ErrNotExist)
	}
	return strings.HasPrefix(ignored+"/", path+"/") || strings.HasPrefix(path, ignored+"/")
}

// undoCheckout goes back from the tree merged, whose checkout failed part of the way, to the tree ours.
// It returns the error for the user.
func (r repo) undoCheckout(ours, merged string) error {
	cause := r.takeError()
	r.git("read-tree", "-m", "-i", merged)
	r.git("read-tree", "--reset", "-u", ours)
	// That fails on the same file, which neither attempt could change, so look at the result instead.
	r.takeError()
	r.git("add", "--all")
	if r.git("write-tree") != ours {
		return fmt.Errorf("the merge failed part of the way, and some files were left changed: %w", cause)
	}
	return fmt.Errorf("nothing was merged: %w", cause)
}
