package walk

import (
	"context"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/exarch-go/exarch/internal/walk/ignore"
	"github.com/exarch-go/exarch/sandbox/world"
)

// Options say what [Files] leaves out. It always leaves out .git.
type Options struct {
	All    bool // also visit hidden and ignored entries
	Hidden bool // also visit hidden entries
	Others bool // also visit directories and symbolic links
	Depth  int  // if not 0, go only so many names below the root

	// Home and ConfigHome locate the user's own git ignore rules.
	Home, ConfigHome string

	// Unreadable is told, concurrently, of each directory below the root that could not be listed,
	// and of each entry that is left out because the grant excludes it.
	Unreadable func(path string, err error)
}

// A File is a regular file, unless others were asked for. Symbolic links below the root are not followed.
type File struct {
	Path string // absolute
	Rel  string // below the root, with slashes
	Dir  bool
}

// Files calls visit for each file below the directory root, from several
// goroutines and in no order. The first error ends the walk.
func Files(ctx context.Context, w world.World, root string, opts Options, visit func(File) error) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	walker := &fileWalker{
		git:   ignore.Reader{World: w, Home: opts.Home, ConfigHome: opts.ConfigHome},
		world: w,
		opts:  opts,
		visit: visit,
		stop:  stop,
	}
	top := entry{File: File{Path: root, Dir: true}}
	if !opts.All {
		top.scope = walker.git.Inherited(ctx, root)
	}
	found, err := walker.list(ctx, top)
	if err != nil {
		return err
	}
	Parallel(found, func(e entry) []entry { return walker.step(ctx, e) })
	return context.Cause(ctx)
}

// An entry is a file to visit or a directory to list.
type entry struct {
	File
	scope ignore.Scope // of a directory, before its own ignore files are read
}

// A fileWalker is one call of Files.
type fileWalker struct {
	git   ignore.Reader
	world world.World
	opts  Options
	visit func(File) error
	stop  context.CancelCauseFunc
}

// step visits an entry, and returns what is to be visited below it.
func (w *fileWalker) step(ctx context.Context, e entry) []entry {
	if ctx.Err() != nil {
		return nil
	}
	if !e.Dir || w.opts.Others {
		if err := w.visit(e.File); err != nil {
			w.stop(err)
			return nil
		}
	}
	if !e.Dir || strings.Count(e.Rel, "/")+1 == w.opts.Depth {
		return nil
	}
	found, err := w.list(ctx, e)
	if err != nil {
		w.tellUnreadable(e.Path, err)
	}
	return found
}

func (w *fileWalker) tellUnreadable(path string, err error) {
	if w.opts.Unreadable != nil {
		w.opts.Unreadable(path, err)
	}
}

// list returns the entries of a directory that the walk goes on to.
func (w *fileWalker) list(ctx context.Context, dir entry) ([]entry, error) {
	f, err := w.world.Open(ctx, dir.Path)
	if err != nil {
		return nil, err
	}
	children, err := f.ReadDir(-1)
	f.Close()
	if err != nil {
		return nil, err
	}

	scope := dir.scope
	if !w.opts.All && Has(children, ".git") {
		scope = w.git.Repository(ctx, dir.Path)
	}
	if !w.opts.All && Has(children, ".gitignore") {
		scope = w.git.AddIgnoreFile(ctx, scope, dir.Path)
	}

	// The path is not cleaned: after a symbolic link, ".." does not undo the name before it.
	const separator = string(filepath.Separator)
	pathPrefix := strings.TrimSuffix(dir.Path, separator) + separator
	relPrefix := ""
	if dir.Rel != "" {
		relPrefix = dir.Rel + "/"
	}
	found := make([]entry, 0, len(children))
	for _, child := range children {
		name := child.Name()
		if !w.wants(child) || scope.Ignores(name, child.IsDir()) {
			continue
		}
		if err := world.Excludes(w.world, dir.Path, child); err != nil {
			w.tellUnreadable(pathPrefix+name, err)
			continue
		}
		e := entry{File: File{Path: pathPrefix + name, Rel: relPrefix + name, Dir: child.IsDir()}}
		if e.Dir {
			e.scope = scope.Below(name)
		}
		found = append(found, e)
	}
	return found, nil
}

// wants reports whether the options allow an entry's name and type.
func (w *fileWalker) wants(child fs.DirEntry) bool {
	hidden := strings.HasPrefix(child.Name(), ".")
	switch {
	case child.Name() == ".git", hidden && !w.opts.All && !w.opts.Hidden:
		return false
	case child.Type() == fs.ModeSymlink:
		return w.opts.Others
	}
	return child.IsDir() || child.Type().IsRegular()
}
