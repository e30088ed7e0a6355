//go:build linux && (amd64 || arm64)

package warden

import (
	"path/filepath"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/sandbox"
)

// Landlock lets no program add, remove or rename an entry in a directory that holds an excluded path. The supervisor
// does that for it. It acts on the paths that it has judged, through directories that it holds open.

// An entry is a name in a directory that is held open.
type entry struct {
	dir        handle
	name, path string
}

func openEntry(real string) (entry, error) {
	dir, err := openDir(filepath.Dir(real))
	return entry{dir: dir, name: filepath.Base(real), path: real}, err
}

func (e entry) close() { unix.Close(int(e.dir)) }

// exceptionsBelow lists the paths below a directory that exist and may not be written, though their parents may.
func (c *cell) exceptionsBelow(dir string) (paths []string) {
	for i, region := range c.view {
		isBelow := region.Path != dir && grant.Within(region.Path, dir)
		if isBelow && !region.Writable() && c.view.Above(i).Writable() && identify(region.Path, false).inode != 0 {
			paths = append(paths, region.Path)
		}
	}
	return paths
}

// isInClosedDir reports whether a write changes the entries of a directory that holds an excluded path.
func (k *call) isInClosedDir(write sandbox.Write) bool {
	if len(k.policy.Spares) == 0 || write.Kind == sandbox.Metadata || write.ByDescriptor {
		return false
	}
	isClosed := func(path string) bool { return path != "" && len(k.exceptionsBelow(filepath.Dir(path))) > 0 }
	return isClosed(write.Path) || isClosed(write.From)
}

// mayChangeEntry refuses an entry that is excluded or leads to an exclusion, by this name or by any other.
func (c *cell) mayChangeEntry(e entry) bool {
	if !c.writable(e.path) || !c.writable(filepath.Dir(e.path)) {
		return false
	}
	var stat unix.Stat_t
	if err := unix.Fstatat(int(e.dir), e.name, &stat, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return err == unix.ENOENT
	}
	return !slices.ContainsFunc(c.exceptionsBelow("/"), func(path string) bool {
		for ; path != "/"; path = filepath.Dir(path) {
			if id := identify(path, false); id.device == stat.Dev && id.inode == stat.Ino {
				return true
			}
		}
		return false
	})
}

// changeEntry carries out a call that [call.isInClosedDir] has picked. It leaves any that it need not to the kernel.
func (k *call) changeEntry(write sandbox.Write) (int, error) {
	target, err := openEntry(write.Path)
	if err != nil {
		return 0, errProceed
	}
	defer target.close()
	if !k.mayChangeEntry(target) {
		return 0, errProceed
	}
	if err := k.stillWaiting(); err != nil {
		return 0, err
	}

	described, changes := writeCalls[k.number]
	// A mode or flags follow the name.
	after := described.target.at + 1
	if described.target.naming == byDirAndLink {
		after++
	}
	switch {
	case !changes || described.isCreat:
		return k.createFile(target)
	case described.isMkdir:
		return 0, k.makeEntry(spareDirs, target, uint32(k.arguments[after]), nil)
	case described.isSymlink:
		content, err := k.readPath(k.arguments[0])
		if err != nil {
			return 0, err
		}
		return 0, unix.Symlinkat(content, int(target.dir), target.name)
	case write.Kind == sandbox.Create && k.arguments[after]&unix.S_IFMT == unix.S_IFIFO:
		return 0, unix.Mkfifoat(int(target.dir), target.name, uint32(k.arguments[after])&0o777&^k.umask())
	case described.isRmdir:
		return 0, unix.Unlinkat(int(target.dir), target.name, unix.AT_REMOVEDIR)
	case k.number == unix.SYS_UNLINKAT:
		return 0, unix.Unlinkat(int(target.dir), target.name, k.int(after))
	case write.Kind == sandbox.Remove:
		return 0, unix.Unlinkat(int(target.dir), target.name, 0)
	case write.From != "":
		return 0, k.moveOrLink(write, target)
	}
	return 0, errProceed
}

func (k *call) moveOrLink(write sandbox.Write, target entry) error {
	source, err := openEntry(write.From)
	if err != nil {
		return errProceed
	}
	defer source.close()
	if !k.mayChangeEntry(source) {
		return errProceed
	}
	if write.Kind == sandbox.Link {
		return unix.Linkat(int(source.dir), source.name, int(target.dir), target.name, 0)
	}
	var flags uint
	if k.number == unix.SYS_RENAMEAT2 {
		flags = uint(k.int(renameFlagsAt))
	}
	if flags&^(unix.RENAME_NOREPLACE|unix.RENAME_EXCHANGE) != 0 {
		return errProceed
	}
	return unix.Renameat2(int(source.dir), source.name, int(target.dir), target.name, flags)
}

// createFile answers a call that opens a file, if that would make the file.
func (k *call) createFile(target entry) (fd int, err error) {
	flags := unix.O_CREAT | unix.O_WRONLY | unix.O_TRUNC
	mode := k.arguments[1]
	if flagsAt, opens := openCalls[k.number]; opens {
		flags = k.int(int(flagsAt))
		mode = k.arguments[flagsAt+1]
	} else if !writeCalls[k.number].isCreat {
		return 0, errProceed
	}
	if flags&unix.O_CREAT == 0 || identify(target.path, false).inode != 0 {
		return 0, errProceed
	}

	// It is opened before it has its mode, which may forbid what the caller has asked for.
	err = k.makeEntry(spareFiles, target, uint32(mode), func(made handle) error {
		const kept = unix.O_ACCMODE | unix.O_APPEND | unix.O_NONBLOCK | unix.O_SYNC | unix.O_DIRECT
		own, err := unix.Open(made.path(), flags&kept|unix.O_CLOEXEC, 0)
		if err != nil {
			return err
		}
		defer unix.Close(own)
		fd, err = k.give(own, lowestFree, flags&unix.O_CLOEXEC != 0)
		return err
	})
	if err == unix.EEXIST {
		return 0, errProceed // another program has been quicker
	}
	return fd, err
}

// makeEntry makes an empty file or directory, from a spare if there is one. Use, if not nil, gets it before its mode.
func (k *call) makeEntry(kind spareKind, target entry, mode uint32, use func(handle) error) error {
	moved, err := k.moveSpare(kind, target)
	if !moved && err == nil {
		err = kind.make(int(target.dir), target.name, 0o600)
	}
	if err != nil {
		return err
	}
	fd, err := openPath(int(target.dir), target.name)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	made := handle(fd)
	// The program may have put something else there already.
	var stat unix.Stat_t
	unix.Fstat(fd, &stat)
	isOwnFile := kind == spareFiles && stat.Mode&unix.S_IFMT == unix.S_IFREG && stat.Nlink == 1 && stat.Size == 0
	isOwnDir := kind == spareDirs && stat.Mode&unix.S_IFMT == unix.S_IFDIR
	if !isOwnFile && !isOwnDir {
		return unix.EEXIST
	}

	if use != nil {
		err = use(made)
	}
	mode = mode & 0o1777 &^ k.umask()
	var parent unix.Stat_t
	unix.Fstat(int(target.dir), &parent)
	if parent.Mode&unix.S_ISGID != 0 { // a spare was not born there, and so has not inherited this
		unix.Chown(made.path(), -1, int(parent.Gid))
		if kind == spareDirs {
			mode |= unix.S_ISGID
		}
	}
	unix.UtimesNanoAt(unix.AT_FDCWD, made.path(), nil, 0)
	unix.Chmod(made.path(), mode)
	return err
}

func (k *call) umask() uint32 {
	mask, err := strconv.ParseUint(k.field("status", "Umask"), 8, 32)
	if err != nil {
		return 0o077
	}
	return uint32(mask)
}
