package ready

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/exarch-go/exarch/internal/policy"
	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/internal/trash"
	"github.com/exarch-go/exarch/sandbox"
	"github.com/exarch-go/exarch/sandbox/guard"
)

// This file makes a lasting copy as an overlay.
//
// Its lower layer is a snapshot of the ignored files alone, which it pins for as long as it exists. That is not the
// stages' snapshot, which would then never be brought up to date. A new copy shares the project's newest such snapshot,
// and takes what has changed since into its own tree. If that is much, it makes another.

// mostUnshared is how many bytes an overlay may have to copy before it is worth making a snapshot of some size anew.
func mostUnshared(snapshotSize int64) int64 { return max(32<<20, snapshotSize/5) }

func nothingUnshared(int64) int64 { return 0 }

// makeOverlay fails with errNoOverlay if the copy must be made in another way.
func (l Lasting) makeOverlay(ctx context.Context, request LastingRequest) (*Layout, error) {
	upper, err := l.clear()
	if err != nil {
		return nil, err
	}
	defer upper.Close()
	c := Copy{World: request.World, Source: l.Source, Dir: l.Source, stageCache: l.Cache}
	// Making a snapshot takes long, so first see that it would be of use.
	if len(l.snapshots()) == 0 && l.tryOverlay(c) != nil {
		return nil, errNoOverlay
	}

	layout := &Layout{}
	u, live, err := l.pinSnapshot(ctx, c, request.Ignored, mostUnshared, layout)
	if err != nil {
		return nil, err
	}
	if err := l.copyDifference(ctx, u, live, layout); err != nil {
		return nil, err
	}
	if err := l.giveRepository(ctx, c, upper, layout); err != nil {
		return nil, err
	}
	_, err = c.edit(upper, request.Edits)
	return layout, err
}

func (l Lasting) tryOverlay(c Copy) error {
	defer guard.RemoveTree(l.own("trial"))
	return c.tryOverlay(l.own("trial"))
}

// copyDifference gives the upper tree all in which the original differs from the snapshot. It writes through a mount,
// so that the kernel marks what is to be absent.
func (l Lasting) copyDifference(ctx context.Context, u *updater, live *entry, layout *Layout) error {
	// A mount that does not sync leaves a mark in its work directory, so this one has its own.
	work := l.own("first-work")
	if err := os.Mkdir(work, 0o700); err != nil {
		return err
	}
	defer guard.RemoveTree(work)
	overlay := &sandbox.Overlay{At: l.Source, Lower: snapshot(layout.Snapshot).tree(), Upper: l.Tree, Work: work}
	mounted, err := u.World.Stage(guard.StageOptions{Source: l.Source, Dir: l.Source, Overlay: overlay})
	if err != nil {
		return errNoOverlay
	}
	defer mounted.Close()
	u.to, err = os.OpenRoot(mounted.HostPath(l.Source))
	if err != nil {
		return err
	}
	defer u.to.Close()
	layout.Gaps, err = u.run(ctx, live)
	return err
}

// snapshotPrefix starts the paths of the snapshots that a project's lasting copies use.
func (l Lasting) snapshotPrefix() string { return policy.Snapshot(l.Cache, l.Source) + ".tasks" }

// snapshots lists them, the newest last.
func (l Lasting) snapshots() (all []snapshot) {
	prefix := l.snapshotPrefix()
	for _, tree := range state.Glob(filepath.Dir(prefix), filepath.Base(prefix)+"-*/tree") {
		all = append(all, snapshot(filepath.Dir(tree)))
	}
	return all
}

func (l Lasting) newSnapshot() snapshot {
	return snapshot(fmt.Sprintf("%s-%016x", l.snapshotPrefix(), time.Now().UnixNano()))
}

// pinSnapshot chooses the copy's lower layer, and notes it in the layout. That lacks at most so many bytes of the
// ignored files. It returns an updater with the layer's index, and the original as it found it.
func (l Lasting) pinSnapshot(
	ctx context.Context, c Copy, ignored []string, mayLack func(size int64) int64, layout *Layout,
) (u *updater, live *entry, err error) {
	var taken int64
	if all := l.snapshots(); len(all) > 0 {
		_, taken = all[len(all)-1].lastUse()
	}
	u, live, err = l.survey(ctx, c, taken)
	if err != nil {
		return nil, nil, err
	}
	// Copies that start together wait here for the first to make the snapshot.
	turn, err := snapshot(l.snapshotPrefix()).lock(ctx)
	if err != nil {
		return nil, nil, err
	}
	defer turn.Release()

	shared := l.newSnapshot()
	if all := l.snapshots(); len(all) > 0 {
		shared = all[len(all)-1]
	}
	wanted := live.only(ignored)
	pinned, err := l.pinIfItServes(ctx, shared, u, wanted, mayLack)
	if err == nil && !pinned {
		shared = l.newSnapshot()
		_, err = l.pinIfItServes(ctx, shared, u, wanted, mayLack)
	}
	if err != nil {
		return nil, nil, err
	}
	layout.Snapshot = string(shared)
	layout.Sum = u.index.Root.sum()
	return u, live, nil
}

// survey lists the original, of which a snapshot has taken so many bytes already.
func (l Lasting) survey(ctx context.Context, c Copy, taken int64) (u *updater, live *entry, err error) {
	u = c.newUpdater(roomFor(l.Cache, taken), installPatience)
	// These are where it tries whether files can be cloned.
	u.index = &index{}
	u.to, err = os.OpenRoot(l.Own())
	if err != nil {
		return nil, nil, err
	}
	defer u.to.Close()
	live, err = u.surveyAtRest(ctx)
	return u, live, err
}

// pinIfItServes pins a snapshot that lacks little of what is wanted, or that nobody uses and so can be made to.
func (l Lasting) pinIfItServes(
	ctx context.Context, shared snapshot, u *updater, wanted *entry, mayLack func(size int64) int64,
) (pinned bool, err error) {
	lock, err := shared.lock(ctx)
	if err != nil {
		return false, err
	}
	defer lock.Release()
	if err := os.MkdirAll(shared.tree(), 0o700); err != nil {
		return false, err
	}
	clones := u.index.Clones
	u.index = shared.readIndex()
	u.index.Clones = clones
	defer func() { shared.noteUse(u.index.Root.size()) }()

	if !shared.isInUse() {
		err = l.updateSnapshot(ctx, shared, u, wanted)
	} else if u.index.Root.lacks(wanted) > mayLack(u.index.Root.size()) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return true, shared.pin(l.home())
}

func (l Lasting) updateSnapshot(ctx context.Context, shared snapshot, u *updater, wanted *entry) (err error) {
	if pruneSnapshots(l.Cache) {
		trash.Empty(l.Cache)
	}
	u.to, err = os.OpenRoot(shared.tree())
	if err != nil {
		return err
	}
	defer u.to.Close()
	err = u.apply(ctx, wanted)
	return errors.Join(err, shared.writeIndex(u.index))
}

// IsIntact reports whether an overlay's lower layer is as it was. A cleaner of caches may have been at it.
func (l Lasting) IsIntact(ctx context.Context, layout *Layout) (bool, error) {
	shared := snapshot(layout.Snapshot)
	lock, err := shared.lock(ctx)
	if err != nil {
		return false, err
	}
	defer lock.Release()
	if !state.Exists(shared.tree()) || shared.readIndex().Root.sum() != layout.Sum {
		return false, nil
	}
	return true, shared.pin(l.home())
}

// ReplaceSnapshot puts an overlay that is not intact over the original's ignored files as they are now.
// Its own tree stays as it is.
func (l Lasting) ReplaceSnapshot(ctx context.Context, request LastingRequest, layout *Layout) error {
	snapshot(layout.Snapshot).unpin(l.home())
	c := Copy{World: request.World, Source: l.Source, Dir: l.Source, stageCache: l.Cache}
	if _, _, err := l.pinSnapshot(ctx, c, request.Ignored, nothingUnshared, layout); err != nil {
		return err
	}
	return l.layoutFile().Write(layout)
}

// releaseSnapshots removes those that no copy needs, but for the newest, which the next copy will.
func (l Lasting) releaseSnapshots() {
	all := l.snapshots()
	for i, shared := range all {
		shared.unpin(l.home())
		if i < len(all)-1 && shared.discard(l.Cache) {
			os.Remove(shared.lockFile())
			trash.Empty(l.Cache)
		}
	}
}

// only returns a tree with some paths, all that is below them, and the directories that lead to them.
// The paths are in order.
func (e *entry) only(paths []string) *entry {
	kept := &entry{rel: e.rel, info: e.info}
	for _, child := range e.children {
		if _, isWanted := slices.BinarySearch(paths, child.rel); isWanted {
			kept.children = append(kept.children, child)
		} else if below := child.only(paths); len(below.children) > 0 {
			kept.children = append(kept.children, below)
		}
	}
	return kept
}

// lacks returns about how many bytes would have to be copied for h, which may be nil, to have all that e does.
func (h *held) lacks(e *entry) (bytes int64) {
	if !h.isCopyOf(e.info) {
		bytes = max(e.info.Size(), block)
		h = &held{}
	}
	for _, child := range e.children {
		bytes += h.Entries[child.info.Name()].lacks(child)
	}
	return bytes
}

// sum changes when a file below h is made, removed or cut short.
func (h *held) sum() uint64 {
	if !h.Mode.IsDir() {
		return h.Own.Inode*31 + uint64(h.Own.Size)
	}
	total := uint64(1)
	for _, child := range h.Entries {
		total += child.sum()
	}
	return total
}
