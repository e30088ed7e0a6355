package value

import (
	"math/bits"
	"sort"
	"unsafe"
)

// A Sizer adds up the memory that values keep in use. Values share parts, so
// it marks each byte that it counts, and counts none twice. The zero Sizer is
// ready, and is for one goroutine.
type Sizer struct {
	// Parts returns the values inside a block or a handle. If it is nil, they count as empty.
	Parts func(Opaque) []Value

	total   int
	pending [][]Value // arrays whose items are yet to be counted
	pages   map[uintptr]*page
	// recent saves most look-ups in pages, since values that are made together lie together.
	recent [64]*page
}

// A page has one bit for each word in a stretch of memory.
type page struct {
	number uintptr
	marks  [wordsInPage / 64]uint64
}

const (
	wordSize    = 8
	wordsInPage = 8192
)

// Total returns the bytes counted so far.
func (s *Sizer) Total() int { return s.total }

// AddUnseen counts bytes whose address is not known.
func (s *Sizer) AddUnseen(size int) { s.total += size }

// Add counts values and all that they hold. Nil values are skipped.
func (s *Sizer) Add(values ...Value) {
	for _, v := range values {
		s.addValue(v)
	}
	// Values can nest deeper than Go's stack allows, so this is not recursive.
	for len(s.pending) > 0 {
		last := len(s.pending) - 1
		items := s.pending[last]
		s.pending = s.pending[:last]
		for _, item := range items {
			s.addValue(item)
		}
	}
}

func (s *Sizer) addValue(v Value) {
	address := uintptr((*boxed)(unsafe.Pointer(&v)).data)
	switch v := v.(type) {
	case Int, Float:
		s.AddMemory(address, wordSize)
	case String:
		s.AddMemory(address, int(unsafe.Sizeof(v)))
		s.addText(string(v))
	case Bytes:
		s.AddMemory(address, int(unsafe.Sizeof(v)))
		s.addText(string(v))
	case *List:
		if s.AddMemory(address, int(unsafe.Sizeof(*v))) {
			s.addItems(v.storedItems())
		}
	case *Map:
		if s.AddMemory(address, int(unsafe.Sizeof(*v))) {
			s.addMap(v)
		}
	case *Variant:
		if s.AddMemory(address, int(unsafe.Sizeof(*v))) {
			s.pending = append(s.pending, []Value{v.Payload})
		}
	case Opaque:
		const usualSize = 4 * wordSize
		if s.AddMemory(address, usualSize) && s.Parts != nil {
			s.addItems(s.Parts(v))
		}
	}
}

func (s *Sizer) addText(text string) {
	s.AddMemory(uintptr(unsafe.Pointer(unsafe.StringData(text))), len(text))
}

// addItems counts an array, and queues its items. Many lists may share the start or the end of one array,
// so it queues only the part between the items that have been counted.
func (s *Sizer) addItems(items []Value) {
	isCounted := func(i int) bool { return s.isMarked(uintptr(unsafe.Pointer(&items[i]))) }
	if len(items) == 0 || (isCounted(0) && isCounted(len(items)-1)) {
		return
	}
	first := 0
	if isCounted(0) {
		first = sort.Search(len(items), func(i int) bool { return !isCounted(i) })
	}
	end := len(items)
	if isCounted(len(items) - 1) {
		end = sort.Search(len(items), isCounted)
	}
	addArray(s, items[first:end])
	s.pending = append(s.pending, items[first:end])
}

func (s *Sizer) addMap(m *Map) {
	if sorted := m.sorted.Load(); sorted != nil {
		s.AddMemory(uintptr(unsafe.Pointer(sorted)), int(unsafe.Sizeof(*sorted)))
		s.addKeys(sorted.keys)
		s.addItems(sorted.values)
	}
	h := m.history
	if h == nil {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if s.AddMemory(uintptr(unsafe.Pointer(h.keyTable)), int(unsafe.Sizeof(*h.keyTable))) {
		const hashEntrySize = 5 * wordSize // a key, its number, and the room that a Go map keeps spare
		s.AddUnseen(len(h.numbers) * hashEntrySize)
	}
	s.addKeys(h.keys)
	addArray(s, h.newest)
	if addArray(s, h.entries) {
		values := make([]Value, len(h.entries))
		for i, entry := range h.entries {
			values[i] = entry.value
		}
		s.pending = append(s.pending, values)
	}
}

func (s *Sizer) addKeys(keys []string) {
	if addArray(s, keys) {
		for _, key := range keys {
			s.addText(key)
		}
	}
}

// addArray counts the array of a slice, but not what its items point to.
func addArray[T any](s *Sizer, items []T) (isNew bool) {
	address := uintptr(unsafe.Pointer(unsafe.SliceData(items)))
	return s.AddMemory(address, len(items)*int(unsafe.Sizeof(items[0])))
}

// AddMemory counts the bytes at an address, and reports whether any had not been counted.
// To stay quick, it takes memory whose first and last bytes are counted to be counted throughout.
func (s *Sizer) AddMemory(address uintptr, size int) (isNew bool) {
	lastByte := address + uintptr(size) - 1
	if size == 0 || (s.isMarked(address) && s.isMarked(lastByte)) {
		return false
	}
	word := address / wordSize
	lastWord := lastByte / wordSize
	for word <= lastWord {
		count := min(64-word%64, lastWord-word+1)
		mask := (uint64(1)<<count - 1) << (word % 64)
		marks := s.marksAround(word)
		s.total += wordSize * bits.OnesCount64(mask&^*marks)
		*marks |= mask
		word += count
	}
	return true
}

func (s *Sizer) isMarked(address uintptr) bool {
	word := address / wordSize
	return *s.marksAround(word)&(1<<(word%64)) != 0
}

// marksAround returns the 64 bits among which is that of a word.
func (s *Sizer) marksAround(word uintptr) *uint64 {
	number := word / wordsInPage
	recent := &s.recent[number%uintptr(len(s.recent))]
	if *recent == nil || (*recent).number != number {
		*recent = s.page(number)
	}
	return &(*recent).marks[word%wordsInPage/64]
}

func (s *Sizer) page(number uintptr) *page {
	if s.pages == nil {
		s.pages = map[uintptr]*page{}
	}
	if s.pages[number] == nil {
		s.pages[number] = &page{number: number}
	}
	return s.pages[number]
}

// Storage returns where the bytes of a String or Bytes are, or the array of a list, and their size.
// For any other value the size is 0.
func Storage(v Value) (start *byte, size int) {
	switch v := v.(type) {
	case String:
		return unsafe.StringData(string(v)), len(v)
	case Bytes:
		return unsafe.StringData(string(v)), len(v)
	case *List:
		items := v.storedItems()
		return (*byte)(unsafe.Pointer(unsafe.SliceData(items))), len(items) * int(unsafe.Sizeof(items[0]))
	}
	return nil, 0
}

// storedItems is Items, but returns nil for a range that has not made its items.
func (l *List) storedItems() []Value {
	if !l.isRange() {
		return l.items
	}
	if items := l.more.expanded.Load(); items != nil {
		return *items
	}
	return nil
}
