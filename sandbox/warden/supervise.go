//go:build linux && (amd64 || arm64)

package warden

import (
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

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

// response is the kernel's struct seccomp_notif_resp.
type response struct {
	id     uint64
	result int64
	errno  int32 // negated
	flags  uint32
}

// addDescriptor is the kernel's struct seccomp_notif_addfd.
type addDescriptor struct {
	id                           uint64
	flags, fd, number, fileFlags uint32
}

// A call is a system call that waits for the supervisor.
type call struct {
	notification
	*cell
	listener int
}

// errProceed lets the kernel carry out a call as it was made.
var errProceed = errors.New("proceed")

// ioctl makes the call again for as long as it is interrupted.
func ioctl(fd int, request uintptr, argument unsafe.Pointer) (int, error) {
	for {
		result, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), request, uintptr(argument))
		if errno == 0 {
			return int(result), nil
		}
		if errno != unix.EINTR {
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
			k, open := c.receive(fd, 0)
			if k == nil {
				return !open
			}
			if k.number == unix.SYS_CONNECT { // it alone may take long
				go raw.Control(func(uintptr) { k.answer() })
			} else {
				k.answer()
			}
		}
	})
}

// receive returns the next call, or nil if none comes within a timeout, which is as for poll.
// It also reports whether any process is still under the filter.
func (c *cell) receive(listener, timeout int) (k *call, open bool) {
	for {
		// Receiving would block, whatever the descriptor's flags, if nothing waited.
		state := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
		if _, err := unix.Poll(state, timeout); err != nil {
			continue
		}
		if state[0].Revents&unix.POLLIN == 0 {
			return nil, state[0].Revents&unix.POLLHUP == 0
		}
		if k := c.take(listener); k != nil {
			return k, true
		}
	}
}

// take waits for a call. It returns nil if the caller gave up, or from Linux 6.11 if no process is under the filter.
func (c *cell) take(listener int) *call {
	k := &call{cell: c, listener: listener}
	if _, err := ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&k.notification)); err != nil {
		return nil
	}
	return k
}

func (k *call) answer() { k.reply(k.carryOut()) }

// reply ends a call with a result or an error, or with errProceed lets it go on.
func (k *call) reply(result int, err error) {
	reply := response{id: k.id}
	errno, isErrno := errors.AsType[unix.Errno](err)
	switch {
	case err == nil:
		reply.result = int64(result)
	case err == errProceed:
		reply.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	case isErrno:
		reply.errno = -int32(errno)
	default:
		reply.errno = -int32(unix.EACCES)
	}
	ioctl(k.listener, unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&reply))
}

// carryOut returns what the system call is to return, or errProceed.
func (k *call) carryOut() (int, error) {
	if isWriteCall(k.number) && !k.policy.Announce {
		k.lookAtWrite()
		if !k.warden.carriesOut(k.number) {
			return 0, errProceed
		}
	}
	switch k.number {
	case unix.SYS_BIND:
		return 0, k.bind()
	case unix.SYS_CONNECT:
		return 0, k.connect()
	case unix.SYS_LISTEN:
		return 0, k.listen()
	case unix.SYS_SOCKET:
		return k.socket()
	case unix.SYS_IOCTL:
		return k.openTerminal()
	case unix.SYS_TRUNCATE:
		return 0, k.changeMetadata(metadataCall{naming: byPath, change: changeSize})
	}
	if slices.Contains(signalCalls, k.number) {
		return 0, k.signal()
	}
	return 0, k.changeMetadata(metadataCalls[k.number])
}

// writable reports whether programs may change the file at a real path. They may write to a device, but not change it.
func (c *cell) writable(real string) bool { return c.view.At(real).Writable() && !isDevice(real) }

// isDevice reports whether a path is in /dev, and not among the ordinary files in /dev/shm.
func isDevice(path string) bool {
	return strings.HasPrefix(path, "/dev/") && !strings.HasPrefix(path, "/dev/shm/")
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
	master := k.int(0)
	flags := k.int(2)
	index, err := strconv.Atoi(k.descriptorField(master, "tty-index"))
	if err != nil {
		return 0, unix.EIO
	}
	wanted := flags & (unix.O_ACCMODE | unix.O_NONBLOCK)
	fd, err := unix.Open("/dev/pts/"+strconv.Itoa(index), wanted|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	defer unix.Close(fd)
	if k.descriptorField(master, "tty-index") != strconv.Itoa(index) {
		return 0, unix.EIO // the number may have gone to one of the user's
	}
	return k.give(fd, lowestFree, flags&unix.O_CLOEXEC != 0)
}
