package guard

import (
	"io/fs"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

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
