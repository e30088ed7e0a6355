//go:build linux && (amd64 || arm64)

package warden

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/sandbox"
)

// prepareNamespaces makes the mounts and the network that all cells start from.
func prepareNamespaces(ownNetwork bool) error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("making mounts private: %w", err)
	}
	if err := unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return fmt.Errorf("mounting /proc: %w", err)
	}
	if err := unix.Mount("devpts", "/dev/pts", "devpts", unix.MS_NOSUID|unix.MS_NOEXEC, "newinstance,ptmxmode=0666,mode=0620"); err != nil {
		return fmt.Errorf("mounting /dev/pts: %w", err)
	}
	if err := unix.MountSetattr(unix.AT_FDCWD, "/dev/pts", 0, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_NOSUID}); err != nil {
		return fmt.Errorf("changing a mount: %w", err)
	}
	if !ownNetwork {
		return nil
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	loopback, _ := unix.NewIfreq("lo")
	loopback.SetUint16(unix.IFF_UP)
	if err := unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback); err != nil {
		return fmt.Errorf("starting the loopback interface: %w", err)
	}
	return nil
}

// mounts is a cell's view of the file system: the machine's, read-only, with
// what may be written bound back in, and exclusions covered over.
type mounts struct {
	view      grant.Regions
	namespace int
	binds     []*bind
	covers    []cover
	covered   map[string]bool
	stubs     map[string]int // a writable handle on each tree of directories that only lead somewhere
}

// A bind puts a tree back at its own path.
type bind struct {
	path     string
	writable bool
	// noExec keeps programs in it from running, where Landlock's rule for a private directory above would let them.
	noExec bool
	// under is the tree as it was before, which programs cannot reach. It is -1 if the tree does not exist.
	under int
	was   identityOf
}

// A cover keeps a path in an allowed tree from being written, or read too.
type cover struct {
	path   string
	hidden bool
}

// openPath returns a handle on a path, or on the link that it ends in. No other link is followed.
func openPath(dir int, path string) (int, error) {
	return unix.Openat2(dir, path, &unix.OpenHow{
		Flags:   unix.O_PATH | unix.O_NOFOLLOW | unix.O_CLOEXEC,
		Resolve: unix.RESOLVE_NO_SYMLINKS,
	})
}

// isAbsent reports whether an error means that programs will not find the path either.
func isAbsent(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP) || errors.Is(err, unix.EACCES)
}

func fileType(fd int) uint32 {
	var stat unix.Stat_t
	unix.Fstat(fd, &stat)
	return stat.Mode & unix.S_IFMT
}

// clone returns a detached copy of a tree's mounts, with more attributes.
func clone(dir int, path string, attributes uint64) (int, error) {
	tree, err := unix.OpenTree(dir, path, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE|unix.AT_EMPTY_PATH)
	if err == nil && attributes != 0 {
		err = unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: attributes})
		if err != nil {
			unix.Close(tree)
		}
	}
	return tree, err
}

func attach(tree, target int) error {
	return unix.MoveMount(tree, "", target, "", unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH)
}

func attachAt(tree int, path string) error {
	target, err := openPath(unix.AT_FDCWD, path)
	if err != nil {
		return err
	}
	defer unix.Close(target)
	return attach(tree, target)
}

// newMounts gives the calling thread a mount namespace of its own.
func newMounts(policy *sandbox.Policy, view grant.Regions, protect []string) (m *mounts, err error) {
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		return nil, fmt.Errorf("making a mount namespace: %w", err)
	}
	m = &mounts{view: view, covered: map[string]bool{}, stubs: map[string]int{}}
	m.namespace, err = unix.Open("/proc/thread-self/ns/mnt", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	m.plan(policy)
	if err := m.build(policy); err != nil {
		return m, err
	}
	return m, m.cover(m.missing(protect))
}

func isBelowPrivate(policy *sandbox.Policy, path string) bool {
	return slices.ContainsFunc(policy.Private, func(p sandbox.Private) bool { return grant.Within(path, p.At) })
}

func (m *mounts) plan(policy *sandbox.Policy) {
	for i, region := range m.view {
		above := m.view[:i].At(region.Path)
		isPrivate := func(p sandbox.Private) bool { return p.At == region.Path }
		if slices.ContainsFunc(policy.Private, isPrivate) {
			continue
		}
		if slices.ContainsFunc(policy.Private, func(p sandbox.Private) bool {
			_, inside := p.Outside(region.Path)
			return above.Path == p.At && !inside
		}) {
			above = grant.Region{} // it is the machine's own, shown through
		}
		readable, writable := region.Read == grant.Allow, region.Write == grant.Allow
		switch {
		case i == 0 || strings.HasPrefix(region.Path, "/dev/") && writable && !grant.Within(region.Path, "/dev/shm"):
			// A device can be written on a read-only mount.
		case writable && above.Write != grant.Allow, readable && above.Read != grant.Allow && isBelowPrivate(policy, region.Path):
			m.binds = append(m.binds, &bind{
				path:     region.Path,
				writable: writable,
				noExec:   m.needsNoExec(policy, region),
				under:    -1,
			})
		case !readable && above.Read == grant.Allow, !writable && above.Write == grant.Allow:
			m.covers = append(m.covers, cover{region.Path, !readable})
		}
	}
}

func (m *mounts) needsNoExec(policy *sandbox.Policy, region grant.Region) bool {
	runs := func(r grant.Region) bool { return r.Exec != grant.Deny }
	return !runs(region) && !slices.ContainsFunc(m.view.Below(region.Path), runs) &&
		slices.ContainsFunc(policy.Private, func(p sandbox.Private) bool { return grant.Within(region.Path, p.At) && runs(m.view.At(p.At)) })
}

// stopsExec reports whether the mounts alone keep what is at a path from running.
func (m *mounts) stopsExec(path string) bool {
	return slices.ContainsFunc(m.covers, func(c cover) bool { return c.hidden && grant.Within(path, c.path) }) ||
		slices.ContainsFunc(m.binds, func(b *bind) bool { return b.noExec && grant.Within(path, b.path) })
}

// isStub reports whether a directory only leads somewhere.
func (m *mounts) isStub(dir string) bool {
	for kept := range m.stubs {
		if grant.Within(dir, kept) {
			return !grant.Within(m.view.At(dir).Path, kept)
		}
	}
	return false
}

func (m *mounts) build(policy *sandbox.Policy) error {
	trees := map[string]int{}
	defer func() {
		for _, tree := range trees {
			unix.Close(tree)
		}
	}()
	// Every tree is copied first, while it is still writable and in sight.
	for _, b := range m.binds {
		b.was = identify(b.path, false)
		under, err := openPath(unix.AT_FDCWD, b.path)
		if isAbsent(err) {
			continue
		} else if err != nil {
			return fmt.Errorf("opening %s: %w", b.path, err)
		}
		var attributes uint64
		b.under = under
		if !b.writable {
			attributes = unix.MOUNT_ATTR_RDONLY
		}
		if b.noExec {
			attributes |= unix.MOUNT_ATTR_NOEXEC
		}
		trees[b.path], err = clone(under, "", attributes)
		if err != nil {
			return fmt.Errorf("binding %s: %w", b.path, err)
		}
	}
	for _, private := range policy.Private {
		dir, err := openPath(unix.AT_FDCWD, private.Dir)
		if err == nil {
			trees[private.At], err = clone(dir, "", 0)
			unix.Close(dir)
		}
		if err != nil {
			return fmt.Errorf("binding %s: %w", private.Dir, err)
		}
	}
	if m.view[0].Write != grant.Allow {
		if err := unix.MountSetattr(unix.AT_FDCWD, "/", unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}); err != nil {
			return fmt.Errorf("making the file system read-only: %w", err)
		}
	}
	for _, private := range policy.Private {
		if err := m.makePrivate(private, trees); err != nil {
			return fmt.Errorf("making %s private: %w", private.At, err)
		}
	}
	for _, b := range m.binds {
		if b.under >= 0 {
			if err := attachAt(trees[b.path], b.path); err != nil {
				return fmt.Errorf("binding %s: %w", b.path, err)
			}
		}
	}
	return nil
}

// makePrivate mounts a private directory, and in it a place for each tree that
// shows through. The directories on the way there are read-only and hold nothing
// else, so a write beside such a tree fails, and does not quietly go elsewhere.
func (m *mounts) makePrivate(private sandbox.Private, trees map[string]int) error {
	if err := attachAt(trees[private.At], private.At); err != nil {
		return err
	}
	for _, kept := range private.Kept {
		if tree, whole := trees[kept]; whole {
			if err := makePlace(kept, fileType(tree) == unix.S_IFDIR); err != nil {
				return err
			}
			continue
		}
		if info, err := os.Lstat(machine + kept); err == nil && !info.IsDir() { // a file that only a wider grant has
			if err := cmp.Or(makePlace(kept, false), cover{kept, true}.apply()); err != nil {
				return err
			}
			continue
		}
		if err := makePlace(kept, true); err != nil {
			return err
		}
		if err := unix.Mount("tmpfs", kept, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=755"); err != nil {
			return err
		}
		for path, tree := range trees {
			if grant.Within(path, kept) {
				if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), makePlace(path, fileType(tree) == unix.S_IFDIR)); err != nil {
					return err
				}
			}
		}
		stubs, err := unix.OpenTree(unix.AT_FDCWD, kept, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
		if err != nil {
			return err
		}
		m.stubs[kept] = stubs
		if err := unix.MountSetattr(unix.AT_FDCWD, kept, 0, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}); err != nil {
			return err
		}
	}
	return nil
}

// provideDir lets a program start in a directory that it may not read, where that is not shown.
func (m *mounts) provideDir(dir string) {
	for kept, stubs := range m.stubs {
		if grant.Within(dir, kept) && unix.Access(dir, unix.F_OK) != nil {
			done := make(chan error)
			go func() { done <- os.MkdirAll(handle(stubs).path()+dir[len(kept):], 0o755) }() // on a thread that is not confined
			<-done
		}
	}
}

// makePlace makes something to mount on.
func makePlace(path string, dir bool) error {
	want := uint32(unix.S_IFREG)
	err := error(nil)
	if dir {
		want = unix.S_IFDIR
		err = unix.Mkdir(path, 0o755)
	} else {
		err = unix.Mknod(path, unix.S_IFREG|0o644, 0)
	}
	var stat unix.Stat_t
	if err == unix.EEXIST && unix.Lstat(path, &stat) == nil && stat.Mode&unix.S_IFMT == want {
		return nil
	}
	if err != nil {
		return &os.PathError{Op: "making a place for", Path: path, Err: err}
	}
	return nil
}

// outdated reports whether a tree that is bound, or was absent, is now another. It looks from an unconfined thread's view.
func (m *mounts) outdated() bool {
	for _, b := range m.binds {
		if b.under >= 0 && !isMountPoint(b.path) || b.under < 0 && identify(machine+b.path, false) != b.was {
			return true
		}
	}
	return false
}

// machine leads a cell's thread to the file system as the warden's first thread sees it.
const machine = "/proc/self/root"

func isMountPoint(path string) bool {
	var stat unix.Statx_t
	return unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW, 0, &stat) == nil && stat.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0
}

// missing lists the paths that exist and are not covered. Saving a file by
// rename, from outside, silently takes the mount off it.
func (m *mounts) missing(protect []string) (covers []cover) {
	wanted := slices.Clip(m.covers)
	for _, path := range protect {
		if m.view.At(path).Write == grant.Allow {
			wanted = append(wanted, cover{path: path})
		}
	}
	for _, c := range wanted {
		var stat unix.Statx_t
		if unix.Statx(unix.AT_FDCWD, c.path, unix.AT_SYMLINK_NOFOLLOW, 0, &stat) != nil {
			continue
		}
		// A mount that was there before, such as a container's, is no cover.
		if stat.Attributes&unix.STATX_ATTR_MOUNT_ROOT == 0 || !m.covered[c.path] {
			covers = append(covers, c)
		}
	}
	return covers
}

// renew covers what has lost its cover. Landlock forbids that to the cell's own thread.
func (m *mounts) renew(protect []string) error {
	covers := m.missing(protect)
	if len(covers) == 0 {
		return nil
	}
	done := make(chan error)
	onOwnThread(func() {
		err := unix.Unshare(unix.CLONE_FS)
		if err == nil {
			err = unix.Setns(m.namespace, unix.CLONE_NEWNS)
		}
		if err == nil {
			err = m.cover(covers)
		}
		done <- err
	})
	return <-done
}

func (m *mounts) cover(covers []cover) error {
	slices.SortFunc(covers, func(a, b cover) int { return strings.Compare(a.path, b.path) })
	pinned := map[string]bool{}
	for _, c := range covers {
		err := m.pinAncestors(filepath.Dir(c.path), pinned)
		if err == nil {
			err = c.apply()
		}
		// A path that has come to lead through a link no longer names what the grant meant.
		if err != nil && !errors.Is(err, unix.ENOENT) && !errors.Is(err, unix.ELOOP) {
			return fmt.Errorf("protecting %s: %w", c.path, err)
		}
		m.covered[c.path] = err == nil
	}
	return nil
}

// apply hides a path behind something that refuses even root, so that it does not read as empty.
func (c cover) apply() error {
	target, err := openPath(unix.AT_FDCWD, c.path)
	if err != nil {
		return err
	}
	defer unix.Close(target)
	dir, source := target, ""
	if kind := fileType(target); c.hidden && kind == unix.S_IFDIR {
		dir, source = unix.AT_FDCWD, "/proc/1/fdinfo" // closed to all who may not trace the warden
	} else if c.hidden && kind != unix.S_IFLNK {
		dir, source = unix.AT_FDCWD, os.DevNull // a device, on a mount that allows none
	}
	tree, err := clone(dir, source, unix.MOUNT_ATTR_RDONLY|unix.MOUNT_ATTR_NODEV)
	if err != nil {
		return err
	}
	defer unix.Close(tree)
	if err := attach(tree, target); err != nil {
		return err
	}
	if _, err := os.Lstat(c.path); err == nil && !isMountPoint(c.path) {
		return errors.New("it changed while it was being covered")
	}
	return nil
}

// pinAncestors keeps a directory above a covered path, and those above it, from being renamed,
// which would free the name. No directory can be renamed while it has a mount on it
// anywhere in the namespace. The pin goes on the tree that lies under the bind, out
// of sight, so that files can still be renamed into and out of the directory.
func (m *mounts) pinAncestors(dir string, pinned map[string]bool) error {
	above := filepath.Dir(dir)
	if dir == above || pinned[dir] || m.view.At(above).Write != grant.Allow {
		return nil
	}
	pinned[dir] = true
	if err := m.pinAncestors(above, pinned); err != nil || isMountPoint(dir) {
		return err
	}
	from, name := unix.AT_FDCWD, dir
	for _, b := range m.binds {
		if b.writable && b.under >= 0 && grant.Within(above, b.path) {
			from, name = b.under, dir[len(b.path)+1:]
		}
	}
	target, err := openPath(from, name)
	if err != nil {
		return err
	}
	defer unix.Close(target)
	var stat unix.Statx_t
	if unix.Statx(target, "", unix.AT_EMPTY_PATH, 0, &stat) == nil && stat.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0 {
		return nil // it was pinned before
	}
	tree, err := clone(target, "", 0)
	if err != nil {
		return err
	}
	defer unix.Close(tree)
	return attach(tree, target)
}

func (m *mounts) close() {
	unix.Close(m.namespace)
	for _, stubs := range m.stubs {
		unix.Close(stubs)
	}
	for _, b := range m.binds {
		unix.Close(b.under)
	}
}
