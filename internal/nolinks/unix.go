//go:build unix

package nolinks

import (
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// NoWait keeps the opening of a FIFO from blocking where nothing can end the wait.
const NoWait = unix.O_NONBLOCK | unix.O_NOCTTY

// ReadEntry opens a file for reading unless it is itself a link, for a path that may have links above it.
const ReadEntry = unix.O_RDONLY | unix.O_NOFOLLOW | NoWait

const (
	directoryFlags   = unix.O_RDONLY | unix.O_DIRECTORY
	passThroughFlags = passThrough | unix.O_DIRECTORY | unix.O_CLOEXEC
)

// OpenAs is Open, but gives the file another name for its errors to use.
func OpenAs(real, name string, flag int, perm fs.FileMode) (*os.File, error) {
	for {
		fd, err := open(real, flag|unix.O_CLOEXEC, uint32(perm))
		if err == nil {
			return os.NewFile(uintptr(fd), name), nil
		}
		if err != unix.EINTR {
			return nil, err
		}
	}
}

// openStepwise refuses links where no single call can: it goes from directory to directory.
func openStepwise(path string, flag int, perm uint32) (int, error) {
	dir, name := filepath.Split(path)
	if name == "" {
		return unix.Open(path, flag, perm)
	}
	parent, err := openStepwise(filepath.Clean(dir), passThroughFlags, 0)
	if err != nil {
		return -1, err
	}
	defer unix.Close(parent)
	fd, err := unix.Openat(parent, name, flag|unix.O_NOFOLLOW, perm)
	if err == unix.ENOTDIR {
		err = ErrLink
	}
	return fd, err
}

// Rename is os.Rename.
func Rename(from, to string) error { return betweenParents(from, to, unix.Renameat) }

// Link is os.Link.
func Link(from, to string) error {
	return betweenParents(from, to, func(fromDir int, fromName string, toDir int, toName string) error {
		return unix.Linkat(fromDir, fromName, toDir, toName, 0)
	})
}

func betweenParents(from, to string, act func(fromDir int, fromName string, toDir int, toName string) error) error {
	fromDir, err := open(filepath.Dir(from), passThroughFlags, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fromDir)
	toDir, err := open(filepath.Dir(to), passThroughFlags, 0)
	if err != nil {
		return err
	}
	defer unix.Close(toDir)
	return act(fromDir, filepath.Base(from), toDir, filepath.Base(to))
}
