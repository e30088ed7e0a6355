package eval

// This file reads the values that an Archive stored in pieces.

import (
	"strings"

	"github.com/exarch-go/exarch/ral/value"
)

// An ArchiveReader decodes the values of one snapshot. What they shared when they were stored, they share again.
type ArchiveReader struct {
	store  Store
	linker Linker
	values map[pieceUse]value.Value
	leaves map[pieceUse]stretch // of lists and Maps
}

// A pieceUse is a piece, and the letter of the kind of value that it is read as.
type pieceUse struct {
	letter byte
	id     string
}

// NewArchiveReader returns a reader of the pieces in store.
func NewArchiveReader(store Store, linker Linker) *ArchiveReader {
	return &ArchiveReader{
		store:  store,
		linker: linker,
		values: map[pieceUse]value.Value{},
		leaves: map[pieceUse]stretch{},
	}
}

// Decode reads what Archive.Encode or Encode returned.
func (r *ArchiveReader) Decode(encoded []byte) (value.Value, error) {
	d := r.newDecoder(encoded)
	v := d.value(0)
	return v, d.err
}

func (r *ArchiveReader) newDecoder(encoded []byte) *decoder {
	return &decoder{linker: r.linker, archive: r, rest: encoded}
}

// large reads a reference to a large value, and returns the value.
func (d *decoder) large(depth int) value.Value {
	if !d.require(d.archive != nil && len(d.rest) > 0) {
		return nil
	}
	letter := d.rest[0]
	d.rest = d.rest[1:]
	use := pieceUse{letter: letter, id: d.text()}
	if v := d.archive.values[use]; v != nil || d.err != nil {
		return v
	}

	var whole assembly
	d.err = d.archive.readPiece(use, &whole, depth)
	var v value.Value
	switch letter {
	case storedString:
		v = value.String(whole.text.String())
	case storedBytes:
		v = value.Bytes(whole.text.String())
	case storedList:
		v = value.NewList(whole.items)
	case storedMap:
		v = value.NewSorted(whole.keys, whole.items)
	}
	if d.require(v != nil) {
		d.archive.values[use] = v
	}
	return v
}

// An assembly is the leaves of a value that have been read so far.
type assembly struct {
	text  strings.Builder
	keys  []string
	items []value.Value
}

// readPiece adds all the leaves at or below a piece to whole. depth is the value's.
func (r *ArchiveReader) readPiece(use pieceUse, whole *assembly, depth int) error {
	if leaf, known := r.leaves[use]; known {
		whole.add(leaf)
		return nil
	}
	data, err := r.store.Get(use.id)
	if err != nil {
		return err
	}
	if len(data) == 0 || (data[0] != branchPiece && data[0] != leafPiece) {
		return errMalformed
	}

	d := r.newDecoder(data[1:])
	switch {
	case data[0] == branchPiece:
		for len(d.rest) > 0 && d.err == nil {
			below := pieceUse{letter: use.letter, id: d.text()}
			if d.err == nil {
				d.err = r.readPiece(below, whole, depth)
			}
		}
	case use.letter == storedString, use.letter == storedBytes:
		whole.text.Write(d.rest)
	default:
		leaf := d.leaf(use.letter == storedMap, depth)
		if d.err == nil {
			r.leaves[use] = leaf
			whole.add(leaf)
		}
	}
	return d.err
}

func (a *assembly) add(leaf stretch) {
	a.keys = append(a.keys, leaf.keys...)
	a.items = append(a.items, leaf.items...)
}

// leaf reads items to the end of a piece, each after its key if they have keys.
func (d *decoder) leaf(hasKeys bool, depth int) (leaf stretch) {
	for len(d.rest) > 0 && d.err == nil {
		if hasKeys {
			leaf.keys = append(leaf.keys, d.text())
		}
		leaf.items = append(leaf.items, d.value(depth+1))
	}
	return leaf
}
