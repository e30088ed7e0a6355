//go:build linux && (amd64 || arm64)

package warden

import (
	"errors"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Programs that go through a whole project stop at a path that they cannot even look at, and git takes a tracked file
// that it cannot look at for changed. So a denied path in the project is covered by one of the stand-ins made here.

const standInAttributes = unix.MOUNT_ATTR_RDONLY | unix.MOUNT_ATTR_NODEV | unix.MOUNT_ATTR_NOEXEC

// marker is all that a denied directory seems to hold. It is a directory, since tools pass over an empty one.
const marker = "denied-by-exarch"

// ignoreAll keeps `git clean` and `git stash -u` from trying to remove a stand-in.
func ignoreAll(dir int) error {
	file, err := unix.Openat(dir, ".gitignore", unix.O_WRONLY|unix.O_CREAT|unix.O_CLOEXEC, 0o644)
	if err != nil {
		return err
	}
	defer unix.Close(file)
	_, err = unix.Write(file, []byte("*\n"))
	return err
}

// emptyDir returns a detached tree with nothing in it but the marker, which git ignores.
func emptyDir() (int, error) {
	tree, err := newFileSystem("tmpfs", "mode", "0755")
	if err != nil {
		return -1, err
	}
	err = errors.Join(unix.Mkdirat(tree, marker, 0o755), ignoreAll(tree))
	if err == nil {
		err = unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH, &unix.MountAttr{Attr_set: standInAttributes})
	}
	if err != nil {
		unix.Close(tree)
		return -1, err
	}
	return tree, nil
}

// newFileSystem returns a detached file system of a kind, made with one option.
func newFileSystem(kind, option, value string) (int, error) {
	context, err := unix.Fsopen(kind, unix.FSOPEN_CLOEXEC)
	if err != nil {
		return -1, err
	}
	defer unix.Close(context)

	if err := unix.FsconfigSetString(context, option, value); err != nil {
		return -1, err
	}
	if err := unix.FsconfigCreate(context); err != nil {
		return -1, err
	}
	return unix.Fsmount(context, unix.FSMOUNT_CLOEXEC, 0)
}

// workbench is where an outline is put together, in a mount namespace that no program sees.
// Any directory that is sure to exist would do.
const workbench = "/dev/pts"

// canary is a file in each outline's overlay, on which the refusal to open files is tried.
const canary = ".exarch-canary"

// outline returns a detached tree that has a path's real names and attributes, and in which no file can be opened.
//
// It is part of an overlay. The kernel lets nobody do more to an overlay's files than its maker could, and this one's
// maker is a thread that Landlock lets open none.
func (m *mounts) outline(path string) (tree int, err error) {
	err = m.inNamespace(func() error {
		if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
			return err
		}
		parent, err := openPath(unix.AT_FDCWD, filepath.Dir(path))
		if err != nil {
			return err
		}
		defer unix.Close(parent)

		if err := mountClosedOverlay(parent); err != nil {
			return err
		}
		if _, err := os.ReadFile(filepath.Join(workbench, canary)); !errors.Is(err, unix.EACCES) {
			return errors.New("this kernel lets an overlay's files be read by others than its maker")
		}

		entry, err := openPath(unix.AT_FDCWD, filepath.Join(workbench, filepath.Base(path)))
		if err != nil {
			return err
		}
		defer unix.Close(entry)
		tree, err = clone(entry, "", standInAttributes)
		return err
	})
	return tree, err
}

// mountClosedOverlay puts an overlay of the canary and a directory on the workbench.
func mountClosedOverlay(dir int) error {
	if err := unix.Mount("tmpfs", workbench, "tmpfs", 0, ""); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(workbench, canary), []byte("readable"), 0o444); err != nil {
		return err
	}
	namespace, err := openOwnNamespace()
	if err != nil {
		return err
	}
	defer unix.Close(namespace)

	// A thread that Landlock confines may make a file system, though it may not mount one.
	var overlay int
	err = inNamespace(namespace, func() error {
		if err := forbidOpeningFiles(); err != nil {
			return err
		}
		overlay, err = newFileSystem("overlay", "lowerdir", workbench+":"+handle(dir).path())
		return err
	})
	if err != nil {
		return err
	}
	defer unix.Close(overlay)
	return attachAt(overlay, workbench)
}

// forbidOpeningFiles confines the calling thread for good. It can still list directories.
func forbidOpeningFiles() error {
	attr := unix.LandlockRulesetAttr{Handled_access_fs: accessRead | accessExec | unix.LANDLOCK_ACCESS_FS_WRITE_FILE}
	ruleset, err := newRuleset(attr)
	if err != nil {
		return err
	}
	defer unix.Close(ruleset)
	return applyRuleset(ruleset)
}
