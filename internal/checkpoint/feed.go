package checkpoint

import (
	"context"
	"slices"
	"sync"
)

// A changeLog lists the paths that anyone has changed lately. A mark is the number of an entry, counted from 1.
type changeLog struct {
	paths   []Path
	dropped int // how many entries came before those in paths
}

func (l *changeLog) add(changes []Change) {
	const maxPaths = 100_000
	for _, change := range changes {
		l.paths = append(l.paths, change.Path)
	}
	if len(l.paths) > maxPaths {
		l.dropped += len(l.paths)
		l.paths = nil
	}
}

func (l *changeLog) since(mark int) (paths []Path, next int, known bool) {
	first := l.dropped + 1
	next = first + len(l.paths)
	if mark < first {
		return nil, next, false
	}
	return slices.Clone(l.paths[mark-first:]), next, true
}

// A Feed tells which paths of a project have changed. It reads no file and stores nothing.
type Feed struct {
	baseline *background

	mu      sync.Mutex
	scanner *scanner
	log     changeLog
}

// NewFeed makes a feed, which does nothing until it is first asked.
func NewFeed(opts Options) *Feed {
	scanner := newScanner(opts, nil)
	return &Feed{scanner: scanner, baseline: newBackground(scanner.scanBaseline)}
}

// Since lists the paths that anyone has changed since a mark, and gives the
// next mark. If it cannot tell, as for the mark 0, known is false.
func (f *Feed) Since(ctx context.Context, mark int) (paths []Path, next int, known bool) {
	if err := f.baseline.wait(ctx, func() {}); err != nil {
		return nil, 0, false
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.scanner.stopped.Load() {
		return nil, 0, false
	}
	changes, _, err := f.scanner.scanChanged()
	f.log.add(changes)
	f.scanner.needsFullScan = err != nil
	if err != nil {
		return nil, 0, false
	}
	return f.log.since(mark)
}

// Close ends the watch.
func (f *Feed) Close() error {
	f.scanner.stopped.Store(true)
	f.baseline.finish()
	f.mu.Lock()
	defer f.mu.Unlock()
	f.scanner.stopWatching()
	return nil
}
