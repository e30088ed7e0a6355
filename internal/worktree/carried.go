package worktree

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/exarch-go/exarch/internal/gitfile"
	"github.com/exarch-go/exarch/sandbox/world"
)

// This file keeps the files that a copy has beside git's checkout out of a merge, whatever becomes of its ignore rules.

// Carried is something that was put in a copy, and that git did not check out.
type Carried struct {
	Path string // below the root, with slashes
	// Modified is a file's time in nanoseconds, and 0 for a link or a directory.
	Modified int64
}

// carriedFile lists them in a copy, each as its time, a space, its path and a zero byte.
func carriedFile(dir string) string { return filepath.Join(dir, ".git", "exarch-carried") }

// NoteCarried says that some files in a copy are nobody's work, as long as they do not change.
func (g Git) NoteCarried(ctx context.Context, dir string, carried []Carried) error {
	if len(carried) == 0 {
		return nil
	}
	var list []byte
	for _, item := range carried {
		list = fmt.Appendf(list, "%d %s\x00", item.Modified, item.Path)
	}
	return g.write(ctx, carriedFile(dir), list)
}

// Settle says that nothing in a copy so far is work to merge.
func (g Git) Settle(ctx context.Context, dir string) error {
	b := g.newBatch(ctx)
	copied := b.inUntrusted(dir)
	copied.git("update-ref", baseRef, copied.snapshotWork())
	return b.finish()
}

// shareExcludes has a copy ignore what its source does without a .gitignore.
func (g Git) shareExcludes(ctx context.Context, source, dir string) error {
	read := func(path string) []byte { return g.read(ctx, path) }
	rules := read(filepath.Join(gitfile.Locate(source, read).Common, "info", "exclude"))
	isRule := func(line string) bool { return line != "" && line[0] != '#' }
	if !slices.ContainsFunc(strings.Split(string(rules), "\n"), isRule) {
		return nil
	}
	info := filepath.Join(dir, ".git", "info")
	if err := g.World.Mkdir(ctx, info, 0o777); err != nil {
		return err
	}
	return g.write(ctx, filepath.Join(info, "exclude"), rules)
}

// snapshotWork returns a tree object of a copy's files, less those that were carried and have not changed.
func (r repo) snapshotWork() string {
	staged := r.stageAll(r.dir)
	if _, err := r.World.Lstat(carriedFile(r.dir)); err != nil {
		return staged.git("write-tree")
	}
	added := staged.gitList("diff-index", "--cached", "-z", "--name-only", "--diff-filter=A", baseRef, "--")
	if len(added) == 0 {
		return staged.git("write-tree")
	}

	carried := r.readCarried()
	var unwanted strings.Builder
	for _, path := range added {
		if modified, ok := carried[path]; ok && r.isUntouched(path, modified) {
			unwanted.WriteString(path + "\x00")
		}
	}
	if unwanted.Len() > 0 {
		staged.gitRaw(strings.NewReader(unwanted.String()), "update-index", "--force-remove", "-z", "--stdin")
	}
	return staged.git("write-tree")
}

// ChangedInSubmodules returns the files of a copy's submodules that have been changed or removed.
// They were carried as plain files, so git sees nothing of that, and no merge takes it.
func (g Git) ChangedInSubmodules(ctx context.Context, dir string) ([]string, error) {
	if _, err := g.World.Lstat(carriedFile(dir)); err != nil {
		return nil, nil
	}
	b := g.newBatch(ctx)
	changed := b.inUntrusted(dir).changedInSubmodules()
	return changed, b.finish()
}

func (r repo) changedInSubmodules() (changed []string) {
	if _, err := r.World.Lstat(carriedFile(r.dir)); err != nil {
		return nil
	}
	submodules := submodulesIn(r.gitList("ls-tree", "-r", "-d", "-z", baseRef))
	if len(submodules) == 0 {
		return nil
	}
	for path, modified := range r.readCarried() {
		holds := func(submodule string) bool { return strings.HasPrefix(path, submodule+"/") }
		isContent := slices.ContainsFunc(submodules, holds) && !strings.Contains(path, "/.git/")
		if isContent && !r.isUntouched(path, modified) {
			changed = append(changed, path)
		}
	}
	slices.Sort(changed)
	return changed
}

func (r repo) readCarried() map[string]int64 {
	carried := map[string]int64{}
	for item := range strings.SplitSeq(string(r.read(r.ctx, carriedFile(r.dir))), "\x00") {
		if modified, path, ok := strings.Cut(item, " "); ok {
			carried[path], _ = strconv.ParseInt(modified, 10, 64)
		}
	}
	return carried
}

func (r repo) isUntouched(path string, modified int64) bool {
	info, err := r.World.Lstat(filepath.Join(r.dir, path))
	if err != nil {
		return false
	}
	if info.Mode().IsRegular() {
		return info.ModTime().UnixNano() == modified
	}
	return modified == 0
}

// read returns nil unless a path is a file that may be read.
func (g Git) read(ctx context.Context, path string) []byte {
	const maxSize = 1 << 30
	if info, err := g.World.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := g.World.Open(ctx, path)
	if err != nil {
		return nil
	}
	defer file.Close()
	content, _ := io.ReadAll(io.LimitReader(file, maxSize))
	return content
}

func (g Git) write(ctx context.Context, path string, content []byte) error {
	draft, err := g.World.Create(ctx, path, world.Truncate)
	if err != nil {
		return err
	}
	_, err = draft.File().Write(content)
	return errors.Join(err, draft.Commit(ctx))
}
