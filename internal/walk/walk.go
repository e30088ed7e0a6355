// Package walk visits directory trees.
//
// [Parallel] and [BreadthFirst] are the bare walkers. They only keep track of what is left to visit: the caller's
// function reads each directory, and so decides what to skip and how to treat links. [Files] builds on them to visit
// a project's files through a World, leaving out what package ignore says that git would.
package walk

import (
	"io/fs"
	"runtime"
	"slices"
	"sync"
)

// BreadthFirst calls visit for each root, and then for each item that a visit returns, in the order returned.
// It stays on the caller's goroutine, so a walk that stops returning items has covered the top of the tree.
func BreadthFirst[T any](roots []T, visit func(T) []T) {
	level := roots
	for len(level) > 0 {
		var next []T
		for _, item := range level {
			next = append(next, visit(item)...)
		}
		level = next
	}
}

// Parallel calls visit once for each root and for each item that a visit returns, from several goroutines.
// It goes deep first, which keeps few items waiting, and returns when all have been visited. It takes over roots.
func Parallel[T any](roots []T, visit func(T) []T) {
	// More workers than this mostly wait for the kernel's locks.
	const maxWorkers = 12
	if len(roots) == 0 {
		return
	}
	pending := &stack[T]{items: roots}
	pending.changed.L = &pending.mu
	work := func() {
		for {
			item, ok := pending.take()
			if !ok {
				return
			}
			pending.finish(visit(item))
		}
	}

	var helpers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), maxWorkers) - 1 {
		helpers.Go(work)
	}
	work()
	helpers.Wait()
}

// A stack holds the items that a parallel walk has yet to visit.
type stack[T any] struct {
	mu      sync.Mutex
	changed sync.Cond
	items   []T
	busy    int // workers that may yet add items
}

// take waits for an item. It reports false when the walk is over.
func (s *stack[T]) take() (item T, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.items) == 0 {
		if s.busy == 0 {
			return item, false
		}
		s.changed.Wait()
	}
	last := len(s.items) - 1
	item = s.items[last]
	s.items = s.items[:last]
	s.busy++
	return item, true
}

// finish ends the visit of an item that was taken, and adds the items found in it.
func (s *stack[T]) finish(found []T) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.items = append(s.items, found...)
	s.busy--
	if s.busy == 0 || len(found) > 0 {
		s.changed.Broadcast()
	}
}

// Has reports whether a directory's entries include a name.
func Has(entries []fs.DirEntry, name string) bool {
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == name })
}

// Compare orders slash-separated paths as a sorted, depth-first listing does.
func Compare(a, b string) int {
	for i := range min(len(a), len(b)) {
		switch {
		case a[i] == b[i]:
			continue
		case a[i] == '/':
			return -1
		case b[i] == '/':
			return 1
		}
		return int(a[i]) - int(b[i])
	}
	return len(a) - len(b)
}

// Parents lists the directories that lead to a slash-separated path, from the outermost in.
func Parents(rel string) (parents []string) {
	for end := range len(rel) {
		if rel[end] == '/' {
			parents = append(parents, rel[:end])
		}
	}
	return parents
}
