package worktree

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/gitundo"
	"github.com/exarch-go/exarch/internal/namelist"
	"github.com/exarch-go/exarch/internal/nolinks"
)

// This file commits some changes and no others, without touching the work tree, the index or any ref.

// Files are some versions of files, as a checkout has them.
type Files struct {
	// Paths also has those at which there is nothing.
	Paths []string
	// Write puts the versions in an empty directory.
	Write func(*os.Root) error
}

// A Commit is being prepared in a repository, which only gains objects by that.
type Commit struct {
	git Git
	dir string
	// Advance is whole once Store has been called.
	Advance gitundo.Advance
	Message string
	// Sign, unless it is nil, returns the signature of a commit's text.
	Sign func(text string) (string, error)

	parentTree, tree string
}

// NewCommit starts one on top of what is checked out at dir. If branch is not "", it is for that branch, which must be
// new or checked out.
func (g Git) NewCommit(ctx context.Context, dir, branch string) (*Commit, error) {
	b := g.newBatch(ctx)
	r := b.in(dir)
	c := &Commit{git: g, dir: dir}
	a := &c.Advance
	a.GitDir = r.git("rev-parse", "--absolute-git-dir")
	if b.err != nil {
		return nil, b.err
	}
	for _, name := range []string{"MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply"} {
		if _, err := g.World.Lstat(filepath.Join(a.GitDir, name)); err == nil {
			return nil, errors.New("git is in the middle of a merge, a rebase or the like; finish that first")
		}
	}
	a.Head = cmp.Or(r.ask("symbolic-ref", "--quiet", "HEAD"), "HEAD")
	a.Parent = r.ask("rev-parse", "--verify", "--quiet", "HEAD")
	a.Ref = a.Head
	if branch != "" {
		a.Ref = "refs/heads/" + branch
		if r.ask("check-ref-format", "--branch", branch) != branch {
			return nil, fmt.Errorf("git does not allow %q as the name of a branch", branch)
		}
	}
	if a.Ref != a.Head {
		for _, taken := range strings.Fields(r.git("for-each-ref", "--format=%(refname)", "refs/heads")) {
			if strings.HasPrefix(taken+"/", a.Ref+"/") || strings.HasPrefix(a.Ref, taken+"/") {
				return nil, fmt.Errorf("%s exists already; switch to it first, or choose another name", taken)
			}
		}
	}
	c.parentTree = r.git("mktree")
	if a.Parent != "" {
		c.parentTree = r.git("rev-parse", a.Parent+"^{tree}")
	}
	return c, b.finish()
}

// ask returns "" if a command fails, which does not fail the batch.
func (r repo) ask(args ...string) string {
	if r.err != nil {
		return ""
	}
	answer := r.git(args...)
	if r.takeError() != nil {
		return ""
	}
	return answer
}

// A Setting is one of git's. Its Scope is "system", "global", "local", "worktree" or "command".
type Setting struct{ Scope, Key, Value string }

// Config lists the settings for the repository at dir, the weakest first.
func (g Git) Config(ctx context.Context, dir string) (settings []Setting, err error) {
	b := g.newBatch(ctx)
	for pair := range slices.Chunk(b.in(dir).gitList("config", "--list", "--show-scope", "-z"), 2) {
		key, value, _ := strings.Cut(pair[len(pair)-1], "\n")
		settings = append(settings, Setting{Scope: pair[0], Key: key, Value: value})
	}
	return settings, b.finish()
}

// Change gives the commit the change from some versions to others. If that builds on what has not been committed,
// the error is a *ConflictError.
func (c *Commit) Change(ctx context.Context, before, after Files) error {
	b := c.git.newBatch(ctx)
	defer b.finish()
	r := b.in(c.dir)
	from, to := r.treeWith(c.parentTree, before), r.treeWith(c.parentTree, after)

	// What was never committed cannot be changed by a commit, though it may be removed without one.
	untracked := r.differences(c.parentTree, from, "--diff-filter=A")
	remaining := r.differences(c.parentTree, to, "--diff-filter=A")
	if changed := namelist.Without(untracked, namelist.Without(untracked, remaining)); len(changed) > 0 {
		return &ConflictError{Files: changed}
	}
	from = r.treeWith(from, Files{Paths: untracked, Write: func(*os.Root) error { return nil }})

	var err error
	c.tree, err = r.carry(from, to, c.parentTree)
	return err
}

// IsEmpty reports whether the commit would change nothing.
func (c *Commit) IsEmpty() bool { return c.tree == c.parentTree }

// treeWith returns a tree object in which some paths of another have new versions, as `git add` would store them.
func (r repo) treeWith(tree string, files Files) string {
	dir := filepath.Join(r.World.TempDir(), "files-"+rand.Text())
	r.temporary = append(r.temporary, dir)
	r.try(func() error { return r.World.Mkdir(r.ctx, dir, 0o700) })
	r.try(func() error {
		root, err := nolinks.OpenDir(grant.RealPath(dir))
		if err != nil {
			return err
		}
		defer root.Close()
		return files.Write(root)
	})
	gitDir := r.git("rev-parse", "--absolute-git-dir")
	staged := r.in(dir).withEnv("GIT_DIR", gitDir).withEnv("GIT_WORK_TREE", dir)
	staged = staged.withEnv("GIT_INDEX_FILE", r.newTempIndex())
	staged.git("read-tree", tree)
	// What is gone goes first, since a file may take the place of a folder.
	var gone, present bytes.Buffer
	for _, path := range files.Paths {
		if info, err := nolinks.Lstat(filepath.Join(grant.RealPath(dir), path)); err == nil && !info.IsDir() {
			present.WriteString(path + "\x00")
		} else {
			gone.WriteString(path + "\x00")
		}
	}
	staged.gitRaw(&gone, "update-index", "--force-remove", "-z", "--stdin")
	staged.gitRaw(&present, "update-index", "--add", "-z", "--stdin")
	return staged.git("write-tree")
}

func (r repo) differences(from, to string, options ...string) []string {
	return r.gitList(slices.Concat([]string{"diff-tree", "-r", "-z", "--name-only"}, options, []string{from, to})...)
}

// carry makes the change from one tree object to another in a third.
func (r repo) carry(from, to, onto string) (string, error) {
	if from == onto {
		return to, r.err
	}
	patch := r.gitRaw(nil, "diff-tree", "-r", "-p", "--binary", "--full-index", from, to)
	if patch == "" {
		return onto, r.err
	}
	return r.applyToTree(onto, patch)
}

// A HookError says that a hook has refused a commit.
type HookError struct{ Output string }

// Error has what the hook wrote.
func (e *HookError) Error() string { return "a hook of git's refuses the commit:\n" + e.Output }

// A Rewrite is a file that a hook has changed in a commit. Its versions are as a checkout has them.
type Rewrite struct {
	Path          string
	Before, After string
}

// RunHooks has git make the commit, unsigned, in a copy of the project that has a repository of its own.
// It takes over the message as the hooks have left it, and returns what they have rewritten, for Replace.
func (c *Commit) RunHooks(ctx context.Context, copied Git, dir string) ([]Rewrite, error) {
	b := copied.newBatch(ctx)
	defer b.finish()
	r := b.in(dir)
	if a := c.Advance; a.Ref != a.Head {
		r.git("checkout", "--quiet", "-b", strings.TrimPrefix(a.Ref, "refs/heads/"))
	}
	r.git("read-tree", "--reset", c.tree)
	if b.err != nil {
		return nil, b.err
	}
	// Git gives a hook's output to its own standard error.
	r.run(strings.NewReader(c.Message), "git", "commit", "--quiet", "--no-gpg-sign", "--file=-")
	if err := b.takeError(); err != nil {
		return nil, cmp.Or[error](context.Cause(ctx), &HookError{Output: strings.TrimPrefix(err.Error(), "git: ")})
	}

	r = b.in(dir)
	_, c.Message, _ = strings.Cut(r.gitRaw(nil, "cat-file", "commit", "HEAD"), "\n\n")
	var rewrites []Rewrite
	rewritten := r.differences(c.tree, "HEAD")
	if others := namelist.Without(rewritten, r.differences(c.tree, "HEAD", "--diff-filter=M")); len(others) > 0 {
		return nil, &HookError{Output: fmt.Sprintf("it adds or removes %q, which is no work of the task's", others[0])}
	}
	for _, path := range rewritten {
		content := func(tree string) string { return r.gitRaw(nil, "cat-file", "--filters", tree+":"+path) }
		rewrites = append(rewrites, Rewrite{Path: path, Before: content(c.tree), After: content("HEAD")})
	}
	return rewrites, b.err
}

// Replace gives some files of the commit other versions.
func (c *Commit) Replace(ctx context.Context, files Files) error {
	b := c.git.newBatch(ctx)
	c.tree = b.in(c.dir).treeWith(c.tree, files)
	return b.finish()
}

// Store writes the commit, and works out what becomes of the index. What the user has staged stays so. If that
// does not merge with the commit, the error is a *ConflictError.
func (c *Commit) Store(ctx context.Context) error {
	b := c.git.newBatch(ctx)
	defer b.finish()
	r := b.in(c.dir)
	if err := c.planIndex(r); err != nil {
		return err
	}
	args := []string{"commit-tree", "--no-gpg-sign", c.tree}
	if c.Advance.Parent != "" {
		args = append(args, "-p", c.Advance.Parent)
	}
	id := strings.TrimSpace(r.gitRaw(strings.NewReader(c.Message), args...))
	if c.Sign != nil && b.err == nil {
		text := r.gitRaw(nil, "cat-file", "commit", id)
		signature, err := c.Sign(text)
		if err != nil {
			return err
		}
		signed := strings.NewReader(withSignature(text, signature, id))
		id = strings.TrimSpace(r.gitRaw(signed, "hash-object", "-t", "commit", "-w", "--stdin"))
	}
	subject, _, _ := strings.Cut(c.Message, "\n")
	c.Advance.Commit = id
	c.Advance.Reason = "exarch land: " + subject
	return b.err
}

func withSignature(text, signature, id string) string {
	header := "gpgsig "
	if len(id) == 2*sha256.Size {
		header = "gpgsig-sha256 "
	}
	headers, message, _ := strings.Cut(text, "\n\n")
	signature = strings.TrimSpace(strings.ReplaceAll(signature, "\r\n", "\n"))
	return headers + "\n" + header + strings.ReplaceAll(signature, "\n", "\n ") + "\n\n" + message
}

func (c *Commit) planIndex(r repo) error {
	staged := r.withCopyOfIndex().git("write-tree")
	next, err := r.carry(c.parentTree, c.tree, staged)
	if err != nil {
		return err
	}
	entry := func(mode, id string) string {
		if strings.Trim(mode, "0") == "" {
			return ""
		}
		return mode + " " + id + " 0"
	}
	c.Advance.Entries = nil
	for pair := range slices.Chunk(r.gitList("diff-tree", "-r", "-z", "--no-abbrev", staged, next), 2) {
		// This is ":OLD-MODE NEW-MODE OLD-OBJECT NEW-OBJECT STATUS", and then the path.
		about := strings.Fields(strings.TrimPrefix(pair[0], ":"))
		if len(pair) < 2 || len(about) < 4 {
			return fmt.Errorf("git described a change as %q", pair[0])
		}
		move := gitundo.EntryMove{Path: gitundo.Bytes(pair[1])}
		move.From = entry(about[0], about[2])
		move.To = entry(about[1], about[3])
		c.Advance.Entries = append(c.Advance.Entries, move)
	}
	return r.err
}
