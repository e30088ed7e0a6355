package ready

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/policy"
	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/sandbox"
	"github.com/exarch-go/exarch/sandbox/guard"
)

// This file makes a stage as an overlay at the project's own path, over the project's snapshot.

// errNoOverlay says that the stage must be made in another way.
var errNoOverlay = errors.New("no overlay can be mounted here")

// mayOverlay reports whether an overlay is worth trying.
func (s *Stager) mayOverlay(request StageRequest) bool {
	source := s.options.Source
	if s.hasNoOverlays.Load() || grant.Within(s.cache(), source) {
		return false
	}
	return request.World.CanOverlay(source, request.Sealed)
}

// snapshot returns the one for the next stage to lie over. In a lasting overlay that is the overlay's own lower layer,
// which costs nothing to make, until too much would have to be copied each time.
func (s *Stager) snapshot() snapshot {
	own := snapshot(policy.Snapshot(s.cache(), cmp.Or(s.options.Tree, s.options.Source)))
	lower := snapshot(s.options.Snapshot)
	if lower == "" || s.hasOutgrown.Load() || state.Exists(own.tree()) || !state.Exists(lower.tree()) {
		return own
	}
	return lower
}

// overlayFiles makes the stage as an overlay.
func (s *Stage) overlayFiles(ctx context.Context, request StageRequest) error {
	stager := s.stager
	source := stager.options.Source
	c := Copy{World: request.World, Source: source, Dir: source, stageCache: stager.cache()}
	shared := stager.snapshot()
	pending, err := s.join(ctx, c, shared)
	if err != nil {
		return err
	}

	overlay, err := c.layOut(ctx, s.site.dir, shared.tree())
	if err != nil {
		return err
	}
	options := guard.StageOptions{Source: source, Dir: source, Overlay: overlay, Sealed: request.Sealed}
	s.World, err = request.World.Stage(options)
	if err != nil {
		return errNoOverlay
	}
	s.Root = source
	s.HostRoot = s.World.HostPath(source)
	root, err := os.OpenRoot(s.HostRoot)
	if err != nil {
		return err
	}
	defer root.Close()

	if pending != nil {
		room := roomFor(s.site.dir, pending.Root.size())
		s.Gaps, err = c.update(ctx, root, pending, room, stager.installPatience)
		if err != nil {
			return err
		}
		if string(shared) == stager.options.Snapshot && DiskUse(overlay.Upper) > mostUnshared(pending.Root.size()) {
			stager.hasOutgrown.Store(true)
		}
	}
	c.addPlaceholders(root)
	_, err = c.edit(root, request.Edits)
	return err
}

// join gives the stage a site among those that use a snapshot, which it first brings up to date if there are none.
// Otherwise it returns the snapshot's index, and the stage must bring its own files up to date.
func (s *Stage) join(ctx context.Context, c Copy, shared snapshot) (pending *index, err error) {
	lock, err := shared.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer lock.Release()
	isInUse := shared.isInUse()
	s.site, err = s.stager.newSite(shared.stages())
	if err != nil {
		return nil, err
	}
	if !state.Exists(shared.tree()) {
		// Making a snapshot takes long, so first see that it would be of use.
		if err := c.tryOverlay(filepath.Join(s.site.dir, "trial")); err != nil {
			return nil, errNoOverlay
		}
		if err := os.Mkdir(shared.tree(), 0o700); err != nil {
			return nil, err
		}
	}

	x := shared.readIndex()
	defer func() { shared.noteUse(x.Root.size()) }()
	if string(shared) == s.stager.options.Snapshot {
		x.Root.copyOfItself()
		return x, nil
	}
	if isInUse {
		return x, nil
	}
	if pruneSnapshots(s.stager.cache()) {
		s.stager.emptyTrash()
	}
	tree, err := os.OpenRoot(shared.tree())
	if err != nil {
		return nil, err
	}
	defer tree.Close()
	s.Gaps, err = c.update(ctx, tree, x, roomFor(shared.tree(), x.Root.size()), s.stager.installPatience)
	// What an update that was cut short has copied need not be copied again.
	return nil, errors.Join(err, shared.writeIndex(x))
}

// tryOverlay mounts one that has nothing in it, with its directories in dir.
func (c Copy) tryOverlay(dir string) error {
	overlay, err := c.newOverlay(dir, filepath.Join(dir, "lower"))
	if err != nil {
		return err
	}
	if err := os.Mkdir(overlay.Lower, 0o700); err != nil {
		return err
	}
	trial, err := c.World.Stage(guard.StageOptions{Source: c.Source, Dir: c.Source, Overlay: overlay})
	if err != nil {
		return err
	}
	return trial.Close()
}

// newOverlay makes an overlay's own directories in dir.
func (c Copy) newOverlay(dir, lower string) (*sandbox.Overlay, error) {
	upper, work := filepath.Join(dir, "upper"), filepath.Join(dir, "work")
	overlay := &sandbox.Overlay{At: c.Source, Lower: lower, Upper: upper, Work: work, Borrowed: map[string]string{}}
	return overlay, errors.Join(os.MkdirAll(upper, 0o755), os.MkdirAll(work, 0o700))
}

// layOut is newOverlay, but also puts the stage's repository in the upper tree.
func (c Copy) layOut(ctx context.Context, dir, lower string) (*sandbox.Overlay, error) {
	overlay, err := c.newOverlay(dir, lower)
	if err != nil {
		return nil, err
	}
	upper, err := os.OpenRoot(overlay.Upper)
	if err != nil {
		return nil, err
	}
	defer upper.Close()
	loans, err := c.copyRepository(ctx, upper)
	if err != nil {
		return nil, err
	}
	for _, loan := range loans {
		// The original's objects are under the overlay, so they are shown at another path.
		rel := path.Join(path.Dir(loan.to), "borrowed-objects")
		overlay.Borrowed[c.inSource(rel)] = loan.from
		if err := errors.Join(upper.Mkdir(rel, 0o777), loan.lend(upper, c.inSource(rel))); err != nil {
			return nil, err
		}
	}
	return overlay, nil
}
