package landing

import (
	"context"
	"errors"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/internal/filestamp"
	"github.com/exarch-go/exarch/internal/linediff"
)

// This file brings a task up to date with the user's project, so that its agent can resolve what does not merge.

// AsideSuffix ends the name under which a task's version is put, where a conflict cannot be marked in the file.
const AsideSuffix = ".task-version"

// An Update says what the task's agent has to see to.
type Update struct {
	// Marked files have their conflicts marked.
	Marked []string
	// SetAside files are now as the user has them, and the task's version is beside them.
	SetAside []string
	// Blocked are the user's files that could not be brought, since a file or a folder of the task's is in the way.
	Blocked []string
}

func (b *Base) updateDir() string { return filepath.Join(b.folder.Private, "updating") }

// Update merges what the user has changed since into the task's tree, and makes their sources the base.
// It brings only what mayRead allows.
func (b *Base) Update(ctx context.Context, mayRead func(rel string) bool) (*Update, error) {
	if err := errors.Join(b.recoverUpdate(), MakeEmpty(b.updateDir())); err != nil {
		return nil, err
	}
	next, err := b.captureAgain(ctx)
	if err != nil {
		return nil, err
	}
	var incoming []Change
	for _, rel := range pathsOf(b.Files, next.Files) {
		wasHidden := b.Files[rel].Exists && !b.Copied[rel].Exists
		if !wasHidden && mayRead(rel) && !b.Files[rel].Same(next.Files[rel]) {
			incoming = append(incoming, Change{Path: rel, Before: b.Files[rel], After: next.Files[rel]})
		}
	}
	update, changes, err := b.planUpdate(incoming)
	if err != nil {
		return nil, err
	}
	if err := next.noteCopied(incoming, update.Blocked); err != nil {
		return nil, err
	}
	journal := NewJournal(b.updateDir(), b.folder.ID, b.Tree(), changes, nil)
	if err := journal.Apply(); err != nil {
		return nil, err
	}
	*b = *next
	return update, errors.Join(b.save(), os.RemoveAll(b.updateDir()))
}

// captureAgain returns the base as it would be now. It shares this one's directory.
func (b *Base) captureAgain(ctx context.Context) (*Base, error) {
	held, err := HoldFiles(ctx, b.Dirs, b.folder.Project)
	if err != nil {
		return nil, err
	}
	defer held.Release()
	next := *b
	next.Copied = map[string]File{}
	maps.Copy(next.Copied, b.Copied)
	err = next.capture(ctx, b.Files, math.MaxInt64)
	next.Others = slices.Compact(slices.Sorted(slices.Values(slices.Concat(b.Others, next.Others))))
	return &next, err
}

func (b *Base) planUpdate(incoming []Change) (update *Update, changes []Change, err error) {
	plan, err := Merge(b.Tree(), incoming, b.updateDir())
	if err != nil {
		return nil, nil, err
	}
	update = &Update{}
	changes = plan.Changes
	for _, c := range incoming {
		if _, isConflict := slices.BinarySearch(plan.Conflicts, c.Path); !isConflict {
			continue
		}
		tasks, err := look(join(b.Tree(), c.Path))
		if err != nil {
			return nil, nil, err
		}
		marked, _, err := merge(merger, c.Before, c.After, tasks)
		switch {
		case err != nil:
			return nil, nil, err
		case !tasks.Exists && isInTheWay(b.Tree(), c.Path, nil):
			update.Blocked = append(update.Blocked, c.Path)
		case marked.Exists:
			update.Marked = append(update.Marked, c.Path)
			changes = append(changes, Change{Path: c.Path, Before: tasks, After: marked})
		default:
			update.SetAside = append(update.SetAside, c.Path)
			changes = append(changes, b.setAside(c, tasks)...)
		}
	}
	return update, changes, nil
}

func (b *Base) setAside(incoming Change, tasks File) []Change {
	aside := Change{Path: incoming.Path + AsideSuffix, After: tasks}
	aside.Before, _ = look(join(b.Tree(), aside.Path))
	if !tasks.Exists {
		aside.After = inMemory(0o644, []byte("This task had removed the file.\n"))
	}
	return []Change{{Path: incoming.Path, Before: tasks, After: incoming.After}, aside}
}

// noteCopied keeps what has come from the user from being taken for work, and what has not from seeming removed.
func (b *Base) noteCopied(incoming []Change, blocked []string) error {
	pack := newPack(b.dir)
	defer pack.close()
	for _, c := range incoming {
		copied, isClean, err := merge(linediff.Merger{Adjacent: true}, c.Before, c.After, b.Copied[c.Path])
		if err == nil && isClean && !copied.Same(c.After) {
			copied, err = pack.put(copied)
		} else {
			copied = c.After
		}
		if err != nil {
			return err
		}
		copied.Stamp = filestamp.Stamp{}
		b.Copied[c.Path] = copied
		if !copied.Exists || slices.Contains(blocked, c.Path) {
			delete(b.Copied, c.Path)
		}
	}
	return nil
}

// recoverUpdate sees to the task's tree after an update that was killed.
func (b *Base) recoverUpdate() error {
	journal, err := OpenJournal(b.updateDir())
	if journal == nil || err != nil {
		return err
	}
	return errors.Join(journal.Recover(), journal.Close())
}

// Unresolved lists the files that still have what an update has left for the agent.
func (w *Work) Unresolved() (paths []string) {
	opening := "\n" + merger.Opening()
	for _, c := range w.Changes {
		sides, areText, _ := texts(c.Before, c.After)
		isMarked := areText && strings.Count("\n"+sides[1], opening) > strings.Count("\n"+sides[0], opening)
		if isMarked || (!c.Before.Exists && strings.HasSuffix(c.Path, AsideSuffix)) {
			paths = append(paths, c.Path)
		}
	}
	return paths
}
