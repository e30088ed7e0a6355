package gitundo

import (
	"crypto/sha1"
	"crypto/sha256"
	"path/filepath"
	"strings"

	"github.com/exarch-go/exarch/internal/gitfile"
	"github.com/exarch-go/exarch/internal/gitundo/borrow"
	"github.com/exarch-go/exarch/internal/gitundo/gitdir"
	"github.com/exarch-go/exarch/internal/gitundo/objects"
	"github.com/exarch-go/exarch/internal/gitundo/refs"
)

// A repository is one git directory as it is now.
type repository struct {
	git    Git
	format refs.Format
	dir    gitdir.Dir
	// common has the objects and the branches. It differs from dir only for a linked work tree.
	common gitdir.Dir
}

// open takes the format from the config, which only a caller that knows no better should rely on.
func (g Git) open(gitDir string) repository {
	r := repository{git: g}
	r.dir = gitdir.Dir{Path: gitDir, Writable: g.Writable}
	r.common = r.dir
	// The task may have written the file commondir, so this goes by where git puts a linked work tree's directory.
	parent := filepath.Dir(gitDir)
	if filepath.Base(parent) == "worktrees" && isDirectory(filepath.Join(filepath.Dir(parent), "objects")) {
		r.common.Path = filepath.Dir(parent)
	}

	config, _ := r.common.Read("config")
	entries, _ := gitfile.ParseConfig(string(config))
	r.format = refs.FormatOf(entries)
	return r
}

// openFor opens a step's repository in the format that it had before the task.
func (g Git) openFor(step Step) repository {
	r := g.open(string(step.GitDir))
	r.format = refs.Format{Reftable: step.Reftable, IDSize: sha1.Size}
	if step.SHA256 {
		r.format.IDSize = sha256.Size
	}
	return r
}

// newStep returns a step that does nothing yet.
func (r repository) newStep() Step {
	return Step{GitDir: Bytes(r.dir.Path), Reftable: r.format.Reftable, SHA256: r.format.IDSize == sha256.Size}
}

func (r repository) exists() bool {
	info, err := r.dir.Stat(".")
	return err == nil && info.IsDir()
}

func (r repository) isLinked() bool { return r.dir.Path != r.common.Path }

func (r repository) objects() objects.Store {
	git := borrow.Program{Env: r.git.Env, Scratch: r.git.Scratch, Writable: r.git.Writable}
	return objects.Store{Git: git, Dir: r.common, IDSize: r.format.IDSize}
}

// readRefs returns the refs that are stored in one of the repository's directories.
func (r repository) readRefs(dir gitdir.Dir) (refs.State, error) {
	return r.format.Read(refs.Source{Names: Files(dir.Path, Refs), Read: dir.Read})
}

// readBoth returns the refs of the work tree and the common ones, which are the same unless it is linked.
func (r repository) readBoth() (own, common refs.State, err error) {
	own, err = r.readRefs(r.dir)
	if err != nil || !r.isLinked() {
		return own, own, err
	}
	common, err = r.readRefs(r.common)
	return own, common, err
}

// checkedOut returns the branches that the HEAD of any work tree names.
func (r repository) checkedOut() map[string]bool {
	dirs := []gitdir.Dir{r.common}
	for _, entry := range r.common.List("worktrees") {
		dirs = append(dirs, gitdir.Dir{Path: filepath.Join(r.common.Path, "worktrees", entry.Name())})
	}
	branches := map[string]bool{}
	for _, dir := range dirs {
		state, _ := r.format.Read(refs.Source{Names: []string{refs.Head}, Read: dir.Read})
		branches[target(state.Values[refs.Head])] = true
	}
	return branches
}

// target returns the ref that a value names, or "" if it names none.
func target(value string) string {
	if name, ok := strings.CutPrefix(value, refs.Symbolic); ok {
		return name
	}
	return ""
}

// resolve follows a value through the refs that it names, as far as git would.
func resolve(value string, values map[string]string) string {
	const deepest = 5
	for range deepest {
		if target(value) != "" {
			value = values[target(value)]
		}
	}
	return value
}
