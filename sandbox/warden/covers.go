//go:build linux && (amd64 || arm64)

package warden

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/exarch-go/exarch/grant"
)

// A cover is a mount that keeps a path in an allowed tree from being written or, if hidden, from being read too.
type cover struct {
	path   string
	hidden bool
	// inProject and tracked choose a stand-in for a hidden path.
	inProject, tracked bool
}

// missing lists the paths that exist and are not covered. Saving a file by
// rename, from outside, silently takes the mount off it.
func (m *mounts) missing(protect []string) (covers []cover) {
	wanted := slices.Clip(m.covers)
	for _, path := range protect {
		if m.view.At(path).Writable() {
			wanted = append(wanted, cover{path: path})
		}
	}
	for _, c := range wanted {
		mounted, err := hasMount(unix.AT_FDCWD, c.path, unix.AT_SYMLINK_NOFOLLOW)
		if err != nil {
			continue
		}
		// A mount that was there before, such as a container's, is no cover.
		if !mounted || !m.covered[c.path] {
			covers = append(covers, c)
		}
	}
	return covers
}

// renew covers what has lost its cover. Landlock forbids that to the cell's own thread.
func (m *mounts) renew(protect []string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	covers := m.missing(protect)
	if len(covers) == 0 {
		return nil
	}
	return m.inNamespace(func() error { return m.cover(covers) })
}

// inNamespace makes a change to the mounts from a thread that is not confined.
func (m *mounts) inNamespace(change func() error) error { return inNamespace(m.namespace, change) }

// cover puts covers on, each after those above it.
func (m *mounts) cover(covers []cover) error {
	slices.SortFunc(covers, func(a, b cover) int { return strings.Compare(a.path, b.path) })
	pinned := map[string]bool{}
	for _, c := range covers {
		err := m.pinAncestors(filepath.Dir(c.path), pinned)
		if err == nil {
			err = m.apply(c)
		}
		// A path that has come to lead through a link no longer names what the grant meant.
		if err != nil && !errors.Is(err, unix.ENOENT) && !errors.Is(err, unix.ELOOP) {
			return fmt.Errorf("protecting %s: %w", c.path, err)
		}
		m.covered[c.path] = err == nil
	}
	return nil
}

// apply mounts a cover.
func (m *mounts) apply(c cover) error {
	target, err := openPath(unix.AT_FDCWD, c.path)
	if err != nil {
		return err
	}
	defer unix.Close(target)

	tree, err := m.treeFor(c, target)
	if err != nil {
		return err
	}
	defer unix.Close(tree)
	if err := attach(tree, target); err != nil {
		return err
	}
	if _, err := os.Lstat(c.path); err == nil && !isMountPoint(c.path) {
		return errors.New("it changed while it was being covered")
	}
	return nil
}

// treeFor returns what to mount on a cover's target: a read-only copy of it or, if it is hidden, something that gives
// even root nothing to read.
func (m *mounts) treeFor(c cover, target int) (int, error) {
	const attributes = unix.MOUNT_ATTR_RDONLY | unix.MOUNT_ATTR_NODEV
	kind := fileType(target)
	if !c.hidden || kind == unix.S_IFLNK {
		return clone(target, "", attributes)
	}
	if c.tracked {
		// Not every file system can be under an overlay. Git then fails on the path, and says why.
		if tree, err := m.outline(c.path); err == nil {
			return tree, nil
		}
	}

	switch {
	case kind != unix.S_IFDIR:
		return clone(unix.AT_FDCWD, os.DevNull, attributes) // a device, on a mount that allows none
	case c.inProject && !c.tracked:
		return emptyDir()
	}
	return clone(unix.AT_FDCWD, "/proc/1/fdinfo", attributes) // closed to all who may not trace the warden
}

// pinAncestors keeps a directory above a covered path, and those above it, from being renamed,
// which would free the name. No directory can be renamed while it has a mount on it
// anywhere in the namespace. The pin goes on the tree that lies under the bind, out
// of sight, so that files can still be renamed into and out of the directory.
func (m *mounts) pinAncestors(dir string, pinned map[string]bool) error {
	above := filepath.Dir(dir)
	if dir == above || pinned[dir] || !m.view.At(above).Writable() {
		return nil
	}
	pinned[dir] = true
	if err := m.pinAncestors(above, pinned); err != nil {
		return err
	}
	if isMountPoint(dir) {
		return nil
	}

	target, err := m.openUnderBind(dir)
	if err != nil {
		return err
	}
	defer unix.Close(target)
	if pinnedBefore, _ := hasMount(target, "", unix.AT_EMPTY_PATH); pinnedBefore {
		return nil
	}
	tree, err := clone(target, "", 0)
	if err != nil {
		return err
	}
	defer unix.Close(tree)
	return attach(tree, target)
}

// openUnderBind opens a directory in the tree that lies under the innermost writable bind above it, if there is one.
func (m *mounts) openUnderBind(dir string) (int, error) {
	for _, b := range slices.Backward(m.binds) {
		if b.writable && b.exists() && grant.Within(filepath.Dir(dir), b.path) {
			return openPath(b.under, dir[len(b.path)+1:])
		}
	}
	return openPath(unix.AT_FDCWD, dir)
}
