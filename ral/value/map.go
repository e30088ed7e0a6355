package value

import (
	"iter"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
)

// A Map is the run-time form of both records and Maps. It iterates in key order.
//
// It starts as two sorted slices. When With is used on a large one, the result
// is a version of a shared history instead, which makes growing a Map key by
// key linear.
type Map struct {
	sorted atomic.Pointer[entries] // made on demand for a version

	history *history // nil unless this is a version
	length  int32    // how many of the history's assignments this version sees
	size    int32    // how many keys it has
}

// entries are a Map's keys in order, and the value of each.
type entries struct {
	keys   []string
	values []Value
}

// A history is every assignment made along one line of versions.
type history struct {
	*keyTable
	entries []assignment
	newest  []int32 // for each key's number, its last assignment, or -1
	spare   []Map   // allocated ahead, for the next versions

	// sorted is the entries of the version that last needed them in order, which saw sortedAt assignments.
	sorted   *entries
	sortedAt int32
}

// A keyTable numbers keys, so that histories that share it need no hashing to branch.
type keyTable struct {
	mu      sync.Mutex // also guards those histories
	numbers map[string]int32
	keys    []string
	recent  int32 // a loop usually sets the key that it has just read
}

// number returns the number of a key, if it has one.
func (t *keyTable) number(key string) (int32, bool) {
	if len(t.keys) > 0 && t.keys[t.recent] == key {
		return t.recent, true
	}
	number, known := t.numbers[key]
	t.recent = number
	return number, known
}

// An assignment gives one key a value.
type assignment struct {
	value    Value
	key      int32 // its number
	previous int32 // the position of the key's previous assignment, or -1
}

// Up to this size, copying a Map is cheaper than keeping a history.
const smallMap = 12

// A history ends when it has this many assignments for each key, so that overwritten values are freed.
const longestHistory = 6

// NewRecord returns the record, or Map, with the given fields.
func NewRecord(fields map[string]Value) *Map {
	keys := slices.Sorted(maps.Keys(fields))
	values := make([]Value, len(keys))
	for i, key := range keys {
		values[i] = fields[key]
	}
	return NewSorted(keys, values)
}

// NewSorted is NewRecord without the sorting: keys must be distinct and
// ascending. Many records may share one keys slice, and neither slice may
// change afterwards.
func NewSorted(keys []string, values []Value) *Map {
	// The Map and its entries share one allocation.
	both := &struct {
		m Map
		e entries
	}{m: Map{size: int32(len(keys))}, e: entries{keys: keys, values: values}}
	both.m.sorted.Store(&both.e)
	return &both.m
}

// A Layout says where the fields of a record go, so that many records with the same fields sort their keys once.
type Layout struct {
	Keys   []string // for NewSorted: distinct and ascending
	Places []int    // for each name that NewLayout was given, its position in Keys
}

// NewLayout returns the layout of records with the given fields.
func NewLayout(names []string) Layout {
	keys := slices.Compact(slices.Sorted(slices.Values(names)))
	places := make([]int, len(names))
	for i, name := range names {
		places[i], _ = slices.BinarySearch(keys, name)
	}
	return Layout{Keys: keys, Places: places}
}

// Len returns the number of keys.
func (m *Map) Len() int { return int(m.size) }

// Get returns the value at key.
func (m *Map) Get(key string) (v Value, found bool) {
	if h := m.history; h != nil {
		h.mu.Lock()
		if number, known := h.number(key); known {
			v = m.at(int(number))
		}
		h.mu.Unlock()
		return v, v != nil
	}
	e := m.sorted.Load()
	i := 0
	if len(e.keys) <= smallMap {
		i = slices.Index(e.keys, key)
		found = i >= 0
	} else {
		i, found = slices.BinarySearch(e.keys, key)
	}
	if !found {
		return nil, false
	}
	return e.values[i], true
}

// Field returns the value at key, or T's zero value if there is none of that type.
func Field[T Value](m *Map, key string) T {
	v, _ := m.Get(key)
	field, _ := v.(T)
	return field
}

// Keys returns the keys in order. The caller must not change the slice.
func (m *Map) Keys() []string { return m.inOrder().keys }

// Values returns the values in key order. The caller must not change the slice.
func (m *Map) Values() []Value { return m.inOrder().values }

// All yields the entries in key order.
func (m *Map) All() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		sorted := m.inOrder()
		for i, key := range sorted.keys {
			if !yield(key, sorted.values[i]) {
				return
			}
		}
	}
}

// With returns m with key set to v.
func (m *Map) With(key string, v Value) *Map {
	if m.history != nil {
		if next := m.extend(key, v); next != nil {
			return next
		}
	} else if m.size < smallMap {
		return m.sorted.Load().copyWith(key, v)
	}
	return m.branch().extend(key, v)
}

// copyWith returns a Map of the entries with key set to v.
func (e *entries) copyWith(key string, v Value) *Map {
	i, found := slices.BinarySearch(e.keys, key)
	if found {
		values := slices.Clone(e.values)
		values[i] = v
		return NewSorted(e.keys, values)
	}
	keys := slices.Insert(slices.Clip(e.keys), i, key)
	values := slices.Insert(slices.Clip(e.values), i, v)
	return NewSorted(keys, values)
}

// extend returns the next version of m's history. It returns nil if another
// version has extended it first, or if most of it is overwritten values.
func (m *Map) extend(key string, to Value) (next *Map) {
	h := m.history
	h.mu.Lock()
	if len(h.entries) == int(m.length) && m.length < longestHistory*m.size {
		if len(h.spare) == 0 {
			h.spare = make([]Map, min(2+m.length/8, maxBatch))
		}
		next = &h.spare[0]
		h.spare = h.spare[1:]
		next.history = h
		next.length = m.length + 1
		next.size = m.size
		if h.assign(key, to) {
			next.size++
		}
	}
	h.mu.Unlock()
	return next
}

// assign adds an assignment, and reports whether it is the key's first.
func (h *history) assign(key string, to Value) (isNew bool) {
	number, known := h.number(key)
	if !known {
		number = int32(len(h.keys))
		h.numbers[key] = number
		h.keys = append(h.keys, key)
	}
	for int(number) >= len(h.newest) {
		h.newest = append(h.newest, -1)
	}
	previous := h.newest[number]
	h.newest[number] = int32(len(h.entries))
	h.entries = append(h.entries, assignment{value: to, key: number, previous: previous})
	return previous < 0
}

// branch starts a history of its own for m's entries.
func (m *Map) branch() *Map {
	size := m.Len()
	room := 2 * size
	if m.length >= longestHistory*m.size {
		room = longestHistory * size // it is being overwritten in a loop, which will fill this one too
	}
	h := &history{entries: make([]assignment, 0, room)}
	if m.history == nil || !m.copyInto(h) {
		h.keyTable = &keyTable{numbers: make(map[string]int32, size)}
		for key, v := range m.All() {
			h.assign(key, v)
		}
	}
	return &Map{history: h, length: m.size, size: m.size}
}

// copyInto gives h the entries of m and shares m's key table with it.
// It refuses if most of the table's keys belong to other branches.
func (m *Map) copyInto(h *history) bool {
	m.history.mu.Lock()
	defer m.history.mu.Unlock()
	if len(m.history.keys) > 2*m.Len() {
		return false
	}
	h.keyTable = m.history.keyTable
	h.newest = make([]int32, len(m.history.newest))
	for number := range h.newest {
		h.newest[number] = -1
		if v := m.at(number); v != nil {
			h.newest[number] = int32(len(h.entries))
			h.entries = append(h.entries, assignment{value: v, key: int32(number), previous: -1})
		}
	}
	return true
}

// inOrder returns the sorted entries, which a version makes the first time that they are needed.
func (m *Map) inOrder() *entries {
	if sorted := m.sorted.Load(); sorted != nil {
		return sorted
	}
	h := m.history
	h.mu.Lock()
	defer h.mu.Unlock()

	// Start from an earlier version's order if there is one, so that only the changes since have to be sorted.
	earlier := new(entries)
	since := int32(0)
	if h.sorted != nil && h.sortedAt <= m.length {
		earlier = h.sorted
		since = h.sortedAt
	}
	changes := make(map[string]Value, min(m.length-since, m.size))
	for _, change := range h.entries[since:m.length] {
		changes[h.keys[change.key]] = change.value
	}
	h.sorted = earlier.merged(NewRecord(changes).inOrder(), m.Len())
	h.sortedAt = m.length
	m.sorted.Store(h.sorted)
	return h.sorted
}

// merged returns the entries with changes made to them, which are size in all.
func (e *entries) merged(changes *entries, size int) *entries {
	if len(changes.keys) == size {
		return &entries{keys: changes.keys, values: changes.values}
	}
	keys := make([]string, 0, size)
	values := make([]Value, 0, size)
	rest := *e
	for i, key := range changes.keys {
		before, replaces := slices.BinarySearch(rest.keys, key)
		keys = append(keys, rest.keys[:before]...)
		keys = append(keys, key)
		values = append(values, rest.values[:before]...)
		values = append(values, changes.values[i])
		if replaces {
			before++
		}
		rest = entries{keys: rest.keys[before:], values: rest.values[before:]}
	}
	return &entries{keys: append(keys, rest.keys...), values: append(values, rest.values...)}
}

// at returns the value that this version has for a key's number, or nil.
func (m *Map) at(number int) Value {
	if number >= len(m.history.newest) {
		return nil
	}
	i := m.history.newest[number]
	for i >= m.length {
		i = m.history.entries[i].previous
	}
	if i < 0 {
		return nil
	}
	return m.history.entries[i].value
}

// Union returns the entries of both Maps. Where both have a key, other's value wins.
// The smaller is added to the larger, so that merging in a loop is linear.
func (m *Map) Union(other *Map) *Map {
	if m.Len() >= other.Len() {
		for key, v := range other.All() {
			m = m.With(key, v)
		}
		return m
	}
	for key, v := range m.All() {
		if _, found := other.Get(key); !found {
			other = other.With(key, v)
		}
	}
	return other
}
