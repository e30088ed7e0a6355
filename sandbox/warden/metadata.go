//go:build linux && (amd64 || arm64)

package warden

import (
	"encoding/binary"
	"maps"
	"strings"

	"golang.org/x/sys/unix"
)

// Landlock does not govern a file's mode, owner or times. Without read-only
// mounts, the supervisor changes them for a program, where it may write.

// A metadataCall describes one of the system calls that do so.
type metadataCall struct {
	naming naming
	flags  int // the position of its AT_ flags, if it has them
	// change gets the arguments that follow the file's name.
	change func(k *call, file handle, arguments []uint64) error
}

// naming is how a call names its file.
type naming int

const (
	byPath naming = iota
	byLink        // a path whose last link is not followed
	byDescriptor
	byDirAndPath
)

var metadataCalls = func() map[uint32]metadataCall {
	calls := map[uint32]metadataCall{
		unix.SYS_FCHMOD:    {naming: byDescriptor, change: changeMode},
		unix.SYS_FCHMODAT:  {naming: byDirAndPath, change: changeMode},
		unix.SYS_FCHMODAT2: {naming: byDirAndPath, flags: 3, change: changeMode},
		unix.SYS_FCHOWN:    {naming: byDescriptor, change: changeOwner},
		unix.SYS_FCHOWNAT:  {naming: byDirAndPath, flags: 4, change: changeOwner},
		unix.SYS_UTIMENSAT: {
			naming: byDirAndPath,
			flags:  3,
			change: changeTimes(func(n [4]int64) [4]int64 { return n }),
		},
	}
	maps.Copy(calls, olderMetadataCalls)
	return calls
}()

func (k *call) changeMetadata(m metadataCall) (err error) {
	dir := unix.AT_FDCWD
	path := ""
	flags := 0
	rest := k.arguments[1:]
	if m.flags > 0 {
		flags = k.int(m.flags)
	}
	pathAt := k.arguments[0]
	switch m.naming {
	case byLink:
		flags = unix.AT_SYMLINK_NOFOLLOW
	case byDescriptor:
		dir = k.int(0)
		pathAt = 0
	case byDirAndPath:
		dir = k.int(0)
		pathAt = k.arguments[1]
		rest = k.arguments[2:]
	}
	if pathAt != 0 || dir == unix.AT_FDCWD {
		path, err = k.readPath(pathAt)
		if err != nil {
			return err
		}
		if path == "" && flags&unix.AT_EMPTY_PATH == 0 {
			return unix.ENOENT
		}
	}
	file, err := k.open(dir, path, flags&unix.AT_SYMLINK_NOFOLLOW == 0)
	if err != nil {
		return err
	}
	defer unix.Close(int(file))
	if err := k.stillWaiting(); err != nil {
		return err
	}
	// Pipes and sockets have no path, and what has no name left cannot be the user's concern.
	var stat unix.Stat_t
	if real := file.realPath(); real == "" || strings.HasPrefix(real, "/") && !k.writable(real) && (unix.Fstat(int(file), &stat) != nil || stat.Nlink > 0) {
		return unix.EACCES
	}
	return m.change(k, file, rest)
}

func changeMode(_ *call, file handle, arguments []uint64) error {
	if fileType(int(file)) == unix.S_IFLNK {
		return unix.EOPNOTSUPP
	}
	return unix.Chmod(file.path(), uint32(arguments[0])&0o7777)
}

func changeOwner(_ *call, file handle, arguments []uint64) error {
	return unix.Fchownat(int(file), "", int(int32(arguments[0])), int(int32(arguments[1])), unix.AT_EMPTY_PATH)
}

func changeSize(_ *call, file handle, arguments []uint64) error {
	return unix.Truncate(file.path(), int64(arguments[0]))
}

// changeTimes takes a function from a call's own form of two times to seconds and nanoseconds.
func changeTimes(convert func([4]int64) [4]int64) func(*call, handle, []uint64) error {
	return func(k *call, file handle, arguments []uint64) error {
		if arguments[0] == 0 {
			return unix.UtimesNanoAt(unix.AT_FDCWD, file.path(), nil, 0)
		}
		raw := make([]byte, 32)
		if _, err := k.read(arguments[0], raw); err != nil {
			return err
		}
		var n [4]int64
		binary.Decode(raw, binary.NativeEndian, &n)
		n = convert(n)
		return unix.UtimesNanoAt(unix.AT_FDCWD, file.path(), []unix.Timespec{{Sec: n[0], Nsec: n[1]}, {Sec: n[2], Nsec: n[3]}}, 0)
	}
}
