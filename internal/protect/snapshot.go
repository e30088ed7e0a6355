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

	"github.com/exarch-go/exarch/internal/filestamp"
	"github.com/exarch-go/exarch/internal/nolinks"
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

	vacancy    vacancy
	holdsHooks bool // core.hooksPath names it
	yielded    bool // its mount has been taken off for git, and is not back
}

// exists reports whether there was anything at the item's path when its snapshot was taken.
func (it *item) exists() bool { return len(it.Files) > 0 }

// files is the content of an item, by path below it. It is empty if the item does not exist.
type files map[string]file

// A file is one entry in a snapshot.
type file struct {
	Mode    fs.FileMode `json:"mode"`
	Link    string      `json:"link,omitempty"`
	Content []byte      `json:"content,omitempty"`
	Links   uint64      `json:"links,omitempty"` // a new hard link would be a way to write it unseen
	// Large stands in for the content of a file that is too large to keep, or that cannot be read.
	Large filestamp.Stamp `json:"large,omitzero"`

	stamp filestamp.Stamp // zero if the file was too fresh for it to prove anything
}

// isUnread reports whether the snapshot lacks the file's content.
func (f file) isUnread() bool { return f.Large != filestamp.Stamp{} }

// maxKept is the size of the largest file whose content a snapshot keeps.
const maxKept = 4 << 20

// snapshot reads a path, taking from an earlier snapshot whatever has not changed.
func snapshot(path string, earlier files) files {
	info, err := os.Lstat(path)
	if err != nil {
		return nil
	}
	if info.IsDir() && filepath.Base(path) == ".git" {
		return nil // its gitFiles are items of their own
	}
	now := files{}
	now.add(path, ".", info, earlier)
	return now
}

// add puts the file at path, and all below it, in the snapshot under a name.
func (now files) add(path, name string, info fs.FileInfo, earlier files) {
	current := filestamp.Of(info)
	f, known := earlier[name]
	unchanged := known && f.stamp == current
	if !unchanged {
		f = file{Mode: info.Mode(), stamp: current.Settled()}
	}

	var children []string
	var err error
	switch {
	case info.IsDir() && unchanged:
		children = earlier.childrenOf(name)
	case info.IsDir():
		children, err = readNames(path)
	case unchanged:
	case info.Mode().Type() == fs.ModeSymlink:
		f.Link, _ = os.Readlink(path)
	case info.Mode().IsRegular():
		f.Content, err = readSmall(path)
		f.Links = filestamp.StatusOf(info).Links
	}
	if err != nil {
		f.Large = current
	}
	now[name] = f

	for _, child := range children {
		childPath := filepath.Join(path, child)
		if info, err := os.Lstat(childPath); err == nil {
			now.add(childPath, filepath.Join(name, child), info, earlier)
		}
	}
}

// names lists the snapshot's entries, each directory before what is in it.
func (now files) names() []string {
	isTop := func(name string) bool { return name == "." }
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(now)), isTop)
	if len(names) == len(now) {
		return names
	}
	return slices.Insert(names, 0, ".") // a name such as "-x" would sort before it
}

// childrenOf lists the entries of one of the snapshot's directories.
func (now files) childrenOf(dir string) []string {
	var children []string
	for name := range now {
		if name != "." && filepath.Dir(name) == dir {
			children = append(children, filepath.Base(name))
		}
	}
	return children
}

func readNames(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, nil
}

func readSmall(path string) ([]byte, error) {
	file, err := os.OpenFile(path, nolinks.ReadEntry, 0)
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
	sameMetadata := f.Mode == g.Mode && f.Link == g.Link && f.Links == g.Links && f.Large == g.Large
	return sameMetadata && bytes.Equal(f.Content, g.Content)
}

func (now files) equal(earlier files) bool { return maps.EqualFunc(now, earlier, file.equal) }

// identical reports whether two snapshots are equal and have the same stamps too.
func (now files) identical(earlier files) bool {
	return maps.EqualFunc(now, earlier, func(f, g file) bool { return f.stamp == g.stamp && f.equal(g) })
}
