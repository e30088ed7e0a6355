//go:build linux && (amd64 || arm64)

package warden

import (
	"os"

	"golang.org/x/sys/unix"
)

const (
	allow  = unix.SECCOMP_RET_ALLOW
	notify = unix.SECCOMP_RET_USER_NOTIF
	// lastKnownCall is the newest system call that this filter was written with in mind.
	lastKnownCall = unix.SYS_RSEQ_SLICE_YIELD
)

// filter returns the seccomp program for the cell's thread tid.
func (c *cell) filter(tid int) []unix.SockFilter {
	f := &filter{rules: map[uint32][]unix.SockFilter{}}
	denied := fail(unix.EPERM)
	// Ways round the other rules, and the kernel's keyrings. Programs fall back when told ENOSYS.
	f.always(fail(unix.ENOSYS),
		unix.SYS_IO_URING_SETUP, unix.SYS_IO_URING_ENTER, unix.SYS_IO_URING_REGISTER, unix.SYS_CLONE3)
	f.always(denied,
		unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY, unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN,
		unix.SYS_USERFAULTFD, unix.SYS_OPEN_BY_HANDLE_AT, unix.SYS_SETNS, unix.SYS_MOUNT, unix.SYS_UMOUNT2,
		unix.SYS_MOUNT_SETATTR, unix.SYS_OPEN_TREE, unix.SYS_OPEN_TREE_ATTR, unix.SYS_FSOPEN, unix.SYS_FSPICK,
		unix.SYS_SYSLOG, unix.SYS_FANOTIFY_INIT)
	f.on(unix.SYS_CLONE, denied, hasAny(0, unix.CLONE_NEWUSER))
	f.on(unix.SYS_UNSHARE, denied, hasAny(0, unix.CLONE_NEWUSER))

	// These would type into the user's terminal.
	f.on(unix.SYS_IOCTL, denied, is(1, unix.TIOCSTI))
	f.on(unix.SYS_IOCTL, denied, is(1, unix.TIOCLINUX))

	// The thread shares its Landlock domain with its children, so Landlock would let them at it.
	for _, call := range signalCalls {
		f.on(call, denied, is(0, uint32(tid)))
		f.on(call, denied, is(0, uint32(os.Getpid())))
	}
	f.on(unix.SYS_PIDFD_OPEN, denied, is(0, uint32(tid)))
	f.on(unix.SYS_PRLIMIT64, denied, isNot(0, 0)) // another process's limits

	c.filterSockets(f)
	if !c.warden.Namespaces {
		c.filterSharedProcesses(f)
		c.filterSharedFiles(f)
	}
	if c.policy.Announce {
		filterWrites(f)
		if !c.warden.Namespaces {
			// The host could not read the paths of a program that had closed its memory. It is told that it has.
			f.on(unix.SYS_PRCTL, fail(0), is(0, unix.PR_SET_DUMPABLE))
		}
	}
	c.filterStageCalls(f)
	return f.assemble()
}

var signalCalls = []uint32{
	unix.SYS_KILL, unix.SYS_TKILL, unix.SYS_TGKILL, unix.SYS_RT_SIGQUEUEINFO, unix.SYS_RT_TGSIGQUEUEINFO,
}

// filterSockets refers to the supervisor the connections that Landlock cannot judge, and refuses unusual sockets.
func (c *cell) filterSockets(f *filter) {
	superviseUnix := c.warden.Landlock < landlockSockets && !c.policy.AnySocket()
	if superviseUnix {
		// A datagram names its socket in memory, where no filter can see. Raw means datagram here.
		const typeMask = 0xf
		notStream := isNot(1, unix.SOCK_STREAM).under(typeMask)
		notPackets := isNot(1, unix.SOCK_SEQPACKET).under(typeMask)
		f.on(unix.SYS_SOCKET, fail(unix.EACCES), is(0, unix.AF_UNIX), notStream, notPackets)
		f.on(unix.SYS_SOCKETPAIR, fail(unix.EACCES), is(0, unix.AF_UNIX), notStream, notPackets)
	}
	if superviseUnix || !c.warden.OpenNetwork {
		f.always(notify, unix.SYS_CONNECT)
	}
	if c.warden.OpenNetwork {
		return
	}

	f.always(notify, unix.SYS_LISTEN)
	onInternet := uint32(allow)
	if c.warden.sharesClosedNetwork() {
		onInternet = notify
		// Fast open connects without a call to connect.
		f.on(unix.SYS_SENDTO, fail(unix.EOPNOTSUPP), hasAny(3, unix.MSG_FASTOPEN))
		f.on(unix.SYS_SENDMSG, fail(unix.EOPNOTSUPP), hasAny(2, unix.MSG_FASTOPEN))
		f.on(unix.SYS_SENDMMSG, fail(unix.EOPNOTSUPP), hasAny(3, unix.MSG_FASTOPEN))
	}
	f.on(unix.SYS_SOCKET, onInternet, is(0, unix.AF_INET))
	f.on(unix.SYS_SOCKET, onInternet, is(0, unix.AF_INET6))
	f.on(unix.SYS_SOCKET, allow, is(0, unix.AF_NETLINK), is(2, unix.NETLINK_ROUTE))
	f.on(unix.SYS_SOCKET, allow, is(0, unix.AF_NETLINK), is(2, unix.NETLINK_SOCK_DIAG))
	f.on(unix.SYS_SOCKET, fail(unix.EAFNOSUPPORT), isNot(0, unix.AF_UNIX))
	f.on(unix.SYS_SOCKETPAIR, fail(unix.EAFNOSUPPORT), isNot(0, unix.AF_UNIX))
}

// filterSharedProcesses keeps programs from the machine's processes and terminals, where no namespace does.
func (c *cell) filterSharedProcesses(f *filter) {
	f.always(fail(unix.ENOSYS),
		unix.SYS_PIDFD_SEND_SIGNAL,
		unix.SYS_SHMGET, unix.SYS_SHMAT, unix.SYS_SHMCTL,
		unix.SYS_SEMGET, unix.SYS_SEMOP, unix.SYS_SEMTIMEDOP, unix.SYS_SEMCTL,
		unix.SYS_MSGGET, unix.SYS_MSGSND, unix.SYS_MSGRCV, unix.SYS_MSGCTL, unix.SYS_MQ_OPEN, unix.SYS_MQ_UNLINK)
	f.on(unix.SYS_SETPRIORITY, fail(unix.EPERM), isNot(0, unix.PRIO_PROCESS))
	f.on(unix.SYS_IOCTL, notify, is(1, unix.TIOCGPTPEER))
	if c.warden.Landlock < landlockScopes {
		f.always(notify, signalCalls...)
	}
}

// filterSharedFiles covers the changes to files that Landlock does not govern, where no read-only mount does.
func (c *cell) filterSharedFiles(f *filter) {
	if c.view.AllWritable() {
		return
	}
	for call := range metadataCalls {
		f.always(notify, call)
	}
	f.always(fail(unix.EOPNOTSUPP),
		unix.SYS_SETXATTR, unix.SYS_LSETXATTR, unix.SYS_FSETXATTR, unix.SYS_SETXATTRAT,
		unix.SYS_REMOVEXATTR, unix.SYS_LREMOVEXATTR, unix.SYS_FREMOVEXATTR, unix.SYS_REMOVEXATTRAT,
		unix.SYS_FILE_SETATTR)
	const setFlags32, setExtendedFlags, setVersion = 0x40046602, 0x401c5820, 0x40087602
	requests := []uint32{
		unix.FS_IOC_SETFLAGS, setFlags32, setExtendedFlags, setVersion,
		unix.FS_IOC_ENABLE_VERITY, unix.FS_IOC_SET_ENCRYPTION_POLICY,
	}
	for _, request := range requests {
		f.on(unix.SYS_IOCTL, fail(unix.EPERM), is(1, request))
	}

	if c.warden.Landlock >= landlockTruncate {
		return
	}
	f.always(notify, unix.SYS_TRUNCATE)
	f.always(fail(unix.ENOSYS), unix.SYS_OPENAT2) // its flags are in memory
	// O_TRUNC empties a file even in the two modes that do not ask to write it.
	const mask = unix.O_TRUNC | unix.O_ACCMODE
	for call, flagsAt := range openCalls {
		f.on(call, fail(unix.EACCES), is(flagsAt, unix.O_TRUNC|unix.O_RDONLY).under(mask))
		f.on(call, fail(unix.EACCES), is(flagsAt, unix.O_TRUNC|unix.O_ACCMODE).under(mask))
	}
}
