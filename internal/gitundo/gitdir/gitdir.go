// Package gitdir changes files in a git directory as git does, under lock files and by renaming, but follows no
// symbolic link and never writes into a file that exists.
package gitdir

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/exarch-go/exarch/internal/nolinks"
)

const (
	// OwnPrefix starts the names of this package's temporary files.
	OwnPrefix = "tmp_exarch."
	newFile   = OwnPrefix + "new"
	markFile  = OwnPrefix + "mark"
	// mark is the content of our lock files, which tells one that a killed undo left from one that git holds.
	mark = "exarch is undoing a task\n"

	largestFile = 1 << 30
	// lockPatience is how long a lock is waited for. An editor's "git status" holds one briefly at any time.
	lockPatience = time.Second
	lockInterval = 20 * time.Millisecond
)

// A Dir is a git directory. Its methods take slash-separated names below it.
type Dir struct {
	Path     string
	Writable func(path string) bool
}

func (d Dir) join(name string) string { return filepath.Join(d.Path, filepath.FromSlash(name)) }

// Stat describes a name, which may itself be a link.
func (d Dir) Stat(name string) (fs.FileInfo, error) { return nolinks.Lstat(d.join(name)) }

// List returns as much of a directory as can be read.
func (d Dir) List(name string) []fs.DirEntry {
	dir, err := nolinks.Open(d.join(name), os.O_RDONLY|nolinks.NoWait, 0)
	if err != nil {
		return nil
	}
	defer dir.Close()
	entries, _ := dir.ReadDir(-1)
	return entries
}

// Walk visits all but the directories below a directory.
func (d Dir) Walk(dir string, visit func(name string, kind fs.FileMode)) {
	for _, entry := range d.List(dir) {
		name := dir + "/" + entry.Name()
		if entry.IsDir() {
			d.Walk(name, visit)
		} else {
			visit(name, entry.Type())
		}
	}
}

// Read returns a regular file's content. Anything else counts as fs.ErrNotExist.
func (d Dir) Read(name string) ([]byte, error) {
	file, err := nolinks.Open(d.join(name), os.O_RDONLY|nolinks.NoWait, 0)
	if nolinks.IsAbsent(err) {
		return nil, fs.ErrNotExist
	}
	if err != nil {
		return nil, d.explain("read", name, err)
	}
	defer file.Close()
	info, err := file.Stat()
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fs.ErrNotExist
	case info.Size() > largestFile:
		return nil, d.explain("read", name, syscall.EFBIG)
	}
	content := make([]byte, info.Size())
	_, err = io.ReadFull(file, content)
	return content, d.explain("read", name, err)
}

// IsAbsent reports whether an error says that git too would find nothing. It would follow a link.
func IsAbsent(err error) bool { return nolinks.IsAbsent(err) && !errors.Is(err, nolinks.ErrLink) }

func (d Dir) explain(action, name string, err error) error {
	if errors.Is(err, nolinks.ErrLink) {
		return fmt.Errorf("cannot %s %q, since a symbolic link leads there; replace the link", action, d.join(name))
	}
	if err != nil {
		return fmt.Errorf("cannot %s %q: %w", action, d.join(name), err)
	}
	return nil
}

func (d Dir) checkWritable(name string) error {
	if !d.Writable(d.join(name)) {
		return fmt.Errorf("%q is outside what the task could write", d.join(name))
	}
	return nil
}

// MakeDir makes a directory and those above it, with the git directory's own permissions.
func (d Dir) MakeDir(name string) error {
	info, err := d.Stat(name)
	switch {
	case err == nil && info.Mode()&fs.ModeSymlink != 0:
		return nolinks.ErrLink
	case err == nil || name == "." || !errors.Is(err, fs.ErrNotExist):
		return err
	}
	if err := d.MakeDir(path.Dir(name)); err != nil {
		return err
	}
	return d.inParent(name, func(parent *os.Root, base string) error {
		if err := parent.Mkdir(base, d.permissions(".")); err != nil {
			return err
		}
		d.share(name)
		return nil
	})
}

// share gives a new directory the git directory's mode, so that the umask shuts nobody out of a shared repository.
func (d Dir) share(name string) {
	info, err := d.Stat(".")
	if err != nil {
		return
	}
	dir, err := nolinks.Open(d.join(name), os.O_RDONLY|nolinks.NoWait, 0)
	if err != nil {
		return
	}
	defer dir.Close()
	dir.Chmod(info.Mode() &^ fs.ModeType)
}

func (d Dir) inParent(name string, act func(parent *os.Root, base string) error) error {
	if err := d.checkWritable(name); err != nil {
		return err
	}
	parent, err := nolinks.OpenDir(d.join(path.Dir(name)))
	if err != nil {
		return err
	}
	defer parent.Close()
	return act(parent, path.Base(name))
}

func (d Dir) permissions(name string) fs.FileMode {
	info, err := d.Stat(name)
	if err != nil {
		return 0o700
	}
	return info.Mode().Perm()
}

// Remove removes a file or an empty directory, if it is there.
func (d Dir) Remove(name string) error {
	err := d.inParent(name, (*os.Root).Remove)
	if IsAbsent(err) {
		return nil
	}
	return d.explain("remove", name, err)
}

// removeEmpty removes a directory that holds nothing but directories.
func (d Dir) removeEmpty(name string) {
	for _, entry := range d.List(name) {
		if entry.IsDir() {
			d.removeEmpty(name + "/" + entry.Name())
		}
	}
	d.Remove(name)
}

// Write gives a name new content, all at once.
func (d Dir) Write(name string, content []byte) error {
	if err := d.checkWritable(name); err != nil {
		return err
	}
	if err := d.MakeDir(path.Dir(name)); err != nil {
		return d.explain("write", name, err)
	}
	permissions := d.permissions(".") &^ 0o111
	info, err := d.Stat(name)
	if err == nil && info.Mode().IsRegular() {
		permissions = info.Mode().Perm()
	}
	if err == nil && info.IsDir() {
		d.removeEmpty(name)
	}

	err = d.create(newFile, content, permissions)
	if err == nil {
		err = nolinks.Rename(d.join(newFile), d.join(name))
	}
	if err != nil {
		d.Remove(newFile)
	}
	return d.explain("write", name, err)
}

// create makes a file that must not exist yet.
func (d Dir) create(name string, content []byte, permissions fs.FileMode) error {
	if err := d.checkWritable(name); err != nil {
		return err
	}
	file, err := nolinks.Open(d.join(name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, permissions)
	if err != nil {
		return err
	}
	// The umask must not shut others out of a shared repository. Some file systems have no permissions to set.
	file.Chmod(permissions)
	size, err := file.Write(content)
	// Like git, this does not wait for the disk after each loose ref.
	const largestRef = 1 << 10
	if err == nil && size > largestRef {
		err = file.Sync()
	}
	err = errors.Join(err, file.Close())
	if err != nil {
		d.Remove(name)
	}
	return err
}

// Lock takes git's lock on a name.
func (d Dir) Lock(name string) (unlock func(), err error) {
	lock := name + ".lock"
	if err := d.checkWritable(lock); err != nil {
		return nil, err
	}
	for waited := time.Duration(0); waited < lockPatience; waited += lockInterval {
		err := d.tryLock(lock)
		if err == nil {
			return func() { d.Remove(lock) }, nil
		}
		if !errors.Is(err, fs.ErrExist) {
			return nil, d.explain("lock", name, err)
		}
		time.Sleep(lockInterval)
	}
	return nil, fmt.Errorf("%q exists; wait for git to finish, or remove it if no git is running", d.join(lock))
}

// tryLock makes a lock file as a link to a marked file, so that no moment finds it without the mark.
func (d Dir) tryLock(lock string) error {
	if err := d.MakeDir(path.Dir(lock)); err != nil {
		return err
	}
	err := d.create(markFile, []byte(mark), 0o644)
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	err = nolinks.Link(d.join(markFile), d.join(lock))
	if err == nil || errors.Is(err, fs.ErrExist) {
		return err
	}
	// Not every file system has hard links.
	return d.create(lock, []byte(mark), 0o644)
}

// Tidy removes this package's temporary files and locks, including those of a process that was killed.
func (d Dir) Tidy() {
	removeOwnLock := func(name string, _ fs.FileMode) {
		if !strings.HasSuffix(name, ".lock") {
			return
		}
		info, err := d.Stat(name)
		if err != nil || info.Size() != int64(len(mark)) {
			return
		}
		if content, _ := d.Read(name); string(content) == mark {
			d.Remove(name)
		}
	}
	for _, entry := range d.List(".") {
		removeOwnLock(entry.Name(), entry.Type())
	}
	d.Walk("refs", removeOwnLock)
	d.Walk("reftable", removeOwnLock)
	d.Remove(newFile)
	d.Remove(markFile)
}
