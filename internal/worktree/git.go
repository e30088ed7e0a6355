package worktree

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/sandbox/world"
)

// redirectingVariables would point every command at some other repository.
var redirectingVariables = []string{
	"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR",
}

// gitCommand runs no hook or monitor, and writes each index as one file.
var gitCommand = []string{
	"git", "-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false", "-c", "core.splitIndex=false",
}

// A batch is a series of git commands. After the first that fails, the rest do nothing and err stays set.
type batch struct {
	Git
	ctx       context.Context
	err       error
	notes     []string // what the sandbox said of the last command
	temporary []string // paths to remove at the end
}

func (g Git) newBatch(ctx context.Context) *batch {
	g.Env = slices.DeleteFunc(slices.Clone(g.Env), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains(redirectingVariables, name)
	})
	return &batch{Git: g, ctx: ctx}
}

// finish clears up, and returns the first error.
func (b *batch) finish() error {
	for _, path := range b.temporary {
		b.World.RemoveAll(context.WithoutCancel(b.ctx), path)
	}
	return b.err
}

// try takes a step that is not a command, unless an earlier one has failed.
func (b *batch) try(step func() error) {
	if b.err == nil {
		b.err = step()
	}
}

// takeError returns the error, and lets commands run again.
func (b *batch) takeError() error {
	err := b.err
	b.err = nil
	return err
}

func (b *batch) newTempIndex() string {
	index := filepath.Join(b.World.TempDir(), "index-"+rand.Text())
	b.temporary = append(b.temporary, index)
	return index
}

// A repo runs a batch's commands in one work tree, with some variables of its own.
type repo struct {
	*batch
	dir      string
	extraEnv []string
}

func (b *batch) in(dir string) repo { return repo{batch: b, dir: dir} }

func (r repo) withEnv(name, value string) repo {
	r.extraEnv = append(slices.Clip(r.extraEnv), name+"="+value)
	return r
}

// git returns a command's output without the last line break.
func (r repo) git(args ...string) string { return strings.TrimSuffix(r.gitRaw(nil, args...), "\n") }

// gitList returns the items in the output of a command that was given -z.
func (r repo) gitList(args ...string) []string {
	return strings.FieldsFunc(r.gitRaw(nil, args...), func(c rune) bool { return c == 0 })
}

func (r repo) gitRaw(stdin io.Reader, args ...string) string {
	return r.run(stdin, slices.Concat(gitCommand, args)...)
}

func (r repo) run(stdin io.Reader, argv ...string) string {
	if r.err != nil {
		return ""
	}
	var stdout, stderr bytes.Buffer
	exit, err := r.World.Run(r.ctx, world.Command{
		Argv:   argv,
		Dir:    r.dir,
		Env:    slices.Concat(r.Env, r.extraEnv),
		Stdin:  stdin,
		Stdout: &stdout,
		Stderr: &stderr,
	})
	r.err = err
	r.notes = exit.Notes
	if err == nil && exit.Code != 0 {
		lines := append([]string{strings.TrimSpace(stderr.String())}, exit.Notes...)
		r.err = fmt.Errorf("%s: %s", argv[0], strings.Join(lines, "\n"))
	}
	return stdout.String()
}

// stageAll returns the repo with a temporary index that holds its files as they are now,
// except those that git ignores. New objects go to the repository at objectsOf.
func (r repo) stageAll(objectsOf string) repo {
	staged := r.withCopyOfIndex()
	if objectsOf != r.dir {
		staged = staged.withEnv("GIT_OBJECT_DIRECTORY", filepath.Join(objectsOf, ".git", "objects"))
	}
	staged.addAll()
	return staged
}

// withCopyOfIndex returns the repo with a temporary index.
func (r repo) withCopyOfIndex() repo {
	index := r.newTempIndex()
	// A copy of the real index knows which files have not changed, and which are
	// tracked though ignored. It keeps its time, which git judges that by.
	realIndex := r.git("rev-parse", "--path-format=absolute", "--git-path", "index")
	if _, err := r.World.Stat(realIndex); err == nil {
		r.run(nil, "cp", "-p", "--", realIndex, index)
	}
	return r.withEnv("GIT_INDEX_FILE", index)
}

// snapshot returns a tree object of the files that stageAll would stage.
func (r repo) snapshot(objectsOf string) string { return r.stageAll(objectsOf).git("write-tree") }

// fill gives a new, empty work tree the files of a tree object, as uncommitted changes.
func (r repo) fill(tree string) {
	r.git("read-tree", "--reset", "-u", tree)
	r.git("reset", "--quiet")
}
