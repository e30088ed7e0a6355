package checkpoint

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io/fs"
	"os"
	"slices"
)

// An index is a tree as bytes: this header, the root's node, and a CRC of both.
//
// A node is its hash and then five varints: flags, mode, size, stamp and the number of children. Each child follows
// as the length of its name, the name, and its node. The flags are twice the position of its kind in indexKinds,
// plus 1 if it is left out.
const indexHeader = "exarch tree 1\n"

var indexKinds = []Kind{File, Dir, Link}

var errIndex = errors.New("not an index")

func encodeTree(root *node) []byte {
	data := root.appendTo([]byte(indexHeader))
	return binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(data))
}

func (n *node) appendTo(data []byte) []byte {
	flags := 2 * uint64(slices.Index(indexKinds, n.Kind))
	if n.LeftOut {
		flags++
	}
	data = append(data, n.Hash[:]...)
	for _, number := range []uint64{flags, uint64(n.Mode), uint64(n.Size), n.stamp, uint64(len(n.children))} {
		data = binary.AppendUvarint(data, number)
	}
	for name, child := range n.children {
		data = binary.AppendUvarint(data, uint64(len(name)))
		data = append(data, name...)
		data = child.appendTo(data)
	}
	return data
}

func readTree(path string) (*node, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return decodeTree(data)
}

func decodeTree(data []byte) (*node, error) {
	end := len(data) - crc32.Size
	if end < 0 || crc32.ChecksumIEEE(data[:end]) != binary.BigEndian.Uint32(data[end:]) {
		return nil, errIndex
	}
	nodes, ok := bytes.CutPrefix(data[:end], []byte(indexHeader))
	if !ok {
		return nil, errIndex
	}
	r := indexReader{rest: nodes}
	root := r.node()
	return root, r.err
}

// An indexReader takes values from the start of rest. After an error it gives zeros.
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

func (r *indexReader) bytes(n uint64) []byte {
	if n > uint64(len(r.rest)) {
		r.err = errIndex
		return nil
	}
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}

func (r *indexReader) node() *node {
	n := &node{}
	copy(n.Hash[:], r.bytes(uint64(len(n.Hash))))
	flags := r.number()
	kind := flags / 2
	if kind >= uint64(len(indexKinds)) {
		r.err = errIndex
		return n
	}
	n.Kind = indexKinds[kind]
	n.LeftOut = flags%2 == 1
	n.Mode = fs.FileMode(r.number())
	n.Size = int64(r.number())
	n.stamp = r.number()
	for range r.number() {
		if r.err != nil {
			break
		}
		length := r.number()
		name := string(r.bytes(length))
		n.set(name, r.node())
	}
	return n
}
