package checkpoint

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io/fs"
	"iter"
	"slices"
)

// A node is what was last seen at a path.
type node struct {
	State
	// stamp stands for the file's status when it was read: while that is the same,
	// so is the content. 0 means that it must be read again.
	stamp    uint64
	children map[string]*node
	watch    int32
}

func (n *node) state() State {
	if n == nil {
		return State{}
	}
	return n.State
}

func (n *node) find(path Path) *node {
	for _, name := range path.names() {
		n = n.children[name]
		if n == nil {
			break
		}
	}
	return n
}

// set puts a node, or with nil none, in a directory.
func (n *node) set(name string, child *node) {
	switch {
	case child == nil:
		delete(n.children, name)
	case n.children == nil:
		n.children = map[string]*node{name: child}
	default:
		n.children[name] = child
	}
}

// all yields n, at path, and everything below it, parents first.
func (n *node) all(path Path) iter.Seq2[Path, *node] {
	return func(yield func(Path, *node) bool) { n.visit(path, yield) }
}

func (n *node) visit(path Path, yield func(Path, *node) bool) bool {
	if !yield(path, n) {
		return false
	}
	for name, child := range n.children {
		if !child.visit(path.join(name), yield) {
			return false
		}
	}
	return true
}

// An index is a tree as bytes: this line, the nodes with parents first, and a CRC.
const indexHead = "exarch tree 1\n"

var kinds = []Kind{File, Dir, Link}

func encodeTree(root *node) []byte {
	data := root.appendTo([]byte(indexHead))
	return binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(data))
}

func (n *node) appendTo(data []byte) []byte {
	flags := uint64(slices.Index(kinds, n.Kind)) << 1
	if n.LeftOut {
		flags |= 1
	}
	data = append(data, n.Hash[:]...)
	for _, number := range []uint64{flags, uint64(n.Mode), uint64(n.Size), n.stamp, uint64(len(n.children))} {
		data = binary.AppendUvarint(data, number)
	}
	for name, child := range n.children {
		data = child.appendTo(append(binary.AppendUvarint(data, uint64(len(name))), name...))
	}
	return data
}

var errIndex = errors.New("not an index")

func decodeTree(data []byte) (*node, error) {
	end := len(data) - crc32.Size
	if end < len(indexHead) || string(data[:len(indexHead)]) != indexHead || crc32.ChecksumIEEE(data[:end]) != binary.BigEndian.Uint32(data[end:]) {
		return nil, errIndex
	}
	r := indexReader{rest: data[len(indexHead):end]}
	root := r.node()
	return root, r.err
}

type indexReader struct {
	rest []byte
	err  error
}

func (r *indexReader) number() uint64 {
	n, size := binary.Uvarint(r.rest)
	if size <= 0 {
		r.err = errIndex
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

func (r *indexReader) bytes(n uint64) (taken []byte) {
	if n > uint64(len(r.rest)) {
		r.err = errIndex
		return nil
	}
	taken = r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}

func (r *indexReader) node() *node {
	n := &node{}
	copy(n.Hash[:], r.bytes(uint64(len(n.Hash))))
	flags := r.number()
	n.Kind = kinds[flags>>1%3]
	n.LeftOut = flags&1 != 0
	n.Mode = fs.FileMode(r.number())
	n.Size = int64(r.number())
	n.stamp = r.number()
	for left := r.number(); left > 0 && r.err == nil; left-- {
		name := string(r.bytes(r.number()))
		n.set(name, r.node())
	}
	return n
}
