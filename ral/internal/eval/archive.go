package eval

// This file stores large values in pieces, so that a value that is much like one that is stored adds little.
//
// A large text, list or Map is cut into leaves of a few kilobytes. The content decides where, so an insertion changes
// only the leaf that it falls in. Branches list the ids of leaves, or of lower branches, and are cut the same way.
// The store keeps equal pieces once. To save time as well, an Archive recognises the leaves of earlier values in
// memory, and does not encode those again.

import (
	"hash/crc32"
	"math"
	"slices"

	"github.com/exarch-go/exarch/ral/value"
)

// A Store keeps bytes under a name that it chooses. Equal bytes should get the same name.
type Store interface {
	Put(data []byte) (id string, err error)
	Get(id string) ([]byte, error)
}

// A piece starts with one of these letters.
const (
	leafPiece   = 'e' // bytes of a text, items of a list, or keys and values of a Map
	branchPiece = 'n' // ids of pieces
)

const (
	// splitSize is the size in bytes from which a value is stored in pieces.
	splitSize = 2 << 10
	// A leaf has at least smallestLeaf bytes. From there it ends once in leafOdds bytes, or at largestLeaf.
	smallestLeaf = 1 << 10
	leafOdds     = 2 << 10
	largestLeaf  = 16 << 10
	// A branch has at least two ids. From there it ends once in branchOdds ids, or at largestBranch.
	branchOdds    = 6
	largestBranch = 32
)

// A Tree is a large value that is in the store. It keeps only that value alive.
type Tree struct {
	id     string // of its top piece
	leaves []*leaf
}

type leaf struct {
	stretch
	id     string
	closed bool    // its content ended it, rather than the value's end
	inner  []*Tree // the large values among its items
}

// A stretch is a part of a text, or else some items, which in a Map have keys.
type stretch struct {
	text  string
	keys  []string
	items []value.Value
}

// A stretchStart is how a stretch begins, by which leaves are looked up.
type stretchStart struct {
	text string // or key
	item value.Value
}

func (s stretch) length() int { return len(s.text) + len(s.items) }

func (s stretch) slice(from, to int) stretch {
	switch {
	case s.items == nil:
		return stretch{text: s.text[from:to]}
	case s.keys == nil:
		return stretch{items: s.items[from:to]}
	}
	return stretch{keys: s.keys[from:to], items: s.items[from:to]}
}

func (s stretch) start() stretchStart {
	switch {
	case s.items == nil:
		return stretchStart{text: s.text[:min(len(s.text), smallestLeaf)]}
	case s.keys == nil:
		return stretchStart{item: s.items[0]}
	}
	return stretchStart{text: s.keys[0], item: s.items[0]}
}

// same compares two stretches of one length.
func (s stretch) same(other stretch) bool {
	if s.text != other.text || !slices.Equal(s.keys, other.keys) {
		return false
	}
	sameArray := len(s.items) > 0 && &s.items[0] == &other.items[0]
	return sameArray || slices.EqualFunc(s.items, other.items, sameValue)
}

// sameValue reports whether two values are plain and equal, or are one value in memory.
func sameValue(a, b value.Value) bool {
	if x, isFloat := a.(value.Float); isFloat { // == would take -0.0 for 0.0
		y, ok := b.(value.Float)
		return ok && math.Float64bits(float64(x)) == math.Float64bits(float64(y))
	}
	return a == b
}

// An Archive encodes the values of one snapshot. It is for one goroutine.
type Archive struct {
	store   Store
	earlier []*Tree
	encoded int // bytes of the pieces of the current value

	// These are made when the first large value is met.
	known map[stretchStart]*leaf
	trees map[any]*Tree // those that this archive has made, by their value's identity
}

// NewArchive returns an archive that writes to store. earlier are values that are there already.
func NewArchive(store Store, earlier []*Tree) *Archive {
	return &Archive{store: store, earlier: earlier}
}

// Store returns the store that the archive writes to.
func (a *Archive) Store() Store { return a.store }

// Encode is like the function Encode, but puts the large parts of v in the store, and returns them too.
func (a *Archive) Encode(v value.Value, name func(*Program) (string, error)) ([]byte, []*Tree, error) {
	outer := a.encoded // name may encode other values
	a.encoded = 0
	e := newEncoder(name, a)
	e.value(v, 0)
	a.encoded = outer
	return e.encoded, e.trees, e.err
}

// index makes the leaves of the earlier values known.
func (a *Archive) index() {
	a.known = map[stretchStart]*leaf{}
	a.trees = map[any]*Tree{}
	seen := map[*Tree]bool{}
	pending := slices.Clone(a.earlier)
	for len(pending) > 0 {
		tree := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if seen[tree] {
			continue
		}
		seen[tree] = true
		for _, leaf := range tree.leaves {
			a.known[leaf.start()] = leaf
			pending = append(pending, leaf.inner...)
		}
	}
}

// isLarge reports whether v is to be stored in pieces.
func isLarge(v value.Value) bool {
	switch v.(type) {
	case value.String, value.Bytes, *value.List, *value.Map:
		return roomAfter(v, splitSize) < 0
	}
	return false
}

// roomAfter subtracts about the encoded size of v from room. It stops counting once that is negative.
func roomAfter(v value.Value, room int) int {
	const smallestValue = 2
	room -= smallestValue
	var items []value.Value
	switch v := v.(type) {
	case value.String:
		return room - len(v)
	case value.Bytes:
		return room - len(v)
	case *value.Variant:
		room -= len(v.Tag)
		items = []value.Value{v.Payload}
	case *value.List:
		items = v.Items()
	case *value.Map:
		items = v.Values()
		for _, key := range v.Keys()[:min(v.Len(), splitSize)] {
			room -= len(key)
		}
	}
	for i := 0; i < len(items) && room >= 0; i++ {
		room = roomAfter(items[i], room)
	}
	return room
}

// A textIdentity tells a text in memory from any other, without reading it.
type textIdentity struct {
	start *byte
	size  int
}

// large writes a reference to a large value, which it stores unless this archive has already.
func (e *encoder) large(v value.Value, depth int) {
	var letter byte
	var whole stretch
	switch v := v.(type) {
	case value.String:
		letter = storedString
		whole.text = string(v)
	case value.Bytes:
		letter = storedBytes
		whole.text = string(v)
	case *value.List:
		letter = storedList
		whole.items = v.Items()
	case *value.Map:
		letter = storedMap
		whole = stretch{keys: v.Keys(), items: v.Values()}
	}
	var identity any = v
	if whole.items == nil {
		start, size := value.Storage(v)
		identity = textIdentity{start: start, size: size}
	}

	if e.archive.known == nil {
		e.archive.index()
	}
	tree := e.archive.trees[identity]
	if tree == nil {
		tree = e.tree(whole, depth)
	}
	if e.err != nil {
		return
	}
	e.archive.trees[identity] = tree
	e.trees = append(e.trees, tree)
	e.letter(storedLarge)
	e.letter(letter)
	e.text(tree.id)
}

// tree stores the pieces of a value, or returns nil after an error.
func (e *encoder) tree(whole stretch, depth int) *Tree {
	tree := new(Tree)
	var ids []string
	rest := whole
	for rest.length() > 0 {
		leaf := e.nextLeaf(rest, depth)
		if e.err != nil {
			return nil
		}
		e.archive.known[leaf.start()] = leaf
		tree.leaves = append(tree.leaves, leaf)
		ids = append(ids, leaf.id)
		rest = rest.slice(leaf.length(), rest.length())
	}
	for len(ids) > 1 && e.err == nil {
		ids = e.branches(ids)
	}
	tree.id = ids[0]
	return tree
}

// nextLeaf returns the leaf that rest starts with, and stores it if it is new.
func (e *encoder) nextLeaf(rest stretch, depth int) *leaf {
	if known := e.archive.known[rest.start()]; known != nil && known.begins(rest) {
		// The copy refers to the new value, so that the old one can be freed.
		again := *known
		again.stretch = rest.slice(0, known.length())
		return &again
	}

	piece := newEncoder(e.name, e.archive)
	piece.letter(leafPiece)
	var length int
	var closed bool
	if rest.items == nil {
		length, closed = textCut(rest.text)
		piece.encoded = append(piece.encoded, rest.text[:length]...)
	} else {
		length, closed = piece.itemsUntilCut(rest, depth)
	}
	return &leaf{id: e.put(piece), closed: closed, stretch: rest.slice(0, length), inner: piece.trees}
}

// begins reports whether cutting rest would give this leaf first.
func (l *leaf) begins(rest stretch) bool {
	fits := l.length() == rest.length() || (l.closed && l.length() < rest.length())
	return fits && l.same(rest.slice(0, l.length()))
}

// put stores a piece, and returns its id.
func (e *encoder) put(piece *encoder) (id string) {
	e.archive.encoded += len(piece.encoded)
	switch {
	case piece.err != nil:
		e.err = piece.err
	case e.archive.encoded > maxEncoded:
		e.err = value.ErrTooLarge
	default:
		id, e.err = e.archive.store.Put(piece.encoded)
	}
	return id
}

// textCut returns the length of a text's first leaf, and whether the content decided that.
func textCut(text string) (length int, closed bool) {
	const goldenRatio = 0x9e3779b97f4a7c15 // the usual multiplier for spreading bits
	var hash uint64                        // of the last 64 bytes, since the shift drops older ones
	for i := range len(text) {
		hash = hash<<1 + (uint64(text[i])+1)*goldenRatio
		length = i + 1
		if length == largestLeaf || (length >= smallestLeaf && hash < math.MaxUint64/leafOdds) {
			return length, true
		}
	}
	return length, false
}

// itemsUntilCut writes the items of a leaf. It returns how many they are, and whether the content decided that.
func (e *encoder) itemsUntilCut(rest stretch, depth int) (count int, closed bool) {
	for i := 0; i < len(rest.items) && e.err == nil; i++ {
		start := len(e.encoded)
		if rest.keys != nil {
			e.text(rest.keys[i])
		}
		e.value(rest.items[i], depth+1)

		size := len(e.encoded)
		item := e.encoded[start:]
		if size >= largestLeaf || (size >= smallestLeaf && int(crc32.ChecksumIEEE(item)%leafOdds) < len(item)) {
			return i + 1, true
		}
	}
	return len(rest.items), false
}

// branches stores the level of pieces above ids, and returns their ids.
func (e *encoder) branches(ids []string) (above []string) {
	for len(ids) > 0 && e.err == nil {
		count := branchCut(ids)
		piece := new(encoder)
		piece.letter(branchPiece)
		for _, id := range ids[:count] {
			piece.text(id)
		}
		above = append(above, e.put(piece))
		ids = ids[count:]
	}
	return above
}

// branchCut returns how many of the ids the first branch has.
func branchCut(ids []string) int {
	most := min(len(ids), largestBranch)
	for count := 2; count < most; count++ {
		if crc32.ChecksumIEEE([]byte(ids[count-1]))%branchOdds == 0 {
			return count
		}
	}
	return most
}
