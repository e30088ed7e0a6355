//go:build linux && (amd64 || arm64)

package warden

import (
	"encoding/binary"
	"maps"

	"golang.org/x/sys/unix"

	"github.com/exarch-go/exarch/sandbox"
)

// A writeCall describes a system call that changes files.
type writeCall struct {
	kind   sandbox.WriteKind
	target pathArguments
	source pathArguments // of a rename or a link

	isMkdir, isRmdir, isSymlink, isCreat bool
}

// pathArguments say how a call names one file.
type pathArguments struct {
	naming naming
	at     int // the position of the first argument that names it
	flags  int // the position of its AT_ flags, if it has them
}

func linkAt(position int) pathArguments { return pathArguments{naming: byLink, at: position} }

func entryAt(position int) pathArguments { return pathArguments{naming: byDirAndLink, at: position} }

// writeCalls has every call but those that open files, which depend on their flags.
var writeCalls = func() map[uint32]writeCall {
	const xattrFlagsAt = 2
	calls := map[uint32]writeCall{
		unix.SYS_TRUNCATE:  {kind: sandbox.Modify, target: pathArguments{naming: byPath}},
		unix.SYS_UNLINKAT:  {kind: sandbox.Remove, target: entryAt(0)},
		unix.SYS_MKDIRAT:   {kind: sandbox.Create, target: entryAt(0), isMkdir: true},
		unix.SYS_MKNODAT:   {kind: sandbox.Create, target: entryAt(0)},
		unix.SYS_SYMLINKAT: {kind: sandbox.Create, target: entryAt(1), isSymlink: true},
		unix.SYS_LINKAT:    {kind: sandbox.Link, source: entryAt(0), target: entryAt(2)},
		unix.SYS_RENAMEAT:  {kind: sandbox.Rename, source: entryAt(0), target: entryAt(2)},
		unix.SYS_RENAMEAT2: {kind: sandbox.Rename, source: entryAt(0), target: entryAt(2)},
	}
	maps.Copy(calls, olderWriteCalls)

	metadata := map[uint32]pathArguments{
		unix.SYS_SETXATTR:      {naming: byPath},
		unix.SYS_REMOVEXATTR:   {naming: byPath},
		unix.SYS_LSETXATTR:     {naming: byLink},
		unix.SYS_LREMOVEXATTR:  {naming: byLink},
		unix.SYS_FSETXATTR:     {naming: byDescriptor},
		unix.SYS_FREMOVEXATTR:  {naming: byDescriptor},
		unix.SYS_SETXATTRAT:    {naming: byDirAndPath, flags: xattrFlagsAt},
		unix.SYS_REMOVEXATTRAT: {naming: byDirAndPath, flags: xattrFlagsAt},
	}
	for number, call := range metadataCalls {
		metadata[number] = pathArguments{naming: call.naming, flags: call.flags}
	}
	for number, target := range metadata {
		calls[number] = writeCall{kind: sandbox.Metadata, target: target}
	}
	return calls
}()

// renameFlagsAt is the position of the flags among the arguments of renameat2.
const renameFlagsAt = 4

// writingFlags are those with which opening a file can change it.
const writingFlags = unix.O_WRONLY | unix.O_RDWR | unix.O_CREAT | unix.O_TRUNC

// filterWrites refers every call that changes files. It must come after the rules that refuse some of them.
func filterWrites(f *filter) {
	for number := range writeCalls {
		f.always(notify, number)
	}
	for number, flagsAt := range openCalls {
		f.on(number, notify, hasAny(flagsAt, writingFlags))
	}
	f.always(notify, unix.SYS_OPENAT2) // its flags are in memory
}

func isWriteCall(number uint32) bool {
	_, changes := writeCalls[number]
	_, opens := openCalls[number]
	return changes || opens || number == unix.SYS_OPENAT2
}

// describeWrite returns what a call is about to do. The path is empty if it changes no file that has a name.
func (k *call) describeWrite() (write sandbox.Write, err error) {
	described, changes := writeCalls[k.number]
	if !changes {
		return k.describeOpen()
	}
	write, err = k.writeTo(described.target)
	write.Kind = described.kind
	hasSource := write.Kind == sandbox.Rename || write.Kind == sandbox.Link
	if err != nil || !hasSource {
		return write, err
	}

	if k.number == unix.SYS_RENAMEAT2 && k.int(renameFlagsAt)&unix.RENAME_EXCHANGE != 0 {
		write.Kind = sandbox.Exchange
	}
	source, err := k.writeTo(described.source)
	write.From = source.Path
	return write, err
}

func (k *call) describeOpen() (write sandbox.Write, err error) {
	flags, target, err := k.openArguments()
	isUnnamed := flags&unix.O_TMPFILE == unix.O_TMPFILE
	if err != nil || flags&writingFlags == 0 || flags&unix.O_PATH != 0 || isUnnamed {
		return write, err
	}
	isExclusive := flags&(unix.O_CREAT|unix.O_EXCL) == unix.O_CREAT|unix.O_EXCL
	if isExclusive || flags&unix.O_NOFOLLOW != 0 {
		target.naming = target.naming.withoutFollowing()
	}
	write, err = k.writeTo(target)
	write.Kind = sandbox.Modify
	if isExclusive {
		write.Kind = sandbox.Create
	}
	return write, err
}

// openArguments returns the flags of a call that opens a file, and how it names the file.
func (k *call) openArguments() (flags int, target pathArguments, err error) {
	if k.number != unix.SYS_OPENAT2 {
		flagsAt := int(openCalls[k.number])
		if flagsAt == 1 { // so there is only a path before them
			return k.int(flagsAt), pathArguments{naming: byPath}, nil
		}
		return k.int(flagsAt), pathArguments{naming: byDirAndPath}, nil
	}
	// The flags are the first field of a struct open_how.
	how := make([]byte, 8)
	_, err = k.read(k.arguments[2], how)
	return int(binary.NativeEndian.Uint64(how)), pathArguments{naming: byDirAndPath}, err
}
