//go:build linux && (amd64 || arm64)

package warden

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/proctree"
)

// A program can change its memory and its descriptors after they were judged.
// So a call that depends on either is carried out here, on a copy, and is let
// through only where Landlock or a namespace would stop a swap anyway.

// notification is the kernel's struct seccomp_notif.
type notification struct {
	id        uint64
	pid       uint32
	_         uint32
	number    uint32
	_         uint32
	_         uint64
	arguments [6]uint64
}

// A call is a system call that waits for the supervisor.
type call struct {
	notification
	*cell
	listener int
}

// errProceed lets the kernel carry out a call as it was made.
var errProceed = errors.New("proceed")

func ioctl(fd int, request uintptr, argument unsafe.Pointer) (int, error) {
	for {
		switch result, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), request, uintptr(argument)); errno {
		case 0:
			return int(result), nil
		case unix.EINTR:
		default:
			return -1, errno
		}
	}
}

// supervise answers the calls that one filter refers, until no process is under it.
func (c *cell) supervise(fd int) {
	unix.SetNonblock(fd, true)
	listener := os.NewFile(uintptr(fd), "seccomp")
	defer listener.Close()
	raw, err := listener.SyscallConn()
	if err != nil {
		return
	}
	raw.Read(func(uintptr) (done bool) {
		for {
			// Receiving would block, whatever the descriptor's flags, if nothing waited.
			state := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
			if _, err := unix.Poll(state, 0); err != nil {
				continue
			}
			if state[0].Revents&unix.POLLIN == 0 {
				return state[0].Revents&unix.POLLHUP != 0
			}
			k := &call{cell: c, listener: fd}
			if _, err := ioctl(fd, unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&k.notification)); err != nil {
				continue
			}
			if k.number == unix.SYS_CONNECT { // it alone may take long
				go raw.Control(func(uintptr) { k.answer() })
			} else {
				k.answer()
			}
		}
	})
}

func (k *call) answer() {
	var result int
	var err error
	switch {
	case k.number == unix.SYS_CONNECT:
		err = k.connect()
	case k.number == unix.SYS_LISTEN:
		err = k.listen()
	case k.number == unix.SYS_SOCKET:
		result, err = k.socket()
	case k.number == unix.SYS_IOCTL:
		result, err = k.openTerminal()
	case k.number == unix.SYS_TRUNCATE:
		err = k.changeMetadata(metadataCall{naming: byPath, change: changeSize})
	case slices.Contains(signalCalls, k.number):
		err = k.signal()
	default:
		err = k.changeMetadata(metadataCalls[k.number])
	}
	response := struct {
		id     uint64
		result int64
		errno  int32
		flags  uint32
	}{id: k.id}
	switch errno, known := errors.AsType[unix.Errno](err); {
	case err == nil:
		response.result = int64(result)
	case err == errProceed:
		response.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	case known:
		response.errno = -int32(errno)
	default:
		response.errno = -int32(unix.EACCES)
	}
	ioctl(k.listener, unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&response))
}

// stillWaiting proves that what was read under the caller's process id was the caller's.
func (k *call) stillWaiting() error {
	_, err := ioctl(k.listener, unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&k.id))
	return err
}

func (k *call) int(argument int) int { return int(int32(k.arguments[argument])) }

func (k *call) proc(name string) string { return "/proc/" + strconv.Itoa(int(k.pid)) + "/" + name }

func (k *call) descriptor(fd int) string { return k.proc("fd/" + strconv.Itoa(fd)) }

// field returns one line's value from a file of the caller's in /proc.
func (k *call) field(file, name string) string {
	_, rest, _ := strings.Cut("\n"+setting(k.proc(file)), "\n"+name+":")
	value, _, _ := strings.Cut(rest, "\n")
	return strings.TrimSpace(value)
}

// read copies as much of the caller's memory as is mapped.
func (k *call) read(address uint64, buffer []byte) ([]byte, error) {
	const page = 4096 // a read that fails anywhere in a piece gives none of it
	first := min(len(buffer), int(page-address%page))
	local := []unix.Iovec{{Base: &buffer[0], Len: uint64(len(buffer))}}
	remote := []unix.RemoteIovec{{Base: uintptr(address), Len: first}, {Base: uintptr(address) + uintptr(first), Len: len(buffer) - first}}
	n, err := unix.ProcessVMReadv(int(k.pid), local, remote, 0)
	return buffer[:max(n, 0)], err
}

func (k *call) readPath(address uint64) (string, error) {
	buffer, err := k.read(address, make([]byte, unix.PathMax))
	path, _, ended := bytes.Cut(buffer, []byte{0})
	if err == nil && !ended {
		err = unix.ENAMETOOLONG
	}
	return string(path), err
}

// give puts a descriptor into the caller, as number at, or if that is negative as the lowest that is free.
func (k *call) give(fd, at int, closeOnExec bool) (int, error) {
	request := struct {
		id                    uint64
		flags, fd, at, status uint32
	}{id: k.id, fd: uint32(fd)}
	if at >= 0 {
		request.flags = unix.SECCOMP_ADDFD_FLAG_SETFD
		request.at = uint32(at)
	}
	if closeOnExec {
		request.status = unix.O_CLOEXEC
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

// open finds a path as the caller would, relative to its descriptor dir.
func (k *call) open(dir int, path string, follow bool) (handle, error) {
	start := k.descriptor(dir)
	if dir == unix.AT_FDCWD {
		start = k.proc("cwd")
	}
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
	root, err := unix.Open(k.proc("root"), unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1, err
	}
	defer unix.Close(root)
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_IN_ROOT | unix.RESOLVE_NO_MAGICLINKS}
	if !follow {
		how.Flags |= unix.O_NOFOLLOW
	}
	for tries := 0; ; tries++ {
		// A rename anywhere on the machine makes the kernel unsure of "..".
		if fd, err := unix.Openat2(root, path, &how); err != unix.EAGAIN || tries == 100 {
			return handle(fd), err
		}
	}
}

func (c *cell) writable(real string) bool {
	return c.view.At(real).Write == grant.Allow && (!strings.HasPrefix(real, "/dev/") || strings.HasPrefix(real, "/dev/shm/"))
}

func (c *cell) writesEverywhere() bool {
	return !slices.ContainsFunc(c.view, func(r grant.Region) bool { return r.Write != grant.Allow })
}

// signal keeps signals inside the sandbox, where Landlock is too old to.
func (k *call) signal() error {
	target := k.int(0)
	switch {
	case target == 0: // its own group, in a session that the warden made
		return errProceed
	case target == -1:
		return unix.EPERM
	case target < 0:
		members := proctree.Select(func(pid int) bool {
			group, _ := unix.Getpgid(pid)
			return group == -target
		})
		if len(members) == 0 {
			return unix.ESRCH
		}
		target = members[0] // a group lies within one session
	}
	if unix.Kill(target, 0) == unix.ESRCH {
		return unix.ESRCH
	}
	if !proctree.Descends(target, os.Getpid()) {
		return unix.EPERM
	}
	return errProceed
}

// openTerminal opens the other side of a pseudo-terminal that the caller made.
// A rule for /dev/pts would give it the user's terminals too.
func (k *call) openTerminal() (int, error) {
	index, err := strconv.Atoi(k.field("fdinfo/"+strconv.Itoa(k.int(0)), "tty-index"))
	if err != nil {
		return 0, unix.EIO
	}
	flags := k.int(2)
	fd, err := unix.Open("/dev/pts/"+strconv.Itoa(index), flags&(unix.O_ACCMODE|unix.O_NONBLOCK)|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	defer unix.Close(fd)
	if k.field("fdinfo/"+strconv.Itoa(k.int(0)), "tty-index") != strconv.Itoa(index) {
		return 0, unix.EIO // the number may have gone to one of the user's
	}
	return k.give(fd, -1, flags&unix.O_CLOEXEC != 0)
}
