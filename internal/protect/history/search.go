package history

import (
	"errors"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/gitfile"
	"github.com/exarch-go/exarch/internal/gitundo/gitdir"
	"github.com/exarch-go/exarch/internal/gitundo/index"
)

// A Mode is the kind of an entry, as git writes it.
type Mode string

// The modes of files. A path with nothing at it has the empty mode.
const (
	Regular    Mode = "100644"
	Executable Mode = "100755"
	Link       Mode = "120000"
	directory  Mode = "40000"
)

// A Version is one state of a path. The zero value is its absence.
type Version struct {
	Mode Mode
	id   id
}

// A Search answers questions about one work tree's repository. It starts git when it must, so close it when done.
// It is for a short while, and for one goroutine.
type Search struct {
	options *Options
	dirs    gitfile.Dirs
	atStart tips

	ledger  func() (*ledger, error) // the repository's and the shared one together
	store   *objects                // nil until it is needed
	entries map[treeEntry]Version
	index   func() (index.Index, error)
	err     error
}

type treeEntry struct {
	tree id
	name string
}

// Search returns nil if the repository is not one of the user's that were added.
func (r *Recorder) Search(dirs gitfile.Dirs) *Search {
	r.mu.Lock()
	defer r.mu.Unlock()
	b, known := r.baselines[dirs.Common]
	if !known || b.ByAgent {
		return nil
	}
	s := &Search{options: &r.options, dirs: dirs, atStart: b.atStart, entries: map[treeEntry]Version{}}
	s.index = sync.OnceValues(s.readIndex)
	unsettled := r.unsettled
	s.ledger = sync.OnceValues(func() (*ledger, error) {
		own, ownErr := readLedger(s.options.ledgerOf(dirs.Common))
		shared, sharedErr := readLedger(s.options.sharedLedger())
		if err := errors.Join(unsettled, ownErr, sharedErr); err != nil {
			return nil, err
		}
		own.merge(shared)
		return own, nil
	})
	return s
}

// Close ends git. It returns why some answers may have been a wrong no.
func (s *Search) Close() error {
	if s.store == nil {
		return s.err
	}
	s.store.close()
	return errors.Join(s.err, s.store.err)
}

// VersionOf returns the version that a file's content, or a link's target, would be in the repository.
func (s *Search) VersionOf(mode Mode, content io.Reader, size int64) Version {
	return Version{Mode: mode, id: idOf(s.atStart.ObjectFormat, "blob", content, size)}
}

// open reports whether objects can be read.
func (s *Search) open() bool {
	if s.store == nil && s.err == nil {
		s.store, s.err = s.options.openObjects(s.dirs.Common, s.atStart.ObjectFormat)
	}
	return s.store != nil
}

// at returns a commit's version of a path, and whether that could be read.
func (s *Search) at(name id, path string) (_ Version, ok bool) {
	c := s.store.commit(name)
	if c == nil {
		return Version{}, false
	}
	v := Version{Mode: directory, id: c.tree}
	for part := range strings.SplitSeq(path, "/") {
		if v.Mode != directory {
			return Version{}, true
		}
		key := treeEntry{tree: v.id, name: part}
		entry, known := s.entries[key]
		if !known {
			tree, ok := s.store.read("tree", v.id)
			if !ok {
				return Version{}, false
			}
			entry = findEntry(tree, part, len(v.id)/2)
			s.entries[key] = entry
		}
		v = entry
	}
	return v, true
}

// UserHas reports whether the user's history, as it was when the session began, has one of some versions at a path.
func (s *Search) UserHas(path string, versions ...Version) bool {
	l, err := s.ledger()
	if err != nil {
		s.err = err
		return false
	}
	if !s.open() {
		return false
	}
	// What was never committed is the usual case, and needs no walk.
	versions = slices.DeleteFunc(slices.Clone(versions), func(v Version) bool { return v != Version{} && !s.Stores(v) })
	if len(versions) == 0 {
		return false
	}

	met := set{}
	for queue := l.roots(s.atStart); len(queue) > 0; queue = queue[1:] {
		name := queue[0]
		if met[name] || l.Stops[name] {
			continue
		}
		met[name] = true
		c := s.store.commit(name)
		if c == nil {
			continue
		}
		if v, ok := s.at(name, path); ok && slices.Contains(versions, v) && s.vouches(l, name, path) {
			return true
		}
		queue = append(queue, c.parents...)
	}
	return false
}

// Stores reports whether the repository has a version's content, in whoever's commit or in none.
func (s *Search) Stores(v Version) bool {
	if !s.open() {
		return false
	}
	_, ok := s.store.read("blob", v.id)
	return ok
}

// vouches reports whether a commit makes its version of a path the user's.
// One that only carries the version on from an agent's commit does not.
func (s *Search) vouches(l *ledger, name id, path string) bool {
	if l.isAgents(name) {
		return false
	}
	c := s.store.commit(name)
	isOlderThanAgents := l.Began == 0 || c.date < l.Began
	if isOlderThanAgents && !slices.ContainsFunc(c.parents, l.isAgents) {
		return true
	}
	own, _ := s.at(name, path)
	return !slices.ContainsFunc(c.parents, func(parent id) bool {
		inherited, ok := s.at(parent, path)
		if !ok {
			return l.isAgents(parent) // a shallow clone lacks parents too
		}
		return inherited == own
	})
}

// MayBeStaged reports whether the index has a path, or cannot be read. The agent can have made that up.
func (s *Search) MayBeStaged(path string) bool {
	staged, err := s.index()
	if err != nil {
		s.err = err
	}
	return err != nil || len(staged.Stages(path)) > 0
}

func (s *Search) readIndex() (index.Index, error) {
	dir := gitdir.Dir{Path: grant.RealPath(s.dirs.Git)}
	content, err := dir.Read("index")
	if err != nil {
		return index.Index{}, err
	}
	return index.Parse(content, newHash(s.atStart.ObjectFormat).Size(), dir.Read)
}
