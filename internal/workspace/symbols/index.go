package symbols

import (
	"maps"
	"slices"
	"strings"
	"sync"
)

// An Index is the definitions of a tree's files. It is safe for concurrent use.
type Index struct {
	mu    sync.RWMutex
	files map[string]*file
	users map[uint32]int32 // how many files use each name
}

type file struct {
	stamp   Stamp
	symbols []Symbol
	uses    []uint32 // the hashes of the names in it
}

// A Stamp changes when its file does. The zero Stamp is never current.
type Stamp struct{ Size, Time int64 }

// Current reports whether a file has been read with this stamp.
func (x *Index) Current(path string, stamp Stamp) bool {
	x.mu.RLock()
	defer x.mu.RUnlock()
	f := x.files[path]
	return f != nil && f.stamp == stamp && stamp != Stamp{}
}

// Put reads a file into the index.
func (x *Index) Put(path string, stamp Stamp, source string) {
	f := &file{stamp: stamp}
	f.symbols, f.uses = Extract(path, source)
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.files == nil {
		x.files = map[string]*file{}
		x.users = map[uint32]int32{}
	}
	x.remove(path)
	x.files[path] = f
	for _, name := range f.uses {
		x.users[name]++
	}
}

// Remove takes a file out, if it is there.
func (x *Index) Remove(path string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.remove(path)
}

func (x *Index) remove(path string) {
	if f := x.files[path]; f != nil {
		delete(x.files, path)
		for _, name := range f.uses {
			x.users[name]--
		}
	}
}

// Paths lists the files, in no order.
func (x *Index) Paths() []string {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return slices.Collect(maps.Keys(x.files))
}

// A Hit is a definition and its file.
type Hit struct {
	Path string
	Symbol
}

// Find returns the definitions that match, by path and then line.
func (x *Index) Find(match func(*Symbol) bool) (hits []Hit) {
	x.mu.RLock()
	defer x.mu.RUnlock()
	for path, f := range x.files {
		for i := range f.symbols {
			if match(&f.symbols[i]) {
				hits = append(hits, Hit{Path: path, Symbol: f.symbols[i]})
			}
		}
	}
	slices.SortStableFunc(hits, func(a, b Hit) int { return strings.Compare(a.Path, b.Path) })
	return hits
}
