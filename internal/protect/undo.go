package protect

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/exarch-go/exarch/internal/nolinks"
)

// undo moves what differs from an item's snapshot to the state directory, and puts the snapshot back.
func (w *Watch) undo(path string, it *item) Change {
	change := Change{Path: path}
	parent, name, err := w.openAbove(path, it, &change)
	if err != nil {
		change.Err = err
		return change
	}
	defer parent.Close()
	note := func(err error) { change.Err = errors.Join(change.Err, err) }

	now := snapshot(path, nil)
	for _, below := range now.names() {
		target := filepath.Join(name, below)
		if _, err := parent.Lstat(target); err != nil {
			continue // it went with its directory
		}
		was, existed := it.Files[below]
		switch {
		case existed && was.equal(now[below]):
		case existed && was.Mode.IsDir() && now[below].Mode.IsDir():
			note(parent.Chmod(target, was.Mode.Perm()))
		default:
			note(w.quarantine(parent, target, &change))
		}
	}
	for _, below := range it.Files.names() {
		target := filepath.Join(name, below)
		if _, err := parent.Lstat(target); err != nil {
			note(restore(parent, target, it.Files[below]))
		}
	}
	return change
}

// Evict moves away what a program made at a path where nothing may be made.
func Evict(path, state string) []Change {
	if _, err := os.Lstat(path); err != nil {
		return nil
	}
	w := &Watch{Options: Options{State: state, Writable: func(string) bool { return true }}}
	return []Change{w.undo(path, &item{Kind: absent})}
}

// openAbove opens the directory above the one that holds an item, and returns the item's path from there.
// It repairs the item's own directory, which a program may have swapped for a link or made read-only.
func (w *Watch) openAbove(path string, it *item, change *Change) (*os.Root, string, error) {
	dir := filepath.Dir(path)
	if it.Alias {
		dir, _ = filepath.EvalSymlinks(dir)
	}
	above := filepath.Dir(dir)
	if real, err := filepath.EvalSymlinks(above); err != nil || real != above || !w.Writable(dir) {
		return nil, "", errors.New("its directory was moved")
	}
	if !w.Writable(above) {
		above = dir // so no program can have swapped dir
	}
	parent, err := os.OpenRoot(above)
	if err != nil {
		return nil, "", err
	}

	dirName, _ := filepath.Rel(above, dir)
	name := filepath.Join(dirName, filepath.Base(path))
	info, err := parent.Lstat(dirName)
	if err == nil && info.IsDir() {
		parent.Chmod(dirName, info.Mode()|0o700)
		return parent, name, nil
	}
	if err == nil {
		change.Err = w.quarantine(parent, dirName, change)
	}
	if it.exists() {
		parent.Mkdir(dirName, 0o777)
	}
	return parent, name, nil
}

// restore makes a file as a snapshot has it.
func restore(parent *os.Root, name string, f file) error {
	switch {
	case f.Mode.IsDir():
		return parent.Mkdir(name, f.Mode.Perm()|0o700)
	case f.Link != "":
		return parent.Symlink(f.Link, name)
	case f.isUnread() || !f.Mode.IsRegular():
		return errors.New("no copy of " + name + " was kept")
	}
	out, err := parent.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, f.Mode.Perm())
	if err != nil {
		return err
	}
	_, err = out.Write(f.Content)
	return errors.Join(err, out.Chmod(f.Mode.Perm()), out.Close())
}

// quarantine takes an entry out of the project. It is first renamed, which
// disarms it even if it cannot be copied.
func (w *Watch) quarantine(parent *os.Root, name string, change *Change) error {
	aside := name + ".quarantined-" + time.Now().Format("150405.000000")
	if err := parent.Rename(name, aside); err != nil {
		return err
	}
	if change.Kept == "" {
		dir := filepath.Join(w.State, "quarantine")
		os.MkdirAll(dir, 0o700)
		change.Kept, _ = os.MkdirTemp(dir, time.Now().Format("20060102-150405-"))
	}
	if change.Kept == "" || copyOut(parent, aside, filepath.Join(change.Kept, name)) != nil {
		change.Kept = filepath.Join(parent.Name(), aside)
		return nil
	}
	return parent.RemoveAll(aside)
}

// copyOut copies an entry, since the state directory may be on another file system.
func copyOut(parent *os.Root, name, to string) error {
	info, err := parent.Lstat(name)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	if target, err := parent.Readlink(name); err == nil {
		return os.WriteFile(to, []byte("a symbolic link to "+target+"\n"), 0o600)
	}
	if !info.IsDir() && !info.Mode().IsRegular() {
		return nil
	}

	parent.Chmod(name, info.Mode()|0o700)
	from, err := parent.OpenFile(name, nolinks.ReadEntry, 0)
	if err != nil {
		return err
	}
	defer from.Close()
	if info.IsDir() {
		names, err := from.Readdirnames(-1)
		for _, below := range names {
			err = errors.Join(err, copyOut(parent, filepath.Join(name, below), filepath.Join(to, below)))
		}
		return err
	}
	out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, from)
	return errors.Join(err, out.Close())
}
