//go:build linux && (amd64 || arm64)

package warden

import (
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/sandbox"
)

// mounts is a cell's view of the file system: the machine's, read-only, with
// what may be written bound back in, and exclusions covered over.
type mounts struct {
	view      grant.Regions
	namespace int // a descriptor of it
	binds     []*bind
	covers    []cover
	// stubs has a writable handle on each tree of directories that only lead to what shows through a private one.
	stubs map[string]int

	mu      sync.Mutex      // is held while covers change, once programs may be running
	covered map[string]bool // by path: whether its last cover was put on
}

// A bind puts a tree back at its own path.
type bind struct {
	path     string
	writable bool
	// noExec keeps programs in it from running, where Landlock's rule for a private directory above would let them.
	noExec bool
	// under is the tree as it was before, which programs cannot reach. It is -1 if the tree does not exist.
	under int
	was   fileIdentity
}

func (b *bind) exists() bool { return b.under >= 0 }

func (b *bind) attributes() uint64 {
	var attributes uint64
	if !b.writable {
		attributes |= unix.MOUNT_ATTR_RDONLY
	}
	if b.noExec {
		attributes |= unix.MOUNT_ATTR_NOEXEC
	}
	return attributes
}

// newMounts gives the calling thread a mount namespace of its own. If the result is not nil, close it.
func newMounts(policy *sandbox.Policy, view grant.Regions, protect []string) (m *mounts, err error) {
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		return nil, fmt.Errorf("making a mount namespace: %w", err)
	}
	m = &mounts{view: view, covered: map[string]bool{}, stubs: map[string]int{}}
	m.namespace, err = openOwnNamespace()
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

// plan lists a bind wherever a region allows more than the one above it, and a cover wherever it allows less.
func (m *mounts) plan(policy *sandbox.Policy) {
	for i, region := range m.view {
		isPrivate := slices.ContainsFunc(policy.Private, func(p sandbox.Private) bool { return p.At == region.Path })
		// A device can be written on a read-only mount.
		isWritableDevice := region.Writable() && isDevice(region.Path) && region.Path != "/dev/shm"
		if i == 0 || isPrivate || isWritableDevice {
			continue
		}
		above := m.view.Above(i)
		if showsThrough(policy, region, above) {
			above = grant.Region{} // nothing of the machine's is there until it is bound
		}

		gainsWriting := region.Writable() && !above.Writable()
		gainsReading := region.Readable() && !above.Readable()
		losesWriting := !region.Writable() && above.Writable()
		losesReading := !region.Readable() && above.Readable()
		if gainsWriting || (gainsReading && isBelowPrivate(policy, region.Path)) {
			noExec := m.needsNoExec(policy, region)
			m.binds = append(m.binds, &bind{path: region.Path, writable: region.Writable(), noExec: noExec, under: -1})
		} else if losesReading || losesWriting {
			m.covers = append(m.covers, cover{
				path:      region.Path,
				hidden:    !region.Readable(),
				inProject: grant.Within(region.Path, policy.Project),
				tracked:   slices.Contains(policy.Tracked, region.Path),
			})
		}
	}
}

// showsThrough reports whether a region is one of the machine's own, directly within a private directory's.
func showsThrough(policy *sandbox.Policy, region, above grant.Region) bool {
	return slices.ContainsFunc(policy.Private, func(p sandbox.Private) bool {
		_, isPrivate := p.Outside(region.Path)
		return above.Path == p.At && !isPrivate
	})
}

// needsNoExec reports whether nothing in a region may run, although it lies in a private directory where all may.
func (m *mounts) needsNoExec(policy *sandbox.Policy, region grant.Region) bool {
	if region.Runnable() || slices.ContainsFunc(m.view.Below(region.Path), grant.Region.Runnable) {
		return false
	}
	return slices.ContainsFunc(policy.Private, func(p sandbox.Private) bool {
		return grant.Within(region.Path, p.At) && m.view.At(p.At).Runnable()
	})
}

// stopsExec reports whether the mounts alone keep what is at a path from running.
func (m *mounts) stopsExec(path string) bool {
	hides := func(c cover) bool { return c.hidden && grant.Within(path, c.path) }
	forbids := func(b *bind) bool { return b.noExec && grant.Within(path, b.path) }
	return slices.ContainsFunc(m.covers, hides) || slices.ContainsFunc(m.binds, forbids)
}

// build makes the file system read-only, and then mounts the private directories and the binds.
func (m *mounts) build(policy *sandbox.Policy) error {
	trees := map[string]int{} // detached, by where they are to go
	defer func() {
		for _, tree := range trees {
			unix.Close(tree)
		}
	}()
	// Every tree is copied first, while it is still writable and in sight.
	if err := m.cloneBinds(trees); err != nil {
		return err
	}
	for _, private := range policy.Private {
		tree, err := cloneAt(private.Dir)
		if err != nil {
			return fmt.Errorf("binding %s: %w", private.Dir, err)
		}
		trees[private.At] = tree
	}

	if root := m.view[0]; !root.Writable() {
		if err := setAttributes("/", unix.AT_RECURSIVE, unix.MOUNT_ATTR_RDONLY); err != nil {
			return fmt.Errorf("making the file system read-only: %w", err)
		}
	}
	for _, private := range policy.Private {
		if err := m.makePrivate(private, trees); err != nil {
			return fmt.Errorf("making %s private: %w", private.At, err)
		}
	}
	for _, b := range m.binds {
		if !b.exists() {
			continue
		}
		if err := attachAt(trees[b.path], b.path); err != nil {
			return fmt.Errorf("binding %s: %w", b.path, err)
		}
	}
	return nil
}

// cloneBinds adds a copy of each bind that exists to trees.
func (m *mounts) cloneBinds(trees map[string]int) error {
	for _, b := range m.binds {
		b.was = identify(b.path, false)
		under, err := openPath(unix.AT_FDCWD, b.path)
		if isAbsent(err) {
			continue
		}
		if err != nil {
			return fmt.Errorf("opening %s: %w", b.path, err)
		}
		b.under = under
		tree, err := clone(under, "", b.attributes())
		if err != nil {
			return fmt.Errorf("binding %s: %w", b.path, err)
		}
		trees[b.path] = tree
	}
	return nil
}

// outdated reports whether a tree that is bound, or was absent, is now another.
func (m *mounts) outdated() bool {
	return slices.ContainsFunc(m.binds, func(b *bind) bool {
		if b.exists() {
			return !isMountPoint(b.path)
		}
		return identify(machineRoot+b.path, false) != b.was
	})
}

// machineRoot leads a cell's thread to the file system as the warden's first thread sees it.
const machineRoot = "/proc/self/root"

func (m *mounts) close() {
	m.mu.Lock()
	defer m.mu.Unlock()
	clear(m.covered) // so that nothing is uncovered from now on
	unix.Close(m.namespace)
	for _, stubs := range m.stubs {
		unix.Close(stubs)
	}
	for _, b := range m.binds {
		unix.Close(b.under)
	}
}
