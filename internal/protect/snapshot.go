package protect

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// kind says how a change to an item is judged.
type kind string

const (
	plain      kind = "file"   // any change counts
	absent     kind = "absent" // only its coming into being counts
	gitConfig  kind = "config"
	gitHooks   kind = "hooks"
	gitPointer kind = "pointer" // .git, when it is not a directory
	gitCommon  kind = "commondir"
)

// An item is one protected path, a file or a tree.
type item struct {
	Kind  kind  `json:"kind"`
	Files files `json:"files"`
	// Mount says that the item is the user's, to be mounted read-only; Mounted, that it is.
	Mount   bool `json:"-"`
	Mounted bool `json:"mounted"`
	// Alias says that the path leads through a link, to another item.
	Alias bool `json:"-"`
}

// files is the content of an item, by path below it. It is empty if the item does not exist.
type files map[string]file

type file struct {
	Mode    fs.FileMode `json:"mode"`
	Link    string      `json:"link,omitempty"`
	Content []byte      `json:"content,omitempty"`
	Links   uint64      `json:"links,omitempty"` // a new hard link would be a way to write it unseen
	// Large is the stamp of a file that is too large to keep.
	Large stamp `json:"large,omitzero"`

	stamp stamp // zero if the file was too fresh for it to prove anything
}

// A stamp changes whenever its file does.
type stamp struct {
	Inode   uint64 `json:"inode"`
	Size    int64  `json:"size"`
	Changed int64  `json:"changed"`
}

// settled returns a stamp unless the file could change again within the same tick of the clock.
func settled(s stamp) stamp {
	tick := 20 * time.Millisecond
	if s.Changed%int64(time.Second) == 0 {
		tick = 2 * time.Second
	}
	if time.Since(time.Unix(0, s.Changed)).Abs() < tick {
		return stamp{}
	}
	return s
}

// stampAt returns a stamp that equals none other if the path does not exist.
func stampAt(path string) stamp {
	info, err := os.Lstat(path)
	if err != nil {
		return stamp{Size: -1}
	}
	s, _ := stampOf(info)
	return s
}

const maxKept = 4 << 20

// snapshot reads a path, taking from an earlier snapshot whatever has not changed.
func snapshot(path string, earlier files) files {
	info, err := os.Lstat(path)
	if err != nil || info.IsDir() && filepath.Base(path) == ".git" {
		return nil
	}
	now := files{}
	now.add(path, ".", info, earlier)
	return now
}

func (now files) add(path, name string, info fs.FileInfo, earlier files) {
	current, links := stampOf(info)
	f, known := earlier[name]
	known = known && f.stamp == current
	if !known {
		f = file{Mode: info.Mode(), stamp: settled(current)}
	}
	switch {
	case info.IsDir():
		var names []string
		if known {
			for below := range earlier {
				if below != "." && filepath.Dir(below) == name {
					names = append(names, filepath.Base(below))
				}
			}
		} else if entries, err := os.ReadDir(path); err == nil {
			for _, entry := range entries {
				names = append(names, entry.Name())
			}
		} else {
			f.Large = current // what it hides cannot be compared
		}
		for _, below := range names {
			if info, err := os.Lstat(filepath.Join(path, below)); err == nil {
				now.add(filepath.Join(path, below), filepath.Join(name, below), info, earlier)
			}
		}
	case known:
	case info.Mode().Type() == fs.ModeSymlink:
		f.Link, _ = os.Readlink(path)
	case info.Mode().IsRegular():
		var err error
		f.Content, err = readSmall(path)
		if err != nil {
			f.Large = current
		}
		f.Links = links
	}
	now[name] = f
}

func readSmall(path string) ([]byte, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|readSafely, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() || info.Size() > maxKept {
		return nil, errors.New("not a small file")
	}
	return io.ReadAll(io.LimitReader(file, maxKept))
}

func (f file) equal(g file) bool {
	return f.Mode == g.Mode && f.Link == g.Link && f.Links == g.Links && f.Large == g.Large && bytes.Equal(f.Content, g.Content)
}

func (now files) equal(earlier files) bool { return maps.EqualFunc(now, earlier, file.equal) }

// identical is equal, and with nothing new to remember either.
func (now files) identical(earlier files) bool {
	return maps.EqualFunc(now, earlier, func(f, g file) bool { return f.stamp == g.stamp && f.equal(g) })
}

// undo moves what differs from an item's snapshot to the state directory, and puts the snapshot back.
func (w *Watch) undo(path string, it *item) Change {
	change := Change{Path: path}
	parent, name, err := w.reach(path, it, &change)
	if err != nil {
		change.Err = err
		return change
	}
	defer parent.Close()
	now := snapshot(path, nil)
	for _, below := range slices.Sorted(maps.Keys(now)) {
		was, existed := it.Files[below]
		target := filepath.Join(name, below)
		if _, err := parent.Lstat(target); err != nil || existed && was.equal(now[below]) {
			continue
		}
		if existed && was.Mode.IsDir() && now[below].Mode.IsDir() {
			change.Err = errors.Join(change.Err, parent.Chmod(target, was.Mode.Perm()))
		} else {
			change.Err = errors.Join(change.Err, w.quarantine(parent, target, &change))
		}
	}
	for _, below := range slices.Sorted(maps.Keys(it.Files)) {
		if _, err := parent.Lstat(filepath.Join(name, below)); err != nil {
			change.Err = errors.Join(change.Err, restore(parent, filepath.Join(name, below), it.Files[below]))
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

// reach opens the directory above an item's own, and returns the item's name in it.
// That much may have been swapped for a link, as .vscode can, or made read-only.
func (w *Watch) reach(path string, it *item, change *Change) (*os.Root, string, error) {
	dir := filepath.Dir(path)
	if it.Alias {
		dir, _ = filepath.EvalSymlinks(dir)
	}
	above := filepath.Dir(dir)
	if real, err := filepath.EvalSymlinks(above); err != nil || real != above || !w.Writable(dir) {
		return nil, "", errors.New("its directory was moved")
	}
	if !w.Writable(above) {
		above = dir
	}
	parent, err := os.OpenRoot(above)
	if err != nil {
		return nil, "", err
	}
	own, _ := filepath.Rel(above, dir)
	switch info, err := parent.Lstat(own); {
	case err == nil && info.IsDir():
		parent.Chmod(own, info.Mode()|0o700)
	case err == nil:
		change.Err = w.quarantine(parent, own, change)
		fallthrough
	default:
		if len(it.Files) > 0 {
			parent.Mkdir(own, 0o777)
		}
	}
	return parent, filepath.Join(own, filepath.Base(path)), nil
}

func restore(parent *os.Root, name string, f file) error {
	switch {
	case f.Mode.IsDir():
		return parent.Mkdir(name, f.Mode.Perm()|0o700)
	case f.Link != "":
		return parent.Symlink(f.Link, name)
	case f.Large != (stamp{}) || !f.Mode.IsRegular():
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
	if err == nil {
		err = os.MkdirAll(filepath.Dir(to), 0o700)
	}
	if err != nil {
		return err
	}
	if target, err := parent.Readlink(name); err == nil {
		return os.WriteFile(to, []byte("a symbolic link to "+target+"\n"), 0o600)
	}
	if !info.IsDir() && !info.Mode().IsRegular() {
		return nil
	}
	parent.Chmod(name, info.Mode()|0o700)
	from, err := parent.OpenFile(name, os.O_RDONLY|readSafely, 0)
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
