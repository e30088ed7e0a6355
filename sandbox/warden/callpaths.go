//go:build linux && (amd64 || arm64)

package warden

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/nolinks"
	"github.com/exarch-go/exarch/sandbox"
)

// naming is how a call names a file.
type naming int

const (
	byPath naming = iota
	byLink        // a path whose last link is not followed
	byDescriptor
	byDirAndPath
	byDirAndLink
)

func (n naming) withoutFollowing() naming {
	if n == byPath {
		return byLink
	}
	return byDirAndLink
}

// A namedFile is a file as a call has named it.
type namedFile struct {
	dir    int    // the caller's descriptor that a relative path starts from, or AT_FDCWD
	path   string // empty for dir itself
	follow bool   // a link at the path's end is followed
	next   int    // the position of the argument after the name
}

// readName reads the arguments that name a file.
func (k *call) readName(a pathArguments) (file namedFile, err error) {
	flags := 0
	if a.flags > 0 {
		flags = k.int(a.flags)
	}
	isLink := a.naming == byLink || a.naming == byDirAndLink
	file = namedFile{dir: unix.AT_FDCWD, follow: !isLink && flags&unix.AT_SYMLINK_NOFOLLOW == 0, next: a.at + 1}
	pathAt := k.arguments[a.at]
	switch a.naming {
	case byDescriptor:
		file.dir = k.int(a.at)
		pathAt = 0
	case byDirAndPath, byDirAndLink:
		file.dir = k.int(a.at)
		pathAt = k.arguments[a.at+1]
		file.next++
	}
	if pathAt == 0 && file.dir != unix.AT_FDCWD {
		return file, nil
	}

	file.path, err = k.readPath(pathAt)
	// The source of linkat may be empty too, by a flag that is not read here. The kernel will judge.
	mayBeEmpty := flags&unix.AT_EMPTY_PATH != 0 || k.number == unix.SYS_LINKAT
	if err == nil && file.path == "" && !mayBeEmpty {
		err = unix.ENOENT
	}
	return file, err
}

// start returns the link in /proc that leads to the caller's descriptor dir.
func (k *call) start(dir int) string {
	if dir == unix.AT_FDCWD {
		return k.proc("cwd")
	}
	return k.descriptor(dir)
}

// writeTo begins to describe a write to a file that a call names: it says where on the machine that is.
func (k *call) writeTo(a pathArguments) (write sandbox.Write, err error) {
	file, err := k.readName(a)
	if err != nil {
		return write, err
	}
	path := file.path
	if !strings.HasPrefix(path, "/") {
		base, err := pathBehind(k.start(file.dir))
		if err != nil {
			return write, err
		}
		isPipeOrSocket := !strings.HasPrefix(base, "/")
		if isPipeOrSocket {
			return write, nil
		}
		if path == "" {
			return sandbox.Write{Path: k.outside(base), ByDescriptor: true}, nil
		}
		path = base + "/" + strings.TrimPrefix(path, "./")
	}

	// Nearly every path is plain, and then one system call tells all.
	if filepath.Clean(path) == path {
		real := k.outside(path)
		if free, absent := nolinks.IsFreeOfLinks(real); free {
			return sandbox.Write{Path: real, IsNew: absent}, nil
		}
	}
	dir, name := filepath.Split(strings.TrimRight(path, "/"))
	if file.follow || name == "" || name == "." || name == ".." {
		return sandbox.Write{Path: k.outside(k.resolve(path))}, nil
	}
	dir = k.resolve(strings.TrimSuffix(dir, "/"))
	return sandbox.Write{Path: k.outside(filepath.Join(dir, name))}, nil
}

// outside returns the machine's path for one that the caller would use.
func (k *call) outside(path string) string {
	for _, private := range k.policy.Private {
		if mapped, isPrivate := private.Outside(path); isPrivate {
			return mapped
		}
	}
	return path
}

// resolve follows a path's links as the caller would.
func (k *call) resolve(path string) string {
	if path == "" {
		return "/"
	}
	return grant.Resolve(path, func(step string) (string, error) {
		process, below, _ := strings.Cut(strings.TrimPrefix(step, "/proc/"), "/")
		switch {
		case !strings.HasPrefix(step, "/proc/"):
			return os.Readlink(k.outside(step))
		case process != "self" && process != "thread-self":
			return os.Readlink(k.proc("root") + step) // the caller numbers processes in its own way
		}
		return os.Readlink(k.proc(below))
	})
}

// pathBehind returns where a link in /proc leads.
func pathBehind(link string) (string, error) {
	path, err := os.Readlink(link)
	if errors.Is(err, unix.ENAMETOOLONG) {
		return longPathBehind(link)
	}
	if errors.Is(err, unix.ENOENT) {
		return "", unix.EBADF
	}
	return path, err
}

// longPathBehind is for a directory whose path the kernel will not spell out. It climbs until the kernel will.
func longPathBehind(link string) (string, error) {
	dir, err := os.OpenFile(link, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return "", unix.ENAMETOOLONG
	}
	below := ""
	for {
		own := handle(dir.Fd()).path()
		if path, err := os.Readlink(own); err == nil {
			dir.Close()
			return path + below, nil
		}
		parent, name, err := parentOf(own)
		dir.Close()
		if err != nil {
			return "", err
		}
		dir = parent
		below = "/" + name + below
	}
}

// parentOf opens the directory above another, and finds the name that it has for it.
func parentOf(dir string) (parent *os.File, name string, err error) {
	wanted, err := os.Stat(dir)
	if err != nil {
		return nil, "", err
	}
	parent, err = os.Open(dir + "/..")
	if err != nil {
		return nil, "", err
	}
	names, _ := parent.Readdirnames(-1)
	for _, name := range names {
		if info, err := os.Lstat(dir + "/../" + name); err == nil && os.SameFile(info, wanted) {
			return parent, name, nil
		}
	}
	parent.Close()
	return nil, "", unix.ENOENT
}
