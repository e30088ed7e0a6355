//go:build linux && (amd64 || arm64)

package warden

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/exarch-go/exarch/grant"
)

const (
	accessRead  = unix.LANDLOCK_ACCESS_FS_READ_FILE
	accessList  = unix.LANDLOCK_ACCESS_FS_READ_DIR
	accessExec  = unix.LANDLOCK_ACCESS_FS_EXECUTE
	accessWrite = unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE |
		unix.LANDLOCK_ACCESS_FS_IOCTL_DEV | unix.LANDLOCK_ACCESS_FS_REFER |
		unix.LANDLOCK_ACCESS_FS_REMOVE_DIR | unix.LANDLOCK_ACCESS_FS_REMOVE_FILE |
		unix.LANDLOCK_ACCESS_FS_MAKE_DIR | unix.LANDLOCK_ACCESS_FS_MAKE_REG | unix.LANDLOCK_ACCESS_FS_MAKE_SOCK |
		unix.LANDLOCK_ACCESS_FS_MAKE_FIFO | unix.LANDLOCK_ACCESS_FS_MAKE_SYM
	accessSocket = unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	// accessOfFiles is what a rule may grant on something that is not a directory.
	accessOfFiles = accessRead | accessExec | accessSocket | unix.LANDLOCK_ACCESS_FS_WRITE_FILE |
		unix.LANDLOCK_ACCESS_FS_TRUNCATE | unix.LANDLOCK_ACCESS_FS_IOCTL_DEV
	// accessOfFirstVersion is every right that Landlock began with: the bits below the first that was added.
	accessOfFirstVersion = unix.LANDLOCK_ACCESS_FS_REFER - 1
)

// handledAccess is all that a version of Landlock can refuse in the file system.
func handledAccess(version int) uint64 {
	added := map[int]uint64{
		landlockRefer:    unix.LANDLOCK_ACCESS_FS_REFER,
		landlockTruncate: unix.LANDLOCK_ACCESS_FS_TRUNCATE,
		landlockIoctl:    unix.LANDLOCK_ACCESS_FS_IOCTL_DEV,
		landlockSockets:  accessSocket,
	}
	access := uint64(accessOfFirstVersion)
	for since, right := range added {
		if version >= since {
			access |= right
		}
	}
	return access
}

// rules is a Landlock ruleset in the making.
type rules struct {
	*thread
	fd      int
	handled uint64 // the rights that it refuses unless a rule grants them
	err     error  // the last failure to add a rule
}

// ruleset returns the cell's Landlock rules, ready to apply.
func (t *thread) ruleset() (int, error) {
	attr := t.rulesetAttributes()
	fd, err := newRuleset(attr)
	if err != nil {
		return -1, err
	}

	r := &rules{thread: t, fd: fd, handled: attr.Handled_access_fs}
	r.allowPolicy()
	if r.err != nil {
		unix.Close(r.fd)
	}
	return r.fd, r.err
}

// newRuleset returns a ruleset that has no rules yet.
func newRuleset(attr unix.LandlockRulesetAttr) (int, error) {
	size := unsafe.Sizeof(attr)
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), size, 0)
	if errno != 0 {
		return -1, fmt.Errorf("making Landlock's rules: %w", errno)
	}
	return int(fd), nil
}

// applyRuleset puts the calling thread under a ruleset for good.
func applyRuleset(ruleset int) error {
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, uintptr(ruleset), 0, 0); errno != 0 {
		return fmt.Errorf("applying Landlock's rules: %w", errno)
	}
	return nil
}

// rulesetAttributes says what Landlock is to refuse where no rule allows it.
func (t *thread) rulesetAttributes() unix.LandlockRulesetAttr {
	version := t.warden.Landlock
	attr := unix.LandlockRulesetAttr{Handled_access_fs: handledAccess(version)}
	if t.policy.AnySocket() {
		attr.Handled_access_fs &^= accessSocket
	} else if version >= landlockScopes && !t.warden.ownNetwork() {
		attr.Scoped |= unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET
	}
	if version >= landlockScopes && !t.warden.Namespaces {
		attr.Scoped |= unix.LANDLOCK_SCOPE_SIGNAL
	}
	if version >= landlockTCP && t.warden.sharesClosedNetwork() {
		attr.Handled_access_net = unix.LANDLOCK_ACCESS_NET_CONNECT_TCP // the supervisor makes every connection
	}
	return attr
}

// allowPolicy adds a rule for all that the cell's policy allows.
func (r *rules) allowPolicy() {
	// Where there are mounts, they make the exceptions for reading and writing.
	noMounts := !r.warden.Namespaces
	r.allow(accessRead|accessList, noMounts, grant.Region.Readable)
	r.allow(accessWrite, noMounts, grant.Region.Writable)
	r.allow(accessExec, true, grant.Region.Runnable)
	r.allowSpares()
	if r.policy.ListAll {
		r.add(unix.AT_FDCWD, "/", accessList)
	}

	terminals := []string{"/dev/tty", grant.RealPath("/dev/ptmx")}
	if r.warden.Namespaces {
		terminals = append(terminals, "/dev/pts")
	}
	for _, path := range terminals {
		r.add(unix.AT_FDCWD, path, accessRead|accessList|accessWrite)
	}
	for _, path := range r.policy.Sockets {
		r.dependOn(path, false)
		r.add(unix.AT_FDCWD, path, accessSocket)
	}
}

// allow grants access wherever allowed holds. Landlock can only add, so a tree
// with an exception in it is granted entry by entry, around the exception.
func (r *rules) allow(access uint64, makeExceptions bool, allowed func(grant.Region) bool) {
	var holes []string
	if makeExceptions {
		holes = r.holes(allowed)
	}
	for i, region := range r.view {
		if allowed(region) && !allowed(r.view.Above(i)) {
			r.dependOn(region.Path, false)
			r.allowAround(region.Path, access, holes)
		}
	}
}

// holes lists the exceptions in allowed trees that exist and that no mount sees to.
// One that does not exist yet is looked for after each command instead.
func (r *rules) holes(allowed func(grant.Region) bool) []string {
	var holes []string
	for i, region := range r.view {
		if allowed(region) || !allowed(r.view.Above(i)) {
			continue
		}
		if r.mounts != nil && r.mounts.stopsExec(region.Path) {
			continue
		}
		r.dependOn(region.Path, false)
		if exists := r.bound[region.Path].inode != 0; exists {
			holes = append(holes, region.Path)
		}
	}
	return holes
}

// allowAround grants access to the tree at path, but for the holes in it.
func (r *rules) allowAround(path string, access uint64, holes []string) {
	holes = slices.DeleteFunc(slices.Clone(holes), func(hole string) bool { return !grant.Within(hole, path) })
	if len(holes) == 0 {
		r.add(unix.AT_FDCWD, path, access)
		return
	}
	if slices.Contains(holes, path) {
		return
	}
	r.dependOn(path, r.mounts == nil || !r.mounts.isStub(path))
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{
		Flags:   unix.O_DIRECTORY | unix.O_CLOEXEC,
		Resolve: unix.RESOLVE_NO_SYMLINKS,
	})
	if err != nil {
		return
	}
	dir := os.NewFile(uintptr(fd), path)
	defer dir.Close()
	if access&accessList != 0 {
		r.add(fd, ".", accessList)
	}
	// A rule binds to the file, so another name for an exception must not get one.
	excepted := map[uint64]bool{}
	for _, hole := range holes {
		excepted[r.bound[hole].inode] = true
	}
	entries, _ := dir.ReadDir(-1)
	for _, entry := range entries {
		below := filepath.Join(path, entry.Name())
		switch {
		case entry.Type() == os.ModeSymlink:
		case slices.ContainsFunc(holes, func(hole string) bool { return grant.Within(hole, below) }):
			r.allowAround(below, access, holes)
		case entry.IsDir() || !excepted[identify(below, false).inode]:
			r.add(fd, entry.Name(), access)
		}
	}
}

// add grants access to the tree at a path, which starts from the descriptor dir.
func (r *rules) add(dir int, path string, access uint64) {
	fd, err := openPath(dir, path)
	if err != nil {
		if !isAbsent(err) {
			r.err = fmt.Errorf("opening %s: %w", path, err)
		}
		return
	}
	if r.warden.Guest { // 9P forgets a file that nobody holds, and its rule with it
		r.held = append(r.held, fd)
	} else {
		defer unix.Close(fd)
	}
	if fileType(fd) != unix.S_IFDIR {
		access &= accessOfFiles
	}
	access &= r.handled
	if access == 0 {
		return
	}

	rule := unix.LandlockPathBeneathAttr{Allowed_access: access, Parent_fd: int32(fd)}
	_, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE,
		uintptr(r.fd), unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
	if errno != 0 && errno != unix.EBADFD { // the kernel's own file systems take no rules, and need none
		r.err = fmt.Errorf("allowing %s: %w", path, errno)
	}
}
