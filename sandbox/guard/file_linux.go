package guard

import (
	"io/fs"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// openNoLinks opens a path, and fails with errMoved if there is a symbolic link anywhere in it.
func openNoLinks(path string, flag int, perm uint32) (int, error) {
	how := unix.OpenHow{Flags: uint64(flag), Resolve: unix.RESOLVE_NO_SYMLINKS}
	if flag&unix.O_CREAT != 0 {
		how.Mode = uint64(perm)
	}
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &how)
	if err == unix.ENOSYS {
		return openStepwise(path, flag, perm)
	}
	return fd, err
}

// passThrough is the flag that opens a directory only to reach what is in it.
const passThrough = unix.O_PATH

// hasNoLinks reports, with one system call, that a path has no symbolic link in the part that exists.
func hasNoLinks(path string) bool {
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{
		Flags:   unix.O_PATH | unix.O_CLOEXEC,
		Resolve: unix.RESOLVE_NO_SYMLINKS,
	})
	if err == nil {
		unix.Close(fd)
	}
	return err == nil || err == unix.ENOENT
}

// openUnnamed makes a file in dir that has no name until linkUnnamed gives it one.
func openUnnamed(dir *os.Root, perm fs.FileMode) (*os.File, error) {
	handle, err := dir.Open(".")
	if err != nil {
		return nil, err
	}
	defer handle.Close()
	fd, err := unix.Openat(int(handle.Fd()), ".", unix.O_TMPFILE|unix.O_RDWR|unix.O_CLOEXEC, uint32(perm))
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), dir.Name())
	if err := unix.Access(descriptorPath(file), unix.F_OK); err != nil {
		file.Close() // without /proc it could never be given a name
		return nil, err
	}
	return file, nil
}

func linkUnnamed(file *os.File, dir *os.Root, name string) error {
	handle, err := dir.Open(".")
	if err != nil {
		return err
	}
	defer handle.Close()
	return unix.Linkat(unix.AT_FDCWD, descriptorPath(file), int(handle.Fd()), name, unix.AT_SYMLINK_FOLLOW)
}

func descriptorPath(file *os.File) string { return "/proc/self/fd/" + strconv.Itoa(int(file.Fd())) }
