package ready

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"sync/atomic"
	"time"

	"github.com/exarch-go/exarch/internal/filestamp"
	"github.com/exarch-go/exarch/internal/nolinks"
	"github.com/exarch-go/exarch/internal/reflink"
	"github.com/exarch-go/exarch/internal/walk"
)

// This file brings a tree that an index describes up to date with the original.

// An updater is one call of update.
type updater struct {
	*filler
	to    *os.Root
	index *index
	// deadline is when to stop waiting for an installation to end.
	deadline time.Time
	// changedPackages says that an installed package has been changed since the last survey.
	changedPackages atomic.Bool
}

// update makes a tree the same as the original, and the index true of it, also if it fails.
// The tree may take so many bytes, unless its files can be cloned.
func (c Copy) update(ctx context.Context, to *os.Root, x *index, room int64, patience time.Duration) ([]Gap, error) {
	u := c.newUpdater(room, patience)
	u.to = to
	u.index = x
	live, err := u.surveyAtRest(ctx)
	if err != nil {
		return nil, err
	}
	return u.run(ctx, live)
}

// newUpdater returns one that can survey. It needs a tree and an index for anything else.
func (c Copy) newUpdater(room int64, patience time.Duration) *updater {
	return &updater{filler: &filler{Copy: c, room: room}, deadline: time.Now().Add(patience)}
}

// run is update, for a caller that has surveyed the original.
func (u *updater) run(ctx context.Context, live *entry) (gaps []Gap, err error) {
	for range attempts + 1 {
		if err := u.apply(ctx, live); err != nil {
			return nil, err
		}
		// Packages belong together, so they count only once a second look has found them the same.
		if !u.changedPackages.Swap(false) {
			return u.sortedGaps(), nil
		}
		live, err = u.surveyAtRest(ctx)
		if err != nil {
			return nil, err
		}
	}
	return nil, errors.New("its installed packages kept changing; try again when nothing is installing any")
}

// surveyAtRest lists the original, once no packages are being installed. At the deadline it leaves those out.
func (u *updater) surveyAtRest(ctx context.Context) (*entry, error) {
	for {
		u.report.Gaps = nil
		began := time.Now()
		root, err := u.surveyAll(ctx)
		if err != nil {
			return nil, err
		}
		busy := installing(root, began)
		if len(busy) == 0 || began.After(u.deadline) {
			for _, packages := range busy {
				u.noteGap(packages.rel, "packages were being installed there")
				root.leaveOut(packages)
			}
			return root, nil
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(quietTime / 2):
		}
	}
}

// surveyAll lists as much of the original as there is room for.
func (u *updater) surveyAll(ctx context.Context) (*entry, error) {
	info, err := nolinks.Lstat(u.Source)
	if err != nil {
		return nil, err
	}
	root := &entry{rel: ".", info: info}
	var loads []*load
	for _, top := range u.list(".", func(fs.DirEntry) bool { return true }) {
		loads = append(loads, u.survey(ctx, top))
	}
	slices.SortFunc(loads, func(a, b *load) int { return cmp.Compare(a.bytes.Load(), b.bytes.Load()) })
	room := u.room
	for _, l := range loads {
		switch {
		case l.count.Load() > maxEntries:
			u.noteGap(l.top.rel, tooManyFiles)
		case l.bytes.Load() <= room:
			room -= l.bytes.Load()
			root.children = append(root.children, l.top)
		case u.clones(l.top):
			root.children = append(root.children, l.top)
		default:
			u.noteGap(l.top.rel, l.lacksRoom())
		}
	}
	return root, context.Cause(ctx)
}

// clones reports whether one file of a tree can be cloned, and so, in all likelihood, the others.
func (u *updater) clones(e *entry) bool {
	// Nothing can be cloned into an overlay, but there only the difference is copied.
	if u.index.Clones {
		return true
	}
	for e.info.IsDir() && len(e.children) > 0 {
		e = slices.MaxFunc(e.children, func(a, b *entry) int { return cmp.Compare(a.info.Size(), b.info.Size()) })
	}
	from, err := open(u.inSource(e.rel))
	if err != nil {
		return false
	}
	defer from.Close()
	const name = ".exarch-clone"
	defer u.to.Remove(name)
	u.index.Clones = reflink.Clone(from, u.to, name, 0o600) == nil
	return u.index.Clones
}

// leaveOut takes an entry out of the tree below e.
func (e *entry) leaveOut(unwanted *entry) {
	e.children = slices.DeleteFunc(e.children, func(child *entry) bool { return child == unwanted })
	for _, child := range e.children {
		child.leaveOut(unwanted)
	}
}

// A pair is a directory as the original has it, and as the tree does.
type pair struct {
	live *entry
	held *held
}

func (u *updater) apply(ctx context.Context, root *entry) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	walk.Parallel([]pair{{live: root, held: u.index.Root}}, func(dir pair) (dirs []pair) {
		if err := u.updateDir(ctx, dir); err != nil {
			stop(fmt.Errorf("copying %s: %w", dir.live.rel, err))
			return nil
		}
		for _, child := range dir.live.children {
			if child.info.IsDir() {
				dirs = append(dirs, pair{live: child, held: dir.held.Entries[child.info.Name()]})
			}
		}
		return dirs
	})
	return context.Cause(ctx)
}

// differences returns the names in a directory that must go, and the entries that must then be made.
func (p pair) differences() (stale []string, missing []*entry) {
	for _, child := range p.live.children {
		if !p.held.Entries[child.info.Name()].isCopyOf(child.info) {
			missing = append(missing, child)
		}
	}
	if len(p.live.children)-len(missing) == len(p.held.Entries) {
		return nil, missing
	}
	isCurrent := map[string]bool{}
	for _, child := range p.live.children {
		isCurrent[child.info.Name()] = p.held.Entries[child.info.Name()].isCopyOf(child.info)
	}
	for name := range p.held.Entries {
		if !isCurrent[name] {
			stale = append(stale, name)
		}
	}
	return stale, missing
}

// isCopyOf is true of any two directories.
func (h *held) isCopyOf(info fs.FileInfo) bool {
	return h != nil && h.Mode.Type() == info.Mode().Type() && (info.IsDir() || h.Original == filestamp.Of(info))
}

// updateDir brings one directory's own entries up to date.
func (u *updater) updateDir(ctx context.Context, p pair) error {
	stale, missing := p.differences()
	mode := fs.ModeDir | p.live.info.Mode().Perm() | 0o700
	if len(stale)+len(missing) == 0 && p.held.Mode == mode {
		return nil
	}
	u.index.changed.Store(true)
	dir, err := u.to.OpenRoot(p.live.rel)
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := dir.Chmod(".", mode.Perm()); err != nil {
		return err
	}
	p.held.Mode = mode
	if p.held.Entries == nil {
		p.held.Entries = map[string]*held{}
	}

	for _, name := range stale {
		if err := dir.RemoveAll(name); err != nil {
			return err
		}
		delete(p.held.Entries, name)
		u.noteChange(path.Join(p.live.rel, name))
	}
	for _, child := range missing {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		made, err := u.make(child, dir)
		if err != nil {
			return err
		}
		if made != nil {
			p.held.Entries[child.info.Name()] = made
			u.noteChange(child.rel)
		}
	}
	p.held.Own, err = stampIn(dir, ".")
	return err
}

func (u *updater) noteChange(rel string) {
	if isInstalled(rel) {
		u.changedPackages.Store(true)
	}
}

func stampIn(dir *os.Root, name string) (filestamp.Stamp, error) {
	info, err := dir.Lstat(name)
	if err != nil {
		return filestamp.Stamp{}, err
	}
	return filestamp.Of(info), nil
}

// make copies one entry as it is, and a directory as an empty one. It returns nil if the original cannot be read.
func (u *updater) make(e *entry, dir *os.Root) (*held, error) {
	name := e.info.Name()
	made := &held{Mode: e.info.Mode().Type()}
	if e.info.IsDir() {
		return made, dir.Mkdir(name, 0o700)
	}
	made.Original = filestamp.Of(e.info).Settled()

	var err error
	if e.info.Mode().IsRegular() {
		err = u.copyAsItIs(e, dir)
	} else if target, ok := u.readLink(e); ok {
		err = dir.Symlink(target, name)
	}
	if err != nil {
		return nil, err
	}
	made.Own, err = stampIn(dir, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return made, err
}

func (u *updater) copyAsItIs(e *entry, dir *os.Root) error {
	from, err := open(u.inSource(e.rel))
	if err != nil {
		u.noteUnread(e.rel, err)
		return nil
	}
	defer from.Close()
	file, err := dir.OpenFile(e.info.Name(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, from)
	if err := errors.Join(err, file.Chmod(e.info.Mode().Perm()), file.Close()); err != nil {
		return err
	}
	return dir.Chtimes(e.info.Name(), e.info.ModTime(), e.info.ModTime())
}
