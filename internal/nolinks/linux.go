//go:build linux

package nolinks

import (
	"cmp"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

const (
	longestPath = unix.PathMax - 1
	// passThrough is the flag that opens a directory only to reach what is in it.
	passThrough = unix.O_PATH
)

func open(path string, flag int, perm uint32) (int, error) {
	fd, err := openBelow(unix.AT_FDCWD, path, flag, perm)
	if err == unix.ENOSYS {
		return openStepwise(path, flag, perm)
	}
	return fd, err
}

func openBelow(dir int, path string, flag int, perm uint32) (int, error) {
	if start, rest := splitLong(path); rest != "" {
		next, err := openBelow(dir, start, passThroughFlags, 0)
		if err != nil {
			return -1, err
		}
		defer unix.Close(next)
		return openBelow(next, rest, flag, perm)
	}
	how := unix.OpenHow{Flags: uint64(flag), Resolve: unix.RESOLVE_NO_SYMLINKS}
	if flag&unix.O_CREAT != 0 {
		how.Mode = uint64(perm)
	}
	return unix.Openat2(dir, path, &how)
}

// IsFreeOfLinks reports that a path has no symbolic link in the part that exists. It may be false though it has none.
// Absent says besides that nothing is at the path.
func IsFreeOfLinks(path string) (free, absent bool) {
	fd, err := openBelow(unix.AT_FDCWD, path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err == nil {
		unix.Close(fd)
	}
	return err == nil || err == unix.ENOENT, err == unix.ENOENT
}

// Lstat describes what is at a path, which may itself be a link.
func Lstat(real string) (fs.FileInfo, error) {
	file, err := Open(real, unix.O_PATH|unix.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return file.Stat()
}

func (m *Mount) open(real, name string, flag int, perm fs.FileMode) (*os.File, error) {
	root, err := m.Root.SyscallConn()
	if err != nil {
		return nil, err
	}
	var fd int
	var openErr error = unix.EINTR
	err = root.Control(func(dir uintptr) {
		for openErr == unix.EINTR {
			fd, openErr = openBelow(int(dir), m.below(real), flag|unix.O_CLOEXEC, uint32(perm))
		}
	})
	if err := cmp.Or(err, openErr); err != nil {
		return nil, err
	}
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFDIR {
		name = m.Path(real) // package os describes a directory's entries by way of its name
	}
	return os.NewFile(uintptr(fd), name), nil
}
