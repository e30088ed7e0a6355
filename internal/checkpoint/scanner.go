package checkpoint

import (
	"path/filepath"
	"slices"
	"sync/atomic"
)

// limits say, in bytes, what is left out of checkpoints.
type limits struct {
	file    int64 // a larger file is left out
	ignored int64 // once this much of the project is saved, further ignored files are left out
	all     int64 // and after this much, any
}

// A scanner keeps the tree as last seen, and finds how the disk differs from it. It saves each new content, and
// knows nothing of who made a change. Its owner runs one scan at a time.
type scanner struct {
	root     string
	excluded []Path
	ignored  func() func(path string, dir bool) bool
	limits   limits
	blobs    *blobs // nil if no content is read or saved

	tree          *node
	watcher       *watcher // nil if every look must scan
	noWatch       bool     // for tests
	needsFullScan bool     // the last look failed, so the next must take nothing on trust

	stopped    atomic.Bool  // scans end early
	seen       atomic.Int64 // entries looked at
	savedBytes atomic.Int64 // of the tree's saved contents
}

func newScanner(opts Options, blobs *blobs) *scanner {
	s := &scanner{
		root:    opts.Root,
		ignored: opts.Ignored,
		limits:  limits{file: 64 << 20, ignored: 1 << 30, all: 8 << 30},
		blobs:   blobs,
		tree:    emptyTree(),
	}
	for _, dir := range append(slices.Clone(opts.Exclude), opts.Store) {
		if rel, err := filepath.Rel(opts.Root, dir); err == nil && filepath.IsLocal(rel) {
			s.excluded = append(s.excluded, Path(filepath.ToSlash(rel)))
		}
	}
	return s
}

// setTree starts from a tree that was seen earlier. Files whose content is not in the store will be read again.
func (s *scanner) setTree(tree *node) {
	s.tree = tree
	s.savedBytes.Store(0)
	for _, n := range tree.all("") {
		if !n.hasBlob() {
			continue
		}
		s.savedBytes.Add(n.Size)
		if !s.blobs.has(n.Hash) {
			n.stamp = 0
		}
	}
}

// scanBaseline starts to watch, and brings the tree up to date without noting any change.
func (s *scanner) scanBaseline() error {
	if !s.noWatch {
		s.watcher = newWatcher(s.root)
	}
	scan := s.newScan()
	scan.isBaseline = true
	return scan.everything()
}

// scanChanged looks only where the watcher says to, if that will do. It may find that there is no need to scan.
func (s *scanner) scanChanged() (changes []Change, scanned bool, err error) {
	paths, complete := s.watcher.touched()
	if complete && len(paths) == 0 && !s.needsFullScan {
		return nil, false, nil
	}
	if s.watcher.broken() {
		s.stopWatching()
	}
	if s.needsFullScan {
		s.setTree(s.tree)
	}

	scan := s.newScan()
	if complete {
		scan.paths(paths)
	}
	if !complete || s.needsFullScan || scan.foundHardLink.Load() {
		err = scan.everything()
	}
	return scan.changes, true, err
}

// scanPath looks at one path and all below it. It starts higher up if the tree does not reach that far.
func (s *scanner) scanPath(path Path) []Change {
	var known Path
	n := s.tree
	for _, name := range path.names() {
		known = known.join(name)
		n = n.children[name]
		if n.state().Kind != Dir {
			break
		}
	}
	scan := s.newScan()
	scan.paths([]Path{known})
	return scan.changes
}

// scanAll looks at everything, whatever the watcher says.
func (s *scanner) scanAll() ([]Change, error) {
	scan := s.newScan()
	err := scan.everything()
	return scan.changes, err
}

func (s *scanner) stopWatching() {
	s.watcher.close()
	s.watcher = nil
}
