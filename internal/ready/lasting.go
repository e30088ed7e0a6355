package ready

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/sandbox"
	"github.com/exarch-go/exarch/sandbox/guard"
)

// A Lasting is a copy that outlives the process which makes it, for a background task to work in. Its paths are real.
// Only one process at a time may make it, open it or remove it.
//
// It is either portable, a directory of real files with their paths mended, or an overlay that is mounted at the
// original's path. Either way Tree has all the sources as ordinary files, so no work depends on a cache or a mount.
type Lasting struct {
	// Source is the root of the original, and Tree that of the copy. The directory above Tree is the copy's alone.
	Source, Tree string
	// Cache is exarch's own directory in the user's cache.
	Cache string
}

// A LastingRequest says how to make a lasting copy.
type LastingRequest struct {
	// World is the grant under which the original is read.
	World *guard.World
	// MayOverlay says that the caller could mount an overlay.
	MayOverlay bool
	// Ignored are the outermost paths of the original that are no sources, in order.
	Ignored []string
	// Edits is called once the files have been copied. It returns the edits that give Tree the sources it should have.
	Edits func() ([]Edit, error)
}

const layoutVersion = 1

// A Layout is what is known of a lasting copy that has been made.
type Layout struct {
	Version int `json:"version"`
	// Made is when the copy was finished. Whatever has changed in it since is the task's doing.
	Made time.Time `json:"made"`
	// Snapshot is the directory of an overlay's lower layer, and Sum stands for the files in that.
	Snapshot string `json:"snapshot,omitempty"`
	Sum      uint64 `json:"sum,omitempty"`
	// Objects are the directories outside the copy from which its git reads.
	Objects []string `json:"objects,omitempty"`
	// Borrowed maps those of them that are mounts to the original's directories.
	Borrowed map[string]string `json:"borrowed,omitempty"`
	// Lacked are the ignored paths that a portable copy was not given, as when the grant hides them.
	Lacked []string `json:"lacked,omitempty"`
	// Edited and Gaps are as in a [Report].
	Edited []string `json:"edited,omitempty"`
	Gaps   []Gap    `json:"gaps,omitempty"`
}

// IsOverlay reports whether the copy must be mounted to be whole.
func (layout *Layout) IsOverlay() bool { return layout.Snapshot != "" }

// home holds all of the copy.
func (l Lasting) home() string { return filepath.Dir(l.Tree) }

// Own is the directory with all that the copy keeps beside its files. No program may write there.
func (l Lasting) Own() string { return l.Tree + ".exarch" }

func (l Lasting) own(name string) string { return filepath.Join(l.Own(), name) }

func (l Lasting) layoutFile() state.File {
	return state.File{Path: l.own("layout.json"), Version: layoutVersion, Remedy: "the task's files are in " + l.Tree}
}

// Layout returns an error that wraps [fs.ErrNotExist] if the copy has not been made, or only in part.
func (l Lasting) Layout() (*Layout, error) {
	layout := &Layout{}
	return layout, l.layoutFile().Read(layout)
}

// Make makes the copy afresh, in place of whatever there is of one.
func (l Lasting) Make(ctx context.Context, request LastingRequest) error {
	layout, err := l.makeFiles(ctx, request)
	if err != nil {
		return err
	}
	// A source that a power cut left empty would pass for the task's work.
	if err := syncSources(ctx, l.Tree, request.Ignored); err != nil {
		return err
	}
	return l.Finish(layout)
}

// Finish notes that nothing in the copy so far is the task's doing. Call it again after setup commands.
func (l Lasting) Finish(layout *Layout) error {
	layout.Version = layoutVersion
	layout.Made = time.Now()
	return l.layoutFile().Write(layout)
}

// makeFiles makes the copy as an overlay if it can.
func (l Lasting) makeFiles(ctx context.Context, request LastingRequest) (*Layout, error) {
	if request.MayOverlay {
		if layout, err := l.makeOverlay(ctx, request); !errors.Is(err, errNoOverlay) {
			return layout, err
		}
	}
	return l.makePortable(ctx, request)
}

// clear leaves the copy with an empty tree and nothing else. The caller must close the tree.
func (l Lasting) clear() (*os.Root, error) {
	if err := l.Remove(); err != nil {
		return nil, err
	}
	if err := errors.Join(os.MkdirAll(l.Tree, 0o700), os.MkdirAll(l.Own(), 0o700)); err != nil {
		return nil, err
	}
	return os.OpenRoot(l.Tree)
}

func (l Lasting) makePortable(ctx context.Context, request LastingRequest) (*Layout, error) {
	root, err := l.clear()
	if err != nil {
		return nil, err
	}
	defer root.Close()
	c := Copy{World: request.World, Source: l.Source, Dir: l.Tree, stageCache: l.Cache}
	report, err := c.Fill(ctx)
	if err != nil {
		return nil, err
	}
	layout := &Layout{}
	if err := l.giveRepository(ctx, c, root, layout); err != nil {
		return nil, err
	}

	// Filling has mended the sources as if git ignored them. The edits take that back, and they are mended more gently.
	edited, err := c.edit(root, request.Edits)
	if err != nil {
		return nil, err
	}
	mended, err := c.Mend(edited, func(string) bool { return false })
	layout.Edited = mended.Edited
	layout.Lacked = slices.DeleteFunc(slices.Clone(request.Ignored), func(rel string) bool {
		return state.Exists(c.inCopy(rel))
	})
	layout.Gaps = slices.DeleteFunc(report.Gaps, func(gap Gap) bool { return slices.Contains(edited, gap.Path) })
	return layout, err
}

// Overlay returns what to mount for a copy that is an overlay.
func (l Lasting) Overlay(layout *Layout) (*sandbox.Overlay, error) {
	overlay := &sandbox.Overlay{
		At:       l.Source,
		Lower:    snapshot(layout.Snapshot).tree(),
		Upper:    l.Tree,
		Work:     l.own("work"),
		Borrowed: layout.Borrowed,
		Lasting:  true,
	}
	return overlay, os.MkdirAll(overlay.Work, 0o700)
}

// Remove removes the copy, and the snapshots that only it had a use for. There need not be a copy.
func (l Lasting) Remove() error {
	// Without its layout, what a kill leaves of the copy is known not to be whole.
	if err := os.Remove(l.layoutFile().Path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := guard.RemoveTree(l.home()); err != nil {
		return fmt.Errorf("cannot remove the task's copy: %w", err)
	}
	l.releaseSnapshots()
	return nil
}
