package ready

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/exarch-go/exarch/internal/filestamp"
	"github.com/exarch-go/exarch/internal/nolinks"
	"github.com/exarch-go/exarch/internal/walk"
	"github.com/exarch-go/exarch/internal/xattr"
)

// This file tells what a task has done to its copy beside the sources. It needs no mount.

// A changeFinder is one call of Changes.
type changeFinder struct {
	Lasting
	layout *Layout
	edits  []Edit
}

// Changes returns the edits that would do to another copy what has been done to this one at and below some ignored
// paths. They are in order of path, and leave out tools' caches. Text in them has the original's path, not the copy's.
func (l Lasting) Changes(ignored []string) ([]Edit, error) {
	layout, err := l.Layout()
	if err != nil {
		return nil, err
	}
	f := &changeFinder{Lasting: l, layout: layout}
	for _, rel := range slices.Compact(slices.SortedFunc(slices.Values(ignored), walk.Compare)) {
		if !isToolCache(path.Base(rel)) {
			f.visit(rel, !layout.IsOverlay() || f.isOpaque(path.Dir(rel)), false)
		}
	}
	return f.edits, nil
}

func (f *changeFinder) inTree(rel string) string {
	return filepath.Join(f.Tree, filepath.FromSlash(rel))
}

func (f *changeFinder) isChanged(info fs.FileInfo) bool {
	return filestamp.Of(info).Changed > f.layout.Made.UnixNano()
}

// isOpaque reports whether a directory of an overlay's upper tree hides the lower one's.
func (f *changeFinder) isOpaque(rel string) bool {
	dir, err := open(f.inTree(rel))
	if err != nil {
		return false
	}
	defer dir.Close()
	return slices.ContainsFunc(xattr.Get(dir), func(a xattr.Attribute) bool {
		return string(a.Name) == "user.overlay.opaque" && string(a.Value) == "y"
	})
}

// visit looks at one path. IsWhole says that the tree has all that the task sees in the directory above.
// IsMoved says that the original has no such directory, so that what is in it is new however old it looks.
func (f *changeFinder) visit(rel string, isWhole, isMoved bool) {
	info, err := nolinks.Lstat(f.inTree(rel))
	switch {
	case err != nil:
		if isWhole && f.wasCopied(rel) {
			f.edits = append(f.edits, Edit{Path: rel, Remove: true})
		}
	case info.IsDir():
		f.visitDir(rel, info, isWhole || f.isOpaque(rel), isMoved)
	case !isMoved && !f.isChanged(info):
	case info.Mode()&fs.ModeCharDevice != 0: // an overlay's mark of a removal
		f.edits = append(f.edits, Edit{Path: rel, Remove: true})
	case info.Mode().IsRegular() || info.Mode().Type() == fs.ModeSymlink:
		f.edits = append(f.edits, Edit{Path: rel, Mode: info.Mode(), Content: f.content(rel, info)})
	}
}

func (f *changeFinder) visitDir(rel string, info fs.FileInfo, isWhole, isMoved bool) {
	entries, _ := readDir(f.inTree(rel))
	if isMoved || f.isChanged(info) {
		originals, err := readDir(filepath.Join(f.Source, filepath.FromSlash(rel)))
		entries = append(entries, originals...)
		isMoved = err != nil
	}
	if isMoved {
		f.edits = append(f.edits, Edit{Path: rel, Mode: info.Mode()})
	}
	var names []string
	for _, entry := range entries {
		if !isToolCache(entry.Name()) && entry.Name() != ".git" {
			names = append(names, entry.Name())
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		f.visit(rel+"/"+name, isWhole, isMoved)
	}
}

// wasCopied reports whether the original has something at a path that the copy must have been given.
func (f *changeFinder) wasCopied(rel string) bool {
	info, err := nolinks.Lstat(filepath.Join(f.Source, filepath.FromSlash(rel)))
	isGap := slices.ContainsFunc(f.layout.Gaps, func(gap Gap) bool { return strings.HasPrefix(rel+"/", gap.Path+"/") })
	if err != nil || isGap || f.isChanged(info) {
		return false
	}
	return (info.IsDir() || info.Mode().IsRegular() || info.Mode().Type() == fs.ModeSymlink) &&
		!slices.Contains(f.layout.Lacked, rel)
}

// content returns a function that writes a file's bytes or a link's target, as they would be in the original.
func (f *changeFinder) content(rel string, info fs.FileInfo) func(io.Writer) error {
	back := Copy{Source: f.Tree, Dir: f.Source}
	return func(w io.Writer) error {
		if !info.Mode().IsRegular() {
			target, err := os.Readlink(f.inTree(rel))
			if err == nil {
				_, err = io.Copy(w, bytes.NewReader(back.move([]byte(target))))
			}
			return err
		}
		file, err := open(f.inTree(rel))
		if err != nil {
			return err
		}
		defer file.Close()
		var content io.Reader = file
		if !f.layout.IsOverlay() {
			if mended, err := back.mendCarried(rel, file, info.Size()); err == nil && mended != nil {
				content = mended
			}
		}
		_, err = io.Copy(w, content)
		return err
	}
}

// DiskUse returns about how many bytes removing some trees would free. A file that has another name, such as one of
// git's objects, does not count. One that shares its blocks as a clone does.
func DiskUse(trees ...string) int64 {
	var total atomic.Int64
	walk.Parallel(slices.Clone(trees), func(dir string) (dirs []string) {
		entries, _ := describeDir(dir)
		for _, entry := range entries {
			info, _ := entry.Info()
			if entry.IsDir() {
				dirs = append(dirs, filepath.Join(dir, entry.Name()))
			}
			if entry.IsDir() || (info.Mode().IsRegular() && filestamp.StatusOf(info).Links <= 1) {
				total.Add((info.Size() + block - 1) / block * block)
			}
		}
		return dirs
	})
	return total.Load()
}
