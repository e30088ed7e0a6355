// Package worktree gives an agent a copy of a git project to work in, and merges
// its work back. Git always runs as a program of the caller's World, so whatever
// a repository configures stays inside the sandbox.
package worktree

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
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

// A run is a series of git commands, which ends at the first that fails.
type run struct {
	Git
	ctx     context.Context
	err     error
	indexes []string
	copy    string // one that a child has had its hands on
}

func (g Git) start(ctx context.Context) *run {
	// These would point every command at some other repository.
	g.Env = slices.DeleteFunc(slices.Clone(g.Env), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains([]string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR"}, name)
	})
	return &run{Git: g, ctx: ctx}
}

func (r *run) finish() error {
	for _, index := range r.indexes {
		r.World.RemoveAll(context.WithoutCancel(r.ctx), index)
	}
	return r.err
}

func (r *run) newIndex() string {
	r.indexes = append(r.indexes, filepath.Join(r.World.TempDir(), "index-"+rand.Text()))
	return r.indexes[len(r.indexes)-1]
}

// A site is where commands run, and with what settings.
type site struct {
	*run
	dir string
	env []string
}

func (r *run) in(dir string) site {
	s := site{run: r, dir: dir}
	if gitDir := filepath.Join(dir, ".git"); dir == r.copy {
		// Otherwise a commondir file could lead git to a config of the child's.
		s.env = []string{"GIT_DIR=" + gitDir, "GIT_COMMON_DIR=" + gitDir, "GIT_WORK_TREE=" + dir}
	}
	return s
}

func (s site) git(args ...string) string { return strings.TrimSuffix(s.pipe(nil, args...), "\n") }

func (s site) pipe(stdin io.Reader, args ...string) string {
	return s.program(stdin, append([]string{"git", "-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false", "-c", "core.splitIndex=false"}, args...)...)
}

func (s site) program(stdin io.Reader, argv ...string) string {
	if s.err != nil {
		return ""
	}
	var stdout, stderr bytes.Buffer
	exit, err := s.World.Run(s.ctx, world.Command{
		Argv:   argv,
		Dir:    s.dir,
		Env:    slices.Concat(s.Env, s.env),
		Stdin:  stdin,
		Stdout: &stdout,
		Stderr: &stderr,
	})
	s.err = err
	if err == nil && exit.Code != 0 {
		s.err = fmt.Errorf("%s: %s", argv[0], strings.Join(append([]string{strings.TrimSpace(stderr.String())}, exit.Notes...), "\n"))
	}
	return stdout.String()
}

// staging returns dir with a scratch index that holds its files as they are now,
// but for those that git ignores. New objects go to the repository at objectsOf.
func (r *run) staging(dir, objectsOf string) site {
	s := r.in(dir)
	index := r.newIndex()
	// A copy of the real index knows which files have not changed, and which are
	// tracked though ignored. It keeps its time, which git judges that by.
	real := s.git("rev-parse", "--path-format=absolute", "--git-path", "index")
	if _, err := r.World.Stat(real); r.err == nil && err == nil {
		s.program(nil, "cp", "-p", "--", real, index)
	}
	s.env = append(s.env, "GIT_INDEX_FILE="+index)
	if objectsOf != dir {
		s.env = append(s.env, "GIT_OBJECT_DIRECTORY="+filepath.Join(objectsOf, ".git", "objects"))
	}
	s.git("add", "--all")
	return s
}

// fill gives a new, empty work tree the files of a tree object, as uncommitted changes.
func (s site) fill(tree string) {
	s.git("read-tree", "--reset", "-u", tree)
	s.git("reset", "--quiet")
}

// Copy makes dir a work tree with source's files, uncommitted changes included.
// It is a repository of its own that borrows source's objects, so nothing done
// in it can reach source's branches or config.
func (g Git) Copy(ctx context.Context, source, dir string) error {
	r := g.start(ctx)
	r.in(source).git("clone", "--quiet", "--shared", "--no-checkout", "--template=", "--", source, dir)
	base := r.staging(source, dir).git("write-tree")
	r.in(dir).fill(base)
	r.in(dir).git("update-ref", baseRef, base)
	return r.finish()
}

// Add makes dir a linked worktree of source on a new branch, uncommitted changes included.
func (g Git) Add(ctx context.Context, source, dir, branch string) error {
	r := g.start(ctx)
	r.in(source).git("rev-parse", "--verify", "HEAD")
	files := r.staging(source, source).git("write-tree")
	r.in(source).git("worktree", "add", "--quiet", "--no-checkout", "-b", branch, "--", dir)
	r.in(dir).fill(files)
	return r.finish()
}

// Changed reports whether a copy holds work that has not been merged.
func (g Git) Changed(ctx context.Context, dir string) (bool, error) {
	r := g.start(ctx)
	r.copy = dir
	changed := r.staging(dir, dir).git("write-tree") != r.in(dir).git("rev-parse", baseRef)
	return changed, r.finish()
}

// A ConflictError names the files that both sides changed in ways that do not combine.
type ConflictError struct{ Files []string }

func (e *ConflictError) Error() string {
	return "the changes conflict with yours, so nothing was merged: " + strings.Join(e.Files, ", ")
}

// Merge brings the work in a copy into source's files, all of it or none, and
// returns the paths that changed. Source's index and branches stay as they are.
func (g Git) Merge(ctx context.Context, source, dir string) ([]string, error) {
	r := g.start(ctx)
	defer r.finish()
	r.copy = dir
	copied := r.in(dir)
	theirs := r.staging(dir, dir).git("write-tree")
	patch := copied.pipe(nil, "diff-tree", "-r", "-p", "--binary", "--full-index", baseRef, theirs)
	if patch == "" {
		return nil, r.err
	}
	files := r.staging(source, dir)
	ours := files.git("write-tree")
	merged, err := r.combine(dir, ours, patch)
	if err != nil {
		return nil, err
	}
	paths := names(copied.git("diff-tree", "-r", "-z", "--name-only", ours, merged))
	for _, path := range paths {
		if err := r.World.Permits(world.Effect{Kind: world.Write, Target: filepath.Join(source, path)}); err != nil {
			return nil, fmt.Errorf("nothing was merged: %w", err)
		}
	}
	// Git would take an ignored file that is in the way to be expendable.
	ignored := names(files.git("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"))
	for _, path := range paths {
		if i := slices.IndexFunc(ignored, func(other string) bool { return r.inTheWay(source, other, path) }); i >= 0 {
			return nil, &ConflictError{[]string{strings.TrimSuffix(ignored[i], "/")}}
		}
	}
	if r.err != nil {
		return nil, r.err
	}
	r.ctx = context.WithoutCancel(ctx) // half a merge is worse than a late stop
	files.git("read-tree", "-m", "-u", ours, merged)
	if r.err != nil {
		return nil, files.takeBack(ours, merged)
	}
	copied.git("update-ref", baseRef, theirs)
	return paths, r.err
}

// inTheWay reports whether writing path would destroy something ignored, which ends in a slash if it is a directory.
func (r *run) inTheWay(source, ignored, path string) bool {
	if strings.HasSuffix(ignored, "/") && strings.HasPrefix(path, ignored) {
		_, err := r.World.Lstat(filepath.Join(source, path))
		return !errors.Is(err, fs.ErrNotExist)
	}
	return strings.HasPrefix(ignored+"/", path+"/") || strings.HasPrefix(path, ignored+"/")
}

// combine applies a patch to the tree ours, touching no file.
func (r *run) combine(dir, ours, patch string) (merged string, err error) {
	s := r.in(dir)
	s.env = append(s.env, "GIT_INDEX_FILE="+r.newIndex())
	s.git("read-tree", ours)
	if r.err != nil {
		return "", r.err
	}
	s.pipe(strings.NewReader(patch), "apply", "--cached", "--3way", "--whitespace=nowarn")
	if r.err == nil {
		merged = s.git("write-tree")
		return merged, r.err
	}
	cause := r.err
	r.err = nil
	var files []string
	for _, entry := range names(s.git("ls-files", "-z", "--unmerged")) {
		_, path, _ := strings.Cut(entry, "\t")
		files = append(files, path)
	}
	if len(files) > 0 {
		return "", &ConflictError{slices.Compact(files)}
	}
	return "", fmt.Errorf("the changes do not apply to your files, so nothing was merged: %w", cause)
}

// takeBack undoes a checkout that failed part of the way.
func (s site) takeBack(ours, merged string) error {
	cause := s.err
	s.err = nil
	s.git("read-tree", "-m", "-i", merged)
	s.git("read-tree", "--reset", "-u", ours)
	// That fails on the same file, which neither attempt could change, so look instead.
	s.err = nil
	s.git("add", "--all")
	if s.git("write-tree") != ours {
		return fmt.Errorf("the merge failed part of the way, and some files were left changed: %w", cause)
	}
	return fmt.Errorf("nothing was merged: %w", cause)
}

func names(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == 0 })
}
