//go:build linux && (amd64 || arm64)

package warden

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/sandbox"
)

// An overlay is mounted once, in the namespace that all of a warden's cells start from.
// To the rest of the warden it is then just the tree at that path.

// WithOverlay implements [sandbox.Overlayer].
func (b *backend) WithOverlay(hooks sandbox.Hooks, overlay sandbox.Overlay) (sandbox.Backend, *os.File, error) {
	if _, err := b.Level(); err != nil || !b.setup.Namespaces || b.Launch != nil {
		return nil, nil, errors.New("an overlay needs the namespaces sandbox")
	}
	overlaid := &backend{Options: b.Options, probed: b.probed, setup: b.setup, level: b.level}
	overlaid.Hooks = hooks
	overlaid.setup.Overlay = &overlay
	overlaid.level.Announces = false // the host would look for a program's paths among the machine's files
	r, err := startRemote(overlaid.setup, overlaid.Options)
	if err != nil {
		return nil, nil, err
	}
	overlaid.wardens = map[bool]*remote{false: r}

	_, answered := r.link.request(message{Op: opOverlay})
	if a := <-answered; len(a.files) == 1 {
		return overlaid, os.NewFile(uintptr(a.files[0]), overlay.At), nil
	}
	r.close()
	return nil, nil, errors.New("the sandbox did not hand over its overlay")
}

// sendOverlay answers a request with a handle on the overlay's root.
func (w *warden) sendOverlay(id uint64) {
	root, err := openPath(unix.AT_FDCWD, w.Overlay.At)
	if err != nil {
		w.link.send(message{ID: id, Error: err.Error()})
		return
	}
	defer unix.Close(root)
	w.link.send(message{ID: id}, root)
}

func mountOverlay(overlay *sandbox.Overlay) error {
	// Without these attributes the kernel mounts all the same, and then fails to replace a directory.
	if err := unix.Setxattr(overlay.Work, "user.exarch", []byte("tried"), 0); err != nil {
		return fmt.Errorf("setting an extended attribute: %w", err)
	}
	// What is borrowed may lie under the overlay, so it is taken first.
	borrowed := map[string]int{}
	for at, from := range overlay.Borrowed {
		tree, err := clone(unix.AT_FDCWD, from, unix.MOUNT_ATTR_RDONLY)
		if err != nil {
			return fmt.Errorf("binding %s: %w", from, err)
		}
		defer unix.Close(tree)
		borrowed[at] = tree
	}

	options := "userxattr"
	if !overlay.Lasting {
		options += ",volatile" // which spares every sync, that of the whole disk at the end included
	}
	layers := map[string]string{"lowerdir": overlay.Lower, "upperdir": overlay.Upper, "workdir": overlay.Work}
	for name, path := range layers {
		dir, err := openPath(unix.AT_FDCWD, path)
		if err != nil {
			return fmt.Errorf("opening %s: %w", path, err)
		}
		defer unix.Close(dir)
		options += "," + name + "=" + handle(dir).path() // which, unlike the real path, needs no quoting
	}
	if err := unix.Mount("overlay", overlay.At, "overlay", unix.MS_NOSUID|unix.MS_NODEV, options); err != nil {
		return err
	}
	// The kernel makes these with no permissions, which would stop a user's `rm -r`.
	for _, dir := range []string{"work", "work/incompat", "work/incompat/volatile"} {
		os.Chmod(filepath.Join(overlay.Work, dir), 0o700)
	}
	if err := unix.Access(overlay.At, unix.W_OK); err != nil {
		return err // the kernel falls back to mounting it read-only
	}
	for at, tree := range borrowed {
		if err := attachAt(tree, at); err != nil {
			return fmt.Errorf("binding %s: %w", at, err)
		}
	}
	return nil
}

// prepareRename lets a program rename a directory that comes from an overlay's lower tree.
//
// In a user namespace the kernel refuses that with EXDEV, which few programs expect within one tree. It does rename a
// directory that is wholly in the upper one, so the directory is moved there first. The call itself then goes on, for
// the kernel to judge.
func (k *call) prepareRename(write sandbox.Write, s setup, raising *sync.Mutex) {
	overlay := cmp.Or(s.Overlay, s.Over)
	if overlay == nil || (write.Kind != sandbox.Rename && write.Kind != sandbox.Exchange) {
		return
	}
	raising.Lock()
	defer raising.Unlock()
	k.raise(overlay, write.From)
	if write.Kind == sandbox.Exchange {
		k.raise(overlay, write.Path)
	}
}

// raise moves a directory to the upper tree, if it is in the lower one and the caller may change all of it.
func (k *call) raise(overlay *sandbox.Overlay, path string) {
	below, inOverlay := strings.CutPrefix(path, overlay.At+"/")
	if !inOverlay {
		return
	}
	if info, err := os.Lstat(filepath.Join(overlay.Lower, below)); err != nil || !info.IsDir() {
		return
	}
	isUnwritable := func(r grant.Region) bool { return !r.Writable() }
	if !k.writable(filepath.Dir(path)) || !k.writable(path) || slices.ContainsFunc(k.view.Below(path), isUnwritable) {
		return
	}

	parent, err := openPath(unix.AT_FDCWD, filepath.Dir(path))
	if err != nil {
		return
	}
	defer unix.Close(parent)
	name, interim := filepath.Base(path), ".exarch-"+rand.Text()
	if moveTree(parent, name, parent, interim, filepath.Join(overlay.Upper, below)) == nil {
		unix.Renameat2(parent, interim, parent, name, unix.RENAME_NOREPLACE)
	}
}

// moveTree is a rename that, where the kernel will not rename a directory, moves its entries one by one.
// After a failure it moves them back. inUpper is the path that from has in the upper tree, if it is there.
func moveTree(fromDir int, from string, toDir int, to, inUpper string) error {
	if err := unix.Renameat2(fromDir, from, toDir, to, unix.RENAME_NOREPLACE); err != unix.EXDEV {
		return err
	}
	old, err := openDirIn(fromDir, from)
	if err != nil {
		return err
	}
	defer old.Close()
	var stat unix.Stat_t
	if err := unix.Fstat(int(old.Fd()), &stat); err != nil {
		return err
	}
	if err := unix.Mkdirat(toDir, to, 0o700); err != nil {
		return err
	}
	made, err := openDirIn(toDir, to)
	if err == nil {
		defer made.Close()
		err = moveEntries(old, made, inUpper)
	}
	if err == nil {
		unix.Fchmod(int(made.Fd()), stat.Mode&0o7777)
		err = unix.Unlinkat(fromDir, from, unix.AT_REMOVEDIR)
	}
	if err != nil {
		moveEntries(made, old, inUpper)
		unix.Unlinkat(toDir, to, unix.AT_REMOVEDIR)
	}
	return err
}

func moveEntries(from, to *os.File, inUpper string) error {
	entries, err := from.ReadDir(-1)
	if err != nil {
		return err
	}
	copyUp(int(from.Fd()), entries, inUpper)
	for _, entry := range entries {
		name := entry.Name()
		if err := moveTree(int(from.Fd()), name, int(to.Fd()), name, filepath.Join(inUpper, name)); err != nil {
			return err
		}
	}
	return nil
}

// copyUp has the kernel copy some files of a directory to the upper tree. It waits for each copy to reach the disk,
// and renames would do so one by one. A file for which this fails is left to its rename.
func copyUp(dir int, entries []os.DirEntry, inUpper string) {
	const together = 32
	var group errgroup.Group
	group.SetLimit(together)
	for _, entry := range entries {
		// To open a file that a program has just written would look to undo like the user's doing.
		if _, err := os.Lstat(filepath.Join(inUpper, entry.Name())); err == nil || !entry.Type().IsRegular() {
			continue
		}
		group.Go(func() error {
			const flags = unix.O_WRONLY | unix.O_NOFOLLOW | unix.O_NONBLOCK | unix.O_CLOEXEC
			file, err := unix.Openat(dir, entry.Name(), flags, 0)
			if err != nil {
				return err
			}
			return unix.Close(file)
		})
	}
	group.Wait()
}

func openDirIn(dir int, name string) (*os.File, error) {
	fd, err := unix.Openat(dir, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), name), nil
}
