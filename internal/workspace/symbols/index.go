package symbols

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"unicode"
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
	uses    []uint32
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
				hits = append(hits, Hit{path, f.symbols[i]})
			}
		}
	}
	slices.SortStableFunc(hits, func(a, b Hit) int { return strings.Compare(a.Path, b.Path) })
	return hits
}

// Map lists the most widely used definitions of the files that show accepts, in at most size bytes.
func (x *Index) Map(size int, show func(path string) bool) string {
	x.mu.RLock()
	defer x.mu.RUnlock()
	type ranked struct {
		path  string
		at    int
		score float64
	}
	definitions := make(map[string]int32, len(x.files))
	for _, f := range x.files {
		for _, s := range f.symbols {
			definitions[s.Name]++
		}
	}
	var all []ranked
	for path, f := range x.files {
		from := len(all)
		weight := fileWeight(path)
		for i, s := range f.symbols {
			all = append(all, ranked{path, i, weight * x.score(s, definitions[s.Name])})
		}
		// Each further definition of one file counts for less, so that the map has breadth.
		slices.SortStableFunc(all[from:], func(a, b ranked) int { return cmp.Compare(b.score, a.score) })
		for n := range all[from:] {
			all[from+n].score /= math.Sqrt(float64(n + 1))
		}
		all = all[:min(len(all), from+1+size/100)]
	}
	slices.SortFunc(all, func(a, b ranked) int {
		if a.score != b.score {
			return cmp.Compare(b.score, a.score)
		}
		return cmp.Or(strings.Compare(a.path, b.path), a.at-b.at)
	})

	line := func(path string, at int) string {
		s := x.files[path].symbols[at]
		return fmt.Sprintf("  %d: %s\n", s.Line, s.Text)
	}
	chosen := map[string][]int{}
	for _, r := range all {
		cost := len(line(r.path, r.at))
		if chosen[r.path] == nil {
			cost += len(r.path) + 1
			if !show(r.path) {
				continue
			}
		}
		size -= cost
		if size < 0 {
			break
		}
		chosen[r.path] = append(chosen[r.path], r.at)
	}
	var b strings.Builder
	for _, path := range slices.Sorted(maps.Keys(chosen)) {
		b.WriteString(path + "\n")
		last := ""
		for _, at := range slices.Sorted(slices.Values(chosen[path])) {
			if text := line(path, at); text != last {
				b.WriteString(text)
				last = text
			}
		}
	}
	return b.String()
}

// score is the number of files that use a definition's name, shared among the
// definitions that have it. Uses are matched by name alone, so a name that could
// be any local variable's counts for much less than a distinctive one.
func (x *Index) score(s Symbol, definitions int32) float64 {
	name := strings.TrimRight(s.Name, "?!")
	users := max(float64(x.users[hashName(name)]-definitions), 0.1)
	score := users / float64(definitions*definitions)
	compound := len(name) > 4 && name != strings.ToUpper(name) && strings.ContainsFunc(name[1:], unicode.IsUpper) || strings.Contains(strings.Trim(name, "_"), "_")
	isType := !slices.Contains([]string{"function", "method", "declaration", "const", "var", "macro", "property", "module"}, s.Kind)
	switch capital := name != "" && unicode.IsUpper(rune(name[0])); {
	case strings.HasPrefix(name, "_"):
		return score / 50
	case !compound && !capital:
		score = math.Sqrt(score) / 10
	case !compound && !isType:
		score = math.Sqrt(score)
	}
	switch {
	case isType:
		return 2 * score
	case s.Kind == "function":
		return score
	}
	return score / 3
}

func fileWeight(path string) float64 {
	path = "/" + strings.ToLower(path)
	for _, mark := range []string{"/test", "_test.", ".test.", ".spec.", "/spec/", "/__tests__/", "/vendor/", "/third_party/", "/example", ".min.", ".pb."} {
		if strings.Contains(path, mark) {
			return 0.02
		}
	}
	return 1
}
