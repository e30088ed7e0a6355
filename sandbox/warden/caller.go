//go:build linux && (amd64 || arm64)

package warden

import (
	"bytes"
	"os"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// stillWaiting proves that what was read under the caller's process id was the caller's.
func (k *call) stillWaiting() error {
	_, err := ioctl(k.listener, unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&k.id))
	return err
}

// int returns one of the call's arguments as a C int.
func (k *call) int(argument int) int { return int(int32(k.arguments[argument])) }

// proc returns the path of one of the caller's files in /proc.
func (k *call) proc(name string) string { return "/proc/" + strconv.Itoa(int(k.pid)) + "/" + name }

// descriptor returns a path to the file that the caller has open under a number.
func (k *call) descriptor(fd int) string { return k.proc("fd/" + strconv.Itoa(fd)) }

// field returns one line's value from a file of the caller's in /proc.
func (k *call) field(file, name string) string {
	_, rest, _ := strings.Cut("\n"+readSetting(k.proc(file)), "\n"+name+":")
	value, _, _ := strings.Cut(rest, "\n")
	return strings.TrimSpace(value)
}

// descriptorField returns one line's value from what /proc says of one of the caller's descriptors.
func (k *call) descriptorField(fd int, name string) string {
	return k.field("fdinfo/"+strconv.Itoa(fd), name)
}

// read copies as much of the caller's memory as is mapped, up to a page.
func (k *call) read(address uint64, buffer []byte) ([]byte, error) {
	// A read that fails anywhere in a piece gives none of it, so each page is a piece of its own.
	const page = 4096
	inFirstPage := min(len(buffer), int(page-address%page))
	local := []unix.Iovec{{Base: &buffer[0], Len: uint64(len(buffer))}}
	remote := []unix.RemoteIovec{
		{Base: uintptr(address), Len: inFirstPage},
		{Base: uintptr(address) + uintptr(inFirstPage), Len: len(buffer) - inFirstPage},
	}
	n, err := unix.ProcessVMReadv(int(k.pid), local, remote, 0)
	return buffer[:max(n, 0)], err
}

func (k *call) readPath(address uint64) (string, error) {
	const usualSize = 256 // trying this first spares most calls a page of garbage
	for _, size := range []int{usualSize, unix.PathMax} {
		buffer, err := k.read(address, make([]byte, size))
		if path, _, ended := bytes.Cut(buffer, []byte{0}); ended || err != nil {
			return string(path), err
		}
	}
	return "", unix.ENAMETOOLONG
}

// lowestFree has give choose the descriptor's number.
const lowestFree = -1

// give puts a descriptor into the caller under a number, and returns that.
func (k *call) give(fd, number int, closeOnExec bool) (int, error) {
	request := addDescriptor{id: k.id, fd: uint32(fd)}
	if number >= 0 {
		request.flags = unix.SECCOMP_ADDFD_FLAG_SETFD
		request.number = uint32(number)
	}
	if closeOnExec {
		request.fileFlags = unix.O_CLOEXEC
	}
	return ioctl(k.listener, unix.SECCOMP_IOCTL_NOTIF_ADDFD, unsafe.Pointer(&request))
}

// A handle is a file that the caller named, held so that it cannot be swapped.
type handle int

func (h handle) path() string { return "/proc/self/fd/" + strconv.Itoa(int(h)) }

func (h handle) realPath() string {
	real, _ := os.Readlink(h.path())
	return real
}

// madeBefore is false where the file system does not keep the time of birth.
func (h handle) madeBefore(moment time.Time) bool {
	var stat unix.Statx_t
	unix.Statx(int(h), "", unix.AT_EMPTY_PATH, unix.STATX_BTIME, &stat)
	born := time.Unix(stat.Btime.Sec, int64(stat.Btime.Nsec))
	return stat.Mask&unix.STATX_BTIME != 0 && born.Before(moment)
}

// open finds a path as the caller would, relative to its descriptor dir. Follow is about a link at the path's end.
func (k *call) open(dir int, path string, follow bool) (handle, error) {
	start := k.start(dir)
	// These would otherwise name the warden's own descriptors.
	for _, prefix := range []string{"/proc/self/fd/", "/dev/fd/"} {
		if rest, ok := strings.CutPrefix(path, prefix); ok && follow {
			number, below, _ := strings.Cut(rest, "/")
			start = k.proc("fd/" + number)
			path = below
		}
	}
	if path == "" {
		fd, err := unix.Open(start, unix.O_PATH|unix.O_CLOEXEC, 0)
		if err == unix.ENOENT {
			err = unix.EBADF
		}
		return handle(fd), err
	}
	if !strings.HasPrefix(path, "/") {
		base, err := os.Readlink(start)
		if err != nil {
			return -1, unix.EBADF
		}
		path = base + "/" + path
	}
	return k.openFromRoot(path, follow)
}

// openFromRoot opens an absolute path in the caller's view of the file system.
func (k *call) openFromRoot(path string, follow bool) (handle, error) {
	root, err := unix.Open(k.proc("root"), unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1, err
	}
	defer unix.Close(root)
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_IN_ROOT | unix.RESOLVE_NO_MAGICLINKS}
	if !follow {
		how.Flags |= unix.O_NOFOLLOW
	}
	// A rename anywhere on the machine makes the kernel unsure of "..".
	const maxTries = 100
	for range maxTries {
		if fd, err := unix.Openat2(root, path, &how); err != unix.EAGAIN {
			return handle(fd), err
		}
	}
	return -1, unix.EAGAIN
}
