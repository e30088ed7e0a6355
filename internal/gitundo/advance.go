package gitundo

import (
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/exarch-go/exarch/internal/gitundo/gitdir"
	"github.com/exarch-go/exarch/internal/gitundo/index"
	"github.com/exarch-go/exarch/internal/gitundo/refs"
)

// An Advance is what is left of `git commit` once the commit's objects are stored: it moves a branch, HEAD and the
// index. It runs no program, and can be finished by another process if it is cut short.
type Advance struct {
	GitDir string
	// Head is the ref that is checked out, or "HEAD" if none is. Ref is the one that gets the commit: that, or a
	// new branch.
	Head, Ref string
	// Parent is "" for a repository's first commit.
	Parent, Commit string
	Entries        []EntryMove
	// Reason is for git's logs.
	Reason string
}

// ErrMoved says that HEAD or the index is no longer as an Advance expects.
var ErrMoved = refs.ErrMoved

func (a *Advance) open() repository {
	return Git{Writable: func(string) bool { return true }}.open(a.GitDir)
}

func (r repository) dirOf(ref string) gitdir.Dir {
	if ref == refs.Head {
		return r.dir
	}
	return r.common
}

// Files lists those that stand for all that the advance writes.
func (a *Advance) Files() []string {
	r := a.open()
	return []string{
		filepath.Join(r.dirOf(a.Ref).Path, filepath.FromSlash(a.Ref)),
		filepath.Join(r.dir.Path, refs.Head),
		filepath.Join(r.dir.Path, indexFile),
	}
}

// HasBegun reports whether the ref has the commit. From then on, the advance can only be finished.
func (a *Advance) HasBegun() bool {
	r := a.open()
	state, err := r.readRefs(r.dirOf(a.Ref))
	return err == nil && state.Values[a.Ref] == a.Commit
}

// Tidy removes the locks that an advance has left if it was killed.
func (a *Advance) Tidy() {
	r := a.open()
	r.dir.Tidy()
	r.common.Tidy()
}

// Run makes the advance, or what is left of it.
func (a *Advance) Run() error {
	r := a.open()
	defer a.Tidy()
	unlock, err := r.dir.Lock(indexFile)
	if err != nil {
		return err
	}
	defer unlock()
	staged, damaged, err := r.readIndex(r.dir.Read)
	if err != nil {
		return err
	}
	if damaged {
		return index.ErrDamaged
	}
	hasBegun := a.HasBegun()
	if err := a.stage(r, &staged); err != nil && !(hasBegun && errors.Is(err, ErrMoved)) {
		return err
	}
	if !hasBegun {
		if err := a.moveRef(r); err != nil {
			return err
		}
	}
	if err := a.moveHead(r); err != nil {
		return err
	}
	var written time.Time
	if info, err := r.dir.Stat(indexFile); err == nil {
		written = info.ModTime()
	}
	return r.dir.Write(indexFile, staged.Encode(r.format.IDSize, written))
}

// stage changes the entries that are as expected, and fails if some are not.
func (a *Advance) stage(r repository, staged *index.Index) (moved error) {
	replacements := map[string][]index.Entry{}
	for _, entry := range a.Entries {
		path := string(entry.Path)
		stages, err := index.ParseStages(path, entry.To, r.format.IDSize)
		if err != nil {
			return err
		}
		if index.Format(staged.Stages(path)) == entry.From {
			replacements[path] = stages
		} else {
			moved = fmt.Errorf("git's index has other flags or content for %q: %w", path, ErrMoved)
		}
	}
	for path := range staged.Replace(replacements) {
		moved = fmt.Errorf("git's index has something in the way of %q: %w", path, ErrMoved)
	}
	return moved
}

func (a *Advance) moveRef(r repository) error {
	own, common, err := r.readBoth()
	if err != nil {
		return err
	}
	head := own.Values[refs.Head]
	isOnHead := target(head) == a.Head || (target(head) == "" && a.Head == refs.Head)
	if !isOnHead || resolve(head, common.Values) != a.Parent {
		return fmt.Errorf("git's HEAD: %w", ErrMoved)
	}
	update := refs.Update{Name: a.Ref, New: a.Commit, Log: a.log()}
	if a.Ref == a.Head {
		update.Old, update.LogFrom = a.Parent, a.Parent
	}
	return r.format.Write(r.dirOf(a.Ref), []refs.Update{update})[a.Ref]
}

// moveHead checks a new branch out, and tells HEAD's log of the commit.
func (a *Advance) moveHead(r repository) error {
	if a.Ref == refs.Head {
		return nil
	}
	update := refs.Update{Name: refs.Head, Old: refs.Symbolic + a.Head, New: refs.Symbolic + a.Ref}
	if a.Head == refs.Head {
		update.Old = a.Parent
	}
	update.Log, update.LogFrom = a.log(), a.Parent
	err := r.format.Write(r.dir, []refs.Update{update})[refs.Head]
	if errors.Is(err, ErrMoved) {
		return nil // it has been done already, or the user has gone elsewhere since
	}
	return err
}

func (a *Advance) log() []refs.LogEntry { return []refs.LogEntry{newLogEntry(a.Commit, a.Reason)} }
