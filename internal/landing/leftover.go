package landing

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/exarch-go/exarch/internal/derived"
	"github.com/exarch-go/exarch/internal/nolinks"
	"github.com/exarch-go/exarch/internal/ready"
	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/internal/tasks"
)

// maxKeptIgnored is how many bytes of ignored files are stored apart from the task's copy.
const maxKeptIgnored = 256 << 20

// A Leftover is the work of a task's that no landing brings into the project.
type Leftover struct {
	// Refs are only in the repository of the task's copy.
	Refs []Ref
	// Ignored are the ignored files that the task has written and that no tool makes. They are below Dir.
	Ignored []string
	Dir     string
	// NeedsCopy says that some of it would go with the task's copy.
	NeedsCopy bool
	// HasReset says that the task has run git reset or git stash.
	HasReset bool
}

// Leftover finds it in the task's copy, given the edits that the task has made to ignored files.
func (b *Base) Leftover(edits []ready.Edit) (Leftover, error) {
	if !b.IsSettled {
		return Leftover{}, nil
	}
	now, err := b.readRepository()
	left := Leftover{Refs: b.newRefs(now), Dir: b.Tree(), HasReset: now.Resets > b.Repository.Resets}
	edits, _ = b.handWritten(edits)
	for _, edit := range edits {
		left.Ignored = append(left.Ignored, edit.Path)
	}
	return left, err
}

// handWritten returns the edits that write a file which no tool makes, and their size.
func (b *Base) handWritten(edits []ready.Edit) (written []ready.Edit, size int64) {
	// Without git, only its name has made a folder such as build seem to be a tool's.
	hasGit := state.Exists(filepath.Join(b.folder.Project, ".git"))
	isToolsWork := func(rel string, size int64) bool {
		const largestSource = 256 << 10
		mayBeSource := !hasGit && size <= largestSource && derived.PackageTree(rel) == "" && !derived.InCache(rel)
		return derived.InOutput(rel) && !mayBeSource
	}
	for _, edit := range edits {
		info, err := nolinks.Lstat(join(b.Tree(), edit.Path))
		if err == nil && info.Mode().IsRegular() && !isToolsWork(edit.Path, info.Size()) {
			written = append(written, edit)
			size += info.Size()
		}
	}
	return written, size
}

func leftoverPath(folder tasks.Folder) string { return filepath.Join(KeptDir(folder), "leftover") }

// KeepLeftover is Leftover for a task that is about to land. It stores the ignored files, unless they are too large.
func (b *Base) KeepLeftover(edits []ready.Edit) (Leftover, error) {
	left, err := b.Leftover(edits)
	if err != nil {
		return left, err
	}
	left.Refs = notInProject(b.folder.Project, left.Refs)
	edits, size := b.handWritten(edits)
	left.NeedsCopy = len(left.Refs) > 0 || size > maxKeptIgnored
	if size <= maxKeptIgnored {
		left.Dir = filepath.Join(KeptDir(b.folder), "ignored")
		if err := writeAfresh(left.Dir, edits); err != nil {
			return left, err
		}
	}
	return left, writeList(leftoverPath(b.folder), &left)
}

// writeAfresh leaves a directory with only what some edits write, or removes it if there are none.
func writeAfresh(dir string, edits []ready.Edit) error {
	if len(edits) == 0 {
		return os.RemoveAll(dir)
	}
	if err := MakeEmpty(dir); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, edit := range edits {
		err = errors.Join(err, edit.Apply(root))
	}
	return err
}

// KeptLeftover returns what KeepLeftover last stored, if anything.
func KeptLeftover(folder tasks.Folder) (left Leftover, err error) {
	err = readList(leftoverPath(folder), &left)
	if errors.Is(err, fs.ErrNotExist) {
		return left, nil
	}
	return left, err
}

// NotIn leaves out what the user has since brought into a project, or removed.
func (l Leftover) NotIn(project string) Leftover {
	l.Refs = notInProject(project, l.Refs)
	l.Ignored = slices.DeleteFunc(slices.Clone(l.Ignored), func(rel string) bool {
		kept, err := look(join(l.Dir, rel))
		users, _ := look(join(project, rel))
		return err == nil && (!kept.Exists || kept.Same(users))
	})
	return l
}

// RefNames describes each of the refs.
func (l Leftover) RefNames() (names []string) {
	for _, ref := range l.Refs {
		names = append(names, ref.String())
	}
	return names
}
