package warden

import (
	"golang.org/x/sys/unix"

	"github.com/exarch-go/exarch/sandbox"
)

const auditArch = unix.AUDIT_ARCH_X86_64

// openCalls gives the position of the flags among each call's arguments.
var openCalls = map[uint32]uint32{unix.SYS_OPEN: 1, unix.SYS_OPENAT: 2}

// olderMetadataCalls are those that newer architectures do without.
var olderMetadataCalls = map[uint32]metadataCall{
	unix.SYS_CHMOD:     {naming: byPath, change: changeMode},
	unix.SYS_CHOWN:     {naming: byPath, change: changeOwner},
	unix.SYS_LCHOWN:    {naming: byLink, change: changeOwner},
	unix.SYS_UTIME:     {naming: byPath, change: changeTimes(wholeSeconds)},
	unix.SYS_UTIMES:    {naming: byPath, change: changeTimes(microseconds)},
	unix.SYS_FUTIMESAT: {naming: byDirAndPath, change: changeTimes(microseconds)},
}

// olderWriteCalls are the other calls that change files, and that newer architectures do without.
var olderWriteCalls = map[uint32]writeCall{
	unix.SYS_CREAT:   {kind: sandbox.Modify, target: pathArguments{naming: byPath}, isCreat: true},
	unix.SYS_UNLINK:  {kind: sandbox.Remove, target: linkAt(0)},
	unix.SYS_RMDIR:   {kind: sandbox.Remove, target: linkAt(0), isRmdir: true},
	unix.SYS_MKDIR:   {kind: sandbox.Create, target: linkAt(0), isMkdir: true},
	unix.SYS_MKNOD:   {kind: sandbox.Create, target: linkAt(0)},
	unix.SYS_SYMLINK: {kind: sandbox.Create, target: linkAt(1), isSymlink: true},
	unix.SYS_LINK:    {kind: sandbox.Link, source: linkAt(0), target: linkAt(1)},
	unix.SYS_RENAME:  {kind: sandbox.Rename, source: linkAt(0), target: linkAt(1)},
}

// wholeSeconds reads a struct utimbuf.
func wholeSeconds(raw rawTimes) []unix.Timespec { return []unix.Timespec{{Sec: raw[0]}, {Sec: raw[1]}} }

// microseconds reads two of struct timeval.
func microseconds(raw rawTimes) []unix.Timespec {
	return []unix.Timespec{{Sec: raw[0], Nsec: raw[1] * 1000}, {Sec: raw[2], Nsec: raw[3] * 1000}}
}
