//go:build linux && (amd64 || arm64)

package warden

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"
)

// prepareNamespaces makes the mounts and the network that all cells start from.
func prepareNamespaces(ownNetwork bool) error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("making mounts private: %w", err)
	}
	if err := unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return fmt.Errorf("mounting /proc: %w", err)
	}
	const ownTerminals = "newinstance,ptmxmode=0666,mode=0620"
	if err := unix.Mount("devpts", "/dev/pts", "devpts", unix.MS_NOSUID|unix.MS_NOEXEC, ownTerminals); err != nil {
		return fmt.Errorf("mounting /dev/pts: %w", err)
	}
	// This changes nothing. It tries the call that every cell will need.
	if err := setAttributes("/dev/pts", 0, unix.MOUNT_ATTR_NOSUID); err != nil {
		return fmt.Errorf("changing a mount: %w", err)
	}
	if ownNetwork {
		return startLoopback()
	}
	return nil
}

// openOwnNamespace returns a descriptor of the calling thread's mount namespace.
func openOwnNamespace() (int, error) {
	return unix.Open("/proc/thread-self/ns/mnt", unix.O_RDONLY|unix.O_CLOEXEC, 0)
}

// inNamespace does some work on a thread of its own, which is in a mount namespace and is not confined.
func inNamespace(namespace int, work func() error) error {
	return runOnOwnThread(func() error {
		if err := unix.Unshare(unix.CLONE_FS); err != nil {
			return err
		}
		if err := unix.Setns(namespace, unix.CLONE_NEWNS); err != nil {
			return err
		}
		return work()
	})
}

func startLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	loopback, _ := unix.NewIfreq("lo")
	loopback.SetUint16(unix.IFF_UP)
	if err := unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback); err != nil {
		return fmt.Errorf("starting the loopback interface: %w", err)
	}
	return nil
}

// openPath returns a handle on a path, or on the link that it ends in. No other link is followed.
func openPath(dir int, path string) (int, error) {
	return unix.Openat2(dir, path, &unix.OpenHow{
		Flags:   unix.O_PATH | unix.O_NOFOLLOW | unix.O_CLOEXEC,
		Resolve: unix.RESOLVE_NO_SYMLINKS,
	})
}

// isAbsent reports whether an error means that programs will not find the path either.
func isAbsent(err error) bool {
	errno, _ := errors.AsType[unix.Errno](err)
	return errno == unix.ENOENT || errno == unix.ENOTDIR || errno == unix.ELOOP || errno == unix.EACCES
}

func fileType(fd int) uint32 {
	var stat unix.Stat_t
	unix.Fstat(fd, &stat)
	return stat.Mode & unix.S_IFMT
}

// clone returns a detached copy of a tree's mounts, with more attributes.
func clone(dir int, path string, attributes uint64) (int, error) {
	const wholeTree = unix.AT_RECURSIVE | unix.AT_EMPTY_PATH
	tree, err := unix.OpenTree(dir, path, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|wholeTree)
	if err != nil || attributes == 0 {
		return tree, err
	}
	if err := unix.MountSetattr(tree, "", wholeTree, &unix.MountAttr{Attr_set: attributes}); err != nil {
		unix.Close(tree)
		return -1, err
	}
	return tree, nil
}

// cloneAt returns a detached copy of the tree at a path that has no link in it.
func cloneAt(path string) (int, error) {
	dir, err := openPath(unix.AT_FDCWD, path)
	if err != nil {
		return -1, err
	}
	defer unix.Close(dir)
	return clone(dir, "", 0)
}

// setAttributes adds attributes to the mount at a path, or with AT_RECURSIVE to those below it too.
func setAttributes(path string, flags uint, attributes uint64) error {
	return unix.MountSetattr(unix.AT_FDCWD, path, flags, &unix.MountAttr{Attr_set: attributes})
}

// attach mounts a detached tree on the file that target is a handle on.
func attach(tree, target int) error {
	return unix.MoveMount(tree, "", target, "", unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH)
}

func attachAt(tree int, path string) error {
	target, err := openPath(unix.AT_FDCWD, path)
	if err != nil {
		return err
	}
	defer unix.Close(target)
	return attach(tree, target)
}

func isMountPoint(path string) bool {
	mounted, _ := hasMount(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW)
	return mounted
}

// hasMount reports whether a file, named as for statx, is the root of a mount.
func hasMount(dir int, path string, flags int) (bool, error) {
	var stat unix.Statx_t
	err := unix.Statx(dir, path, flags, 0, &stat)
	return err == nil && stat.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0, err
}
