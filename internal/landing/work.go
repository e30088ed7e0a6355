package landing

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/exarch-go/exarch/internal/linediff"
)

// A Change is what becomes of one path.
type Change struct {
	Path          string
	Before, After File
}

// Work is what a task has done to the base.
type Work struct {
	// Changes are in order of path.
	Changes []Change
	// LeftOut are, in order, the outermost paths that the task has made or changed and that cannot land, since they
	// are ignored or were hidden from it. What it changed among the ignored files that it was given is not known here.
	LeftOut []string
}

// Paths lists the files that have changed.
func (w *Work) Paths() (paths []string) {
	for _, change := range w.Changes {
		paths = append(paths, change.Path)
	}
	return paths
}

// Sum stands for the changes, so that it shows when they are no longer the same.
func (w *Work) Sum() string {
	sum := sha256.New()
	for _, c := range w.Changes {
		fmt.Fprintf(sum, "%q %s %x\n", c.Path, c.After.GitMode(), c.After.Hash)
	}
	return hex.EncodeToString(sum.Sum(nil)[:16])
}

// Work compares the task's tree with the base. It reads only the files that may have changed, and needs no lease.
// Until the base has been settled, there is none.
func (b *Base) Work(ctx context.Context) (*Work, error) {
	work := &Work{}
	if !b.IsSettled {
		return work, nil
	}
	rules := newRules(b.folder.Project, b.Dirs)
	defer rules.close()
	found, others, err := b.scanCopy(ctx, rules, b.Tree())
	if err != nil {
		return nil, err
	}
	for _, rel := range others {
		if _, wasThere := slices.BinarySearch(b.CopiedOthers, rel); !wasThere {
			work.LeftOut = append(work.LeftOut, rel)
		}
	}
	for _, rel := range pathsOf(b.Copied, found) {
		before, after := b.Files[rel], found[rel]
		copied := b.Copied[rel]
		if after.Same(copied) || after.Same(before) {
			continue
		}
		if wasHidden := before.Exists && !copied.Exists; wasHidden || !rules.isSource(rel, false) {
			work.LeftOut = append(work.LeftOut, rel)
			continue
		}
		if !copied.Same(before) {
			after, err = withoutMending(before, copied, after)
		}
		if err != nil {
			return nil, err
		}
		work.Changes = append(work.Changes, Change{Path: rel, Before: before, After: after})
	}
	slices.Sort(work.LeftOut)
	return work, nil
}

// withoutMending takes what was done to a file in making the copy out of the task's version, unless the task has
// changed those very lines.
func withoutMending(before, copied, after File) (File, error) {
	if !before.Exists || !after.Exists {
		return after, nil
	}
	merged, isClean, err := merge(linediff.Merger{Adjacent: true}, copied, before, after)
	if !isClean {
		return after, err
	}
	return merged, err
}
