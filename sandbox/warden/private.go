//go:build linux && (amd64 || arm64)

package warden

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/sandbox"
)

// makePrivate mounts a private directory, and in it a place for each tree that shows through.
func (m *mounts) makePrivate(private sandbox.Private, trees map[string]int) error {
	if err := attachAt(trees[private.At], private.At); err != nil {
		return err
	}
	for _, kept := range private.Kept {
		if err := m.keep(kept, trees); err != nil {
			return err
		}
	}
	return nil
}

// keep makes room in a private directory for one of the machine's entries.
func (m *mounts) keep(entry string, trees map[string]int) error {
	if tree, whole := trees[entry]; whole {
		return makePlaceFor(tree, entry)
	}
	if info, err := os.Lstat(machineRoot + entry); err == nil && !info.IsDir() { // a file that only a wider grant has
		if err := makePlace(entry, unix.S_IFREG); err != nil {
			return err
		}
		return m.apply(cover{path: entry, hidden: true})
	}
	return m.makeStubs(entry, trees)
}

// makeStubs makes the directories that lead from an entry to the trees below it. They are read-only and hold
// nothing else, so a write beside such a tree fails, and does not quietly go elsewhere.
func (m *mounts) makeStubs(entry string, trees map[string]int) error {
	if err := makePlace(entry, unix.S_IFDIR); err != nil {
		return err
	}
	if err := unix.Mount("tmpfs", entry, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=755"); err != nil {
		return err
	}
	for path, tree := range trees {
		if !grant.Within(path, entry) {
			continue
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := makePlaceFor(tree, path); err != nil {
			return err
		}
	}
	stubs, err := unix.OpenTree(unix.AT_FDCWD, entry, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
	if err != nil {
		return err
	}
	m.stubs[entry] = stubs
	return setAttributes(entry, 0, unix.MOUNT_ATTR_RDONLY)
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

// provideDir lets a program start in a directory that it may not read, where that is not shown.
func (m *mounts) provideDir(dir string) {
	for kept, stubs := range m.stubs {
		if !grant.Within(dir, kept) || unix.Access(dir, unix.F_OK) == nil {
			continue
		}
		// Another goroutine is on another thread, which is not confined.
		done := make(chan error)
		go func() { done <- os.MkdirAll(handle(stubs).path()+dir[len(kept):], 0o755) }()
		<-done
	}
}

// makePlaceFor makes something at path that a tree can be mounted on.
func makePlaceFor(tree int, path string) error {
	if fileType(tree) == unix.S_IFDIR {
		return makePlace(path, unix.S_IFDIR)
	}
	return makePlace(path, unix.S_IFREG)
}

// makePlace makes an empty directory or regular file to mount on, unless there is one.
func makePlace(path string, kind uint32) error {
	var err error
	if kind == unix.S_IFDIR {
		err = unix.Mkdir(path, 0o755)
	} else {
		err = unix.Mknod(path, unix.S_IFREG|0o644, 0)
	}
	var stat unix.Stat_t
	if err == unix.EEXIST && unix.Lstat(path, &stat) == nil && stat.Mode&unix.S_IFMT == kind {
		return nil
	}
	if err != nil {
		return &os.PathError{Op: "making a place for", Path: path, Err: err}
	}
	return nil
}
