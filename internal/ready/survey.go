package ready

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/walk"
)

// This file finds out what a copy lacks.

const (
	// maxEntries is the most files and directories that one missing tree may have.
	maxEntries   = 1_000_000
	tooManyFiles = "it has over a million files"
	// block is about how many bytes the least of files takes.
	block = 4096
)

// An entry is a file, a link or a directory of the original.
type entry struct {
	rel      string
	info     fs.FileInfo
	children []*entry
}

// A load is an entry that the copy lacks, with all that is below it. It is brought whole or not at all.
type load struct {
	top   *entry
	count atomic.Int64
	bytes atomic.Int64
	// installed says that it holds packages, which are of no use if they are copied while they change.
	installed atomic.Bool
}

// compare goes through the directories that both sides have. It returns what the copy lacks, and those of the copy's
// own entries that could hold a path to the original.
func (f *filler) compare(ctx context.Context) (missing []*entry, present []string, err error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var mu sync.Mutex
	walk.Parallel([]string{"."}, func(dir string) (shared []string) {
		if ctx.Err() != nil {
			return nil
		}
		has, err := readDir(f.inCopy(dir))
		if err != nil {
			stop(err)
			return nil
		}
		isDir := map[string]bool{}
		var mendable []string
		for _, child := range has {
			isDir[child.Name()] = child.IsDir()
			if child.Type() == fs.ModeSymlink || isManifest(child.Name()) {
				mendable = append(mendable, path.Join(dir, child.Name()))
			}
		}
		lacked := f.list(dir, func(child fs.DirEntry) bool {
			isDirInCopy, inCopy := isDir[child.Name()]
			if isDirInCopy && child.IsDir() && child.Name() != ".git" {
				shared = append(shared, path.Join(dir, child.Name()))
			}
			return !inCopy
		})
		mu.Lock()
		defer mu.Unlock()
		missing = append(missing, lacked...)
		present = append(present, mendable...)
		return shared
	})
	return missing, present, context.Cause(ctx)
}

// survey lists all that is below a missing entry.
func (f *filler) survey(ctx context.Context, top *entry) *load {
	l := &load{top: top}
	l.add(top)
	if !top.info.IsDir() {
		return l
	}
	walk.Parallel([]*entry{top}, func(dir *entry) (dirs []*entry) {
		if ctx.Err() != nil || l.count.Load() > maxEntries {
			return nil
		}
		dir.children = f.list(dir.rel, func(fs.DirEntry) bool { return true })
		for _, child := range dir.children {
			l.add(child)
			if child.info.IsDir() {
				dirs = append(dirs, child)
			}
		}
		return dirs
	})
	return l
}

func (l *load) add(e *entry) {
	l.count.Add(1)
	l.bytes.Add(max(e.info.Size(), block))
	if holdsPackages(e.info.Name()) {
		l.installed.Store(true)
	}
}

func (l *load) lacksRoom() string {
	const limits = "a copy takes at most %d GiB, and leaves free a tenth of the disk or %d GiB"
	return fmt.Sprintf("there is no room for its %d MiB: "+limits, l.bytes.Load()>>20+1, maxCopied>>30, maxReserve>>30)
}

// list returns those entries of one of the original's directories that are wanted, and that belong in a copy.
func (f *filler) list(dir string, wanted func(fs.DirEntry) bool) (entries []*entry) {
	children, err := describeDir(f.inSource(dir))
	if err != nil {
		f.noteUnread(dir, err)
		return nil
	}
	if dir != "." && f.isOtherWorkTree(dir, children) {
		return nil
	}
	isAllReadable := f.World.MayReadAll(f.inSource(dir))
	for _, child := range children {
		rel := path.Join(dir, child.Name())
		if !wanted(child) || !(isAllReadable || f.mayRead(f.inSource(rel))) || !f.belongs(rel, child) {
			continue
		}
		info, err := child.Info()
		if err != nil {
			f.noteUnread(rel, err)
			continue
		}
		entries = append(entries, &entry{rel: rel, info: info})
	}
	return entries
}

func (f *filler) belongs(rel string, child fs.DirEntry) bool {
	switch {
	case child.Name() == "__pycache__" && !(f.isInPlace() && strings.Contains(rel, "/site-packages/")):
		// Compiled code knows where its source was, and tells that source from an edit only by the second.
		return false
	case f.stageCache != "" && child.Name() == ".git" && f.isSubmodulePointer(rel):
		return true // a stage has its submodules' repositories too
	case child.Name() == ".git" && (!child.IsDir() || rel == ".git"):
		return false // it would lead git to the user's index
	case child.IsDir():
		real := f.inSource(rel)
		return real != f.stageCache && (f.isInPlace() || !grant.Within(f.Dir, real))
	}
	return child.Type().IsRegular() || child.Type() == fs.ModeSymlink
}

// isOtherWorkTree reports whether a directory is a linked worktree, which some people keep in an ignored folder.
func (f *filler) isOtherWorkTree(dir string, children []fs.DirEntry) bool {
	if !walk.Has(children, ".git") {
		return false
	}
	pointer := bytes.TrimSpace(readText(filepath.Join(f.inSource(dir), ".git")))
	return path.Base(path.Dir(string(pointer))) == "worktrees"
}

// hasChanged reports whether a directory has gained or lost an entry since it was listed, at any depth.
func (f *filler) hasChanged(dir *entry) bool {
	if !dir.info.IsDir() || isToolCache(dir.info.Name()) {
		return false
	}
	now, err := f.World.Lstat(f.inSource(dir.rel))
	return err != nil || !now.ModTime().Equal(dir.info.ModTime()) || slices.ContainsFunc(dir.children, f.hasChanged)
}

// noteUnread makes a gap of what could not be read, unless it has just been removed.
func (f *filler) noteUnread(rel string, err error) {
	if !errors.Is(err, fs.ErrNotExist) {
		f.noteGap(rel, "it cannot be read")
	}
}

func readDir(real string) ([]fs.DirEntry, error) {
	dir, err := open(real)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.ReadDir(-1)
}

// describeDir is readDir for a caller that wants each entry's Info, which is quicker by way of the open directory.
func describeDir(real string) ([]fs.DirEntry, error) {
	dir, err := open(real)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	infos, err := dir.Readdir(-1)
	entries := make([]fs.DirEntry, len(infos))
	for i, info := range infos {
		entries[i] = fs.FileInfoToDirEntry(info)
	}
	return entries, err
}

// isSmall reports whether copying a tree takes no more than a few seconds. It stops looking once it knows.
func isSmall(root string) bool {
	const mostEntries, mostBytes = 20_000, 1 << 30
	var l load
	isWithinBounds := func() bool { return l.count.Load() <= mostEntries && l.bytes.Load() <= mostBytes }
	walk.Parallel([]string{root}, func(dir string) (dirs []string) {
		children, _ := readDir(dir)
		for _, child := range children {
			info, err := child.Info()
			if err != nil || child.Name() == ".git" || !isWithinBounds() {
				continue
			}
			l.add(&entry{info: info})
			if child.IsDir() {
				dirs = append(dirs, filepath.Join(dir, child.Name()))
			}
		}
		return dirs
	})
	return isWithinBounds()
}
