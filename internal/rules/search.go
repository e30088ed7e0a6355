package rules

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/filestamp"
	"github.com/exarch-go/exarch/internal/nolinks"
	"github.com/exarch-go/exarch/internal/pathglob"
	"github.com/exarch-go/exarch/internal/walk"
)

const (
	// A refresh always checks this many directories, the shallowest first. It checks the others too, unless that
	// would take more than one part in refreshShare of the session's time.
	alwaysChecked = 100
	refreshShare  = 20
)

// A search finds the existing paths that a set's patterns match. A kernel knows no patterns, so it is given those.
type search struct {
	set   *Set
	found atomic.Pointer[found]

	mu      sync.Mutex
	plain   []string // what the patterns without a wildcard name
	dirs    []*dir   // the shallowest first
	byPath  map[string]*dir
	started time.Time
	spent   time.Duration
}

// A dir is a directory as it was last listed.
type dir struct {
	path    string
	stamp   filestamp.Stamp
	matches []string
}

// found is the result of a search. It never changes.
type found struct {
	version int
	paths   []string
	links   []link
}

// A link is a match that leads elsewhere. What it leads to is covered too.
type link struct{ path, target string }

// spellings returns a real path, and its other names through the links.
func (f *found) spellings(path string) []string {
	paths := []string{path}
	for _, l := range f.links {
		if grant.Within(path, l.target) {
			paths = append(paths, filepath.Join(l.path, path[len(l.target):]))
		}
	}
	return paths
}

func newSearch(set *Set) *search {
	s := &search{set: set, byPath: map[string]*dir{}, started: time.Now()}
	s.found.Store(&found{})
	var roots []string
	for _, rule := range set.files {
		for _, p := range rule.patterns {
			if len(p.names) == 0 {
				s.plain = append(s.plain, p.base)
			} else {
				roots = append(roots, s.rootsOf(p)...)
			}
		}
	}
	s.listFrom(roots)
	s.publish()
	return s
}

// rootsOf returns the directories in which to start looking for a pattern. One that could lead through all of home,
// or all of the disk, is looked for only in the trees.
func (s *search) rootsOf(p pattern) (roots []string) {
	o := s.set.options
	isVast := slices.Contains(p.names, pathglob.AnyNames) && grant.Within(o.Home, p.base)
	isBounded := !slices.Contains(p.names, pathglob.AnyNames)
	if isBounded || (!isVast && o.Readable(p.base)) {
		roots = append(roots, p.base)
	}
	for _, tree := range o.Trees {
		if grant.Within(tree, p.base) {
			roots = append(roots, tree)
		}
	}
	return roots
}

func (s *search) now() *found { return s.found.Load() }

// listFrom lists some directories and the new ones below them. The caller holds the lock.
func (s *search) listFrom(paths []string) {
	var adding sync.Mutex
	claim := func(paths []string) (dirs []*dir) {
		adding.Lock()
		defer adding.Unlock()
		for _, path := range paths {
			if s.byPath[path] == nil {
				d := &dir{path: path}
				s.byPath[path] = d
				s.dirs = append(s.dirs, d)
				dirs = append(dirs, d)
			}
		}
		return dirs
	}
	if roots := claim(paths); len(roots) > 0 {
		walk.Parallel(roots, func(d *dir) []*dir { return claim(s.list(d)) })
		slices.SortStableFunc(s.dirs, func(a, b *dir) int { return cmp.Compare(depthOf(a.path), depthOf(b.path)) })
	}
}

// list finds the matches in one directory, and returns the directories in it that may hold more.
func (s *search) list(d *dir) (below []string) {
	d.stamp = filestamp.At(d.path).Settled()
	d.matches = nil
	// A link may have taken the directory's place, and the kernel needs real paths.
	file, err := nolinks.Open(d.path, os.O_RDONLY|nolinks.NoWait, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	entries, _ := file.ReadDir(-1)
	for _, entry := range entries {
		sub := s.set.subjectOf(filepath.Join(d.path, entry.Name()))
		goesOn := false
		for _, rule := range s.set.files {
			match, isCovered := rule.match(sub)
			if match == sub.path && isCovered {
				d.matches = append(d.matches, match)
			}
			mayMatchBelow := func(p pattern) bool { return p.mayMatchBelow(sub) }
			goesOn = goesOn || (entry.IsDir() && !isCovered && slices.ContainsFunc(rule.patterns, mayMatchBelow))
		}
		if goesOn {
			below = append(below, sub.path)
		}
	}
	return below
}

func (s *search) refresh() {
	if len(s.set.files) == 0 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	start := time.Now()
	dirs := s.dirs
	if s.spent > start.Sub(s.started)/refreshShare {
		dirs = dirs[:min(len(dirs), alwaysChecked)]
	}
	var below []string
	for _, d := range dirs {
		if filestamp.At(d.path) != d.stamp {
			below = append(below, s.list(d)...)
		}
	}
	s.listFrom(below)
	s.publish()
	s.spent += time.Since(start)
}

// publish makes the matches that exist now the search's result. The caller holds the lock.
func (s *search) publish() {
	s.set.mu.RLock()
	opened := s.set.opened
	s.set.mu.RUnlock()

	matches := slices.Clone(s.plain)
	for _, d := range s.dirs {
		matches = append(matches, d.matches...)
	}
	slices.Sort(matches)
	next := &found{}
	for _, path := range slices.Compact(matches) {
		info, err := os.Lstat(path)
		if err != nil {
			continue
		}
		s.set.announceSecrets([]string{path}, opened)
		if info.Mode().Type() == fs.ModeSymlink {
			next.links = append(next.links, link{path: path, target: grant.RealPath(path)})
			next.paths = append(next.paths, grant.RealPath(path))
		}
		if !s.isLeftToPrograms(path, opened) {
			next.paths = append(next.paths, path)
		}
	}

	last := s.now()
	if !slices.Equal(last.paths, next.paths) || !slices.Equal(last.links, next.links) {
		next.version = last.version + 1
		s.found.Store(next)
	}
}

// isLeftToPrograms reports whether a match is open, so that the kernel need not know of it. An open .env file is
// still kept from writing.
func (s *search) isLeftToPrograms(path string, opened []pattern) bool {
	_, isOpen := anyCovers(opened, s.set.subjectOf(path))
	return isOpen && !IsSecrets(path)
}
