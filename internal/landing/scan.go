package landing

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/exarch-go/exarch/internal/filestamp"
	"github.com/exarch-go/exarch/internal/gitundo/index"
	"github.com/exarch-go/exarch/internal/nolinks"
	"github.com/exarch-go/exarch/internal/walk"
	"github.com/exarch-go/exarch/internal/walk/ignore"
)

// A sighting is a file, a link or a directory that a scan has come to.
type sighting struct {
	rel  string
	info fs.FileInfo
	// scope has the tree's own ignore files, if the scan reads them. It is that of the directory above.
	scope ignore.Scope
}

// A scan goes through the sources of a tree. Its functions are called from several goroutines.
type scan struct {
	root     string
	isSource func(sighting) bool
	visit    func(sighting) error
	// isUsers passes over other work trees and what cannot be read. In a task's tree, that would drop work.
	isUsers bool

	mu     sync.Mutex
	others []string
}

// run returns, in order, the outermost paths that are no sources.
func (s *scan) run(ctx context.Context) (others []string, err error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	top, err := s.list(sighting{rel: "."})
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", s.root, err)
	}
	walk.Parallel(top, func(seen sighting) (below []sighting) {
		if ctx.Err() != nil {
			return nil
		}
		below, err := s.step(seen)
		if s.isUsers && errors.Is(err, fs.ErrPermission) {
			s.leave(seen.rel)
		} else if err != nil {
			stop(fmt.Errorf("cannot read %q: %w", join(s.root, seen.rel), err))
		}
		return below
	})
	slices.Sort(s.others)
	return s.others, context.Cause(ctx)
}

func (s *scan) step(seen sighting) (below []sighting, err error) {
	switch {
	case !s.isSource(seen):
		s.leave(seen.rel)
		return nil, nil
	case seen.info.IsDir():
		below, err = s.list(seen)
		return below, unlessAbsent(err)
	}
	return nil, s.visit(seen)
}

func (s *scan) leave(rel string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.others = append(s.others, rel)
}

func (s *scan) list(dir sighting) (found []sighting, err error) {
	real := join(s.root, dir.rel)
	opened, err := openForReading(real)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	infos, err := opened.Readdir(-1)
	if err != nil {
		return nil, err
	}

	scope := dir.scope
	if dir.rel != "." {
		scope = scope.Below(path.Base(dir.rel))
	}
	for _, info := range infos {
		const maxIgnoreFile = 1 << 20
		switch {
		case info.Name() == ".gitignore" && !s.isUsers:
			scope = scope.With(nolinks.ReadStart(join(real, info.Name()), maxIgnoreFile))
		case info.Name() == ".git" && s.isUsers && dir.rel != "." && isLinkedWorkTree(real):
			s.leave(dir.rel)
			return nil, nil
		}
	}
	for _, info := range infos {
		if !isGitName(info.Name()) && (info.IsDir() || isFileOrLink(info.Mode())) {
			found = append(found, sighting{rel: path.Join(dir.rel, info.Name()), info: info, scope: scope})
		}
	}
	return found, nil
}

// isGitName reports whether some file system takes a name for .git.
func isGitName(name string) bool {
	name = strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Cf, r) {
			return -1 // HFS+ passes over these
		}
		return r
	}, name)
	name = strings.TrimRight(name, ". ")
	return strings.EqualFold(name, ".git") || strings.EqualFold(name, "git~1")
}

func isLinkedWorkTree(top string) bool {
	dirs := index.Locate(top)
	return dirs.Git != dirs.Common
}

// scanProject visits the user's sources.
func scanProject(ctx context.Context, r *rules, visit func(sighting) error) (others []string, err error) {
	return (&scan{root: r.root, isSource: r.admits, visit: visit, isUsers: true}).run(ctx)
}

// stampSources reads no file. Each version has only a stamp, which need not have settled.
func stampSources(ctx context.Context, r *rules) (map[string]File, error) {
	found := newTree()
	_, err := scanProject(ctx, r, func(seen sighting) error {
		found.add(seen.rel, File{Exists: true, Stamp: filestamp.Of(seen.info)})
		return nil
	})
	return found.files, err
}

// A tree is the versions at some paths. It is safe to add to concurrently.
type tree struct {
	mu    sync.Mutex
	files map[string]File
}

func newTree() *tree { return &tree{files: map[string]File{}} }

// add passes over a file that has gone since it was seen.
func (t *tree) add(rel string, f File) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if f.Exists {
		t.files[rel] = f
	}
}
