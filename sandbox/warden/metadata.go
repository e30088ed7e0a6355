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

var metadataCalls = func() map[uint32]metadataCall {
	calls := map[uint32]metadataCall{
		unix.SYS_FCHMOD:    {naming: byDescriptor, change: changeMode},
		unix.SYS_FCHMODAT:  {naming: byDirAndPath, change: changeMode},
		unix.SYS_FCHMODAT2: {naming: byDirAndPath, flags: 3, change: changeMode},
		unix.SYS_FCHOWN:    {naming: byDescriptor, change: changeOwner},
		unix.SYS_FCHOWNAT:  {naming: byDirAndPath, flags: 4, change: changeOwner},
		unix.SYS_UTIMENSAT: {naming: byDirAndPath, flags: 3, change: changeTimes(nanoseconds)},
	}
	maps.Copy(calls, olderMetadataCalls)
	return calls
}()

// carriesOut reports whether the supervisor must itself make a call that changes files, since nothing else judges it.
func (s setup) carriesOut(number uint32) bool {
	_, isMetadata := metadataCalls[number]
	isUnjudgedTruncate := number == unix.SYS_TRUNCATE && s.Landlock < landlockTruncate
	return !s.Namespaces && (isMetadata || isUnjudgedTruncate)
}

// changeMetadata carries out a call for the caller, if that may write the file.
func (k *call) changeMetadata(m metadataCall) error {
	file, rest, err := k.openNamed(m)
	if err != nil {
		return err
	}
	defer unix.Close(int(file))
	if err := k.stillWaiting(); err != nil {
		return err
	}
	if !k.mayChange(file) {
		return unix.EACCES
	}
	return m.change(k, file, rest)
}

// openNamed opens the file that a call names, and returns the arguments that follow the name.
func (k *call) openNamed(m metadataCall) (file handle, rest []uint64, err error) {
	named, err := k.readName(pathArguments{naming: m.naming, flags: m.flags})
	if err != nil {
		return -1, nil, err
	}
	file, err = k.open(named.dir, named.path, named.follow)
	return file, k.arguments[named.next:], err
}

func (c *cell) mayChange(file handle) bool {
	real := file.realPath()
	if real == "" {
		return false
	}
	isPipeOrSocket := !strings.HasPrefix(real, "/")
	if isPipeOrSocket || c.writable(real) {
		return true
	}
	// What has no name left cannot be the user's concern.
	var stat unix.Stat_t
	err := unix.Fstat(int(file), &stat)
	return err == nil && stat.Nlink == 0
}

func changeMode(_ *call, file handle, arguments []uint64) error {
	if fileType(int(file)) == unix.S_IFLNK {
		return unix.EOPNOTSUPP
	}
	return unix.Chmod(file.path(), uint32(arguments[0])&0o7777)
}

func changeOwner(_ *call, file handle, arguments []uint64) error {
	user := int(int32(arguments[0]))
	group := int(int32(arguments[1]))
	return unix.Fchownat(int(file), "", user, group, unix.AT_EMPTY_PATH)
}

func changeSize(_ *call, file handle, arguments []uint64) error {
	return unix.Truncate(file.path(), int64(arguments[0]))
}

// rawTimes are the times of access and of change, as the words in a caller's memory.
type rawTimes [4]int64

// nanoseconds reads two of struct timespec.
func nanoseconds(raw rawTimes) []unix.Timespec {
	return []unix.Timespec{{Sec: raw[0], Nsec: raw[1]}, {Sec: raw[2], Nsec: raw[3]}}
}

// changeTimes returns the change for a call whose times convert can read.
func changeTimes(convert func(rawTimes) []unix.Timespec) func(*call, handle, []uint64) error {
	return func(k *call, file handle, arguments []uint64) error {
		if arguments[0] == 0 { // which means now
			return unix.UtimesNanoAt(unix.AT_FDCWD, file.path(), nil, 0)
		}
		var raw rawTimes
		memory := make([]byte, binary.Size(raw))
		if _, err := k.read(arguments[0], memory); err != nil {
			return err
		}
		binary.Decode(memory, binary.NativeEndian, &raw)
		return unix.UtimesNanoAt(unix.AT_FDCWD, file.path(), convert(raw), 0)
	}
}
