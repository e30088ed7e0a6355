package worktree

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// An Older is a path at which a commit may differ from the work tree.
type Older struct {
	Path string
	// Mode is git's for what the commit has there, or 0 for nothing.
	Mode uint32
	// Object is the id of that.
	Object string
}

// The modes that git gives what is not a plain file.
const (
	LinkMode      = 0o120000
	SubmoduleMode = 0o160000
)

// ErrNoCommit says that a revision names no commit.
var ErrNoCommit = errors.New("git knows no such commit here")

// Resolve returns the id of the commit that a revision names.
func (g Git) Resolve(ctx context.Context, dir, revision string) (string, error) {
	b := g.newBatch(ctx)
	b.in(dir).git("rev-parse", "--git-dir")
	if b.err != nil {
		return "", b.err
	}
	commit := b.in(dir).git("rev-parse", "--verify", "--quiet", "--end-of-options", revision+"^{commit}")
	if b.err != nil {
		return "", fmt.Errorf("%q: %w", revision, ErrNoCommit)
	}
	return commit, nil
}

// Since lists the paths that have changed since a revision, with those that git neither tracks nor ignores.
// A file that was only touched may be among them.
func (g Git) Since(ctx context.Context, dir, revision string) (paths []Older, err error) {
	commit, err := g.Resolve(ctx, dir, revision)
	if err != nil {
		return nil, err
	}
	b := g.newBatch(ctx)
	r := b.in(dir)
	listed := map[string]bool{}
	fields := r.gitList("diff-index", "-z", "--raw", "--no-abbrev", "--no-renames", commit, "--")
	for i := 0; i+1 < len(fields); i += 2 {
		// This is ":OLD-MODE NEW-MODE OLD-OBJECT NEW-OBJECT STATUS".
		about := strings.Fields(strings.TrimPrefix(fields[i], ":"))
		mode, err := strconv.ParseUint(about[0], 8, 32)
		if err != nil || len(about) < 3 {
			return nil, fmt.Errorf("git described a change as %q", fields[i])
		}
		listed[fields[i+1]] = true
		paths = append(paths, Older{Path: fields[i+1], Mode: uint32(mode), Object: about[2]})
	}
	for _, path := range r.gitList("ls-files", "-z", "--others", "--exclude-standard") {
		path = strings.TrimSuffix(path, "/") // which marks a repository of its own
		if !listed[path] {
			paths = append(paths, Older{Path: path})
		}
	}
	return paths, b.finish()
}

// Content returns what a checkout would put at a path: a file's bytes, or a link's target.
func (g Git) Content(ctx context.Context, dir string, older Older) (string, error) {
	b := g.newBatch(ctx)
	args := []string{"cat-file", "--filters", "--path=" + older.Path, older.Object}
	if older.Mode == LinkMode {
		args = []string{"cat-file", "blob", older.Object}
	}
	content := b.in(dir).gitRaw(nil, args...)
	return content, b.finish()
}
