package index

import (
	"slices"

	"github.com/exarch-go/exarch/internal/gitundo/cursor"
)

// join puts a split index together. Two bitmaps say which shared entries are deleted, and which are replaced by the
// first of the file's own. The rest of those are added.
func join(shared, own []Entry, bitmaps []byte) ([]Entry, error) {
	in := &cursor.Cursor{Rest: bitmaps}
	deleted := make([]bool, len(shared))
	replaced := make([]bool, len(shared))
	if len(bitmaps) > 0 {
		readBitmap(in, deleted)
		readBitmap(in, replaced)
	}
	if in.Failed {
		return nil, ErrDamaged
	}

	var entries []Entry
	for i, entry := range shared {
		if replaced[i] {
			if len(own) == 0 {
				return nil, ErrDamaged
			}
			own[0].Path = entry.Path
			entry, own = own[0], own[1:]
		}
		if !deleted[i] {
			entries = append(entries, entry)
		}
	}
	if len(own) == 0 {
		return entries, nil
	}

	// An added entry hides a shared one for the same path and stage.
	entries = slices.Concat(own, entries)
	slices.SortStableFunc(entries, compare)
	return slices.CompactFunc(entries, func(a, b Entry) bool { return compare(a, b) == 0 }), nil
}

// readBitmap reads an EWAH bitmap. Its words come in groups: one that gives a run of words whose bits are all alike
// and the number of plain words after it, and then those.
func readBitmap(in *cursor.Cursor, bits []bool) {
	const wordBits = 64
	in.Uint(4) // the number of bits
	words := &cursor.Cursor{Rest: in.Take(int(in.Uint(4)) * 8)}
	in.Uint(4) // where the last group starts

	for len(words.Rest) > 0 && len(bits) > 0 {
		group := words.Uint(8)
		run := min(uint64(uint32(group>>1))*wordBits, uint64(len(bits)))
		for i := range run {
			bits[i] = group&1 != 0
		}
		bits = bits[run:]

		for plain := group >> 33; plain > 0 && len(bits) > 0; plain-- {
			word := words.Uint(8)
			count := min(wordBits, len(bits))
			for i := range count {
				bits[i] = word>>i&1 != 0
			}
			bits = bits[count:]
		}
	}
	if words.Failed {
		in.Fail()
	}
}
