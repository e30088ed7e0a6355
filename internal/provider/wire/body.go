package wire

import (
	"bytes"
	"encoding/json"
	"net"
	"reflect"
	"sync/atomic"
)

// An Object is a JSON object to be written. Its keys come out sorted.
type Object = map[string]any

// A Body is a request's JSON, kept in pieces so that messages are not copied.
type Body struct {
	pieces     net.Buffers
	needsComma bool // the open list already has a value
	// lastHead is shared by one client's requests. A conversation's have the same system prompt and tools.
	lastHead *atomic.Pointer[head]
}

// A head is the start of a body, up to the opening bracket of its list.
type head struct {
	fields  Object
	list    string
	encoded []byte
}

var (
	comma     = []byte(",")
	endOfList = []byte("]}")
)

// Open starts an object with the given fields, and a last field that is a list.
// Close ends both. The fields must not be changed afterwards.
func (b *Body) Open(fields Object, list string) {
	h := b.lastHead.Load()
	if h == nil || h.list != list || !reflect.DeepEqual(h.fields, fields) {
		encoded := JSON(fields)
		encoded = encoded[:len(encoded)-1] // drop the closing brace
		h = &head{fields: fields, list: list, encoded: append(encoded, `,"`+list+`":[`...)}
		b.lastHead.Store(h)
	}
	b.OpenWith(h.encoded)
}

// OpenWith is like Open, but takes the JSON up to the list's opening bracket ready-made.
func (b *Body) OpenWith(start []byte) {
	b.Add(start)
	b.needsComma = false
}

// Add appends values to the open list.
func (b *Body) Add(values ...[]byte) {
	for _, v := range values {
		if b.needsComma {
			b.pieces = append(b.pieces, comma)
		}
		b.pieces = append(b.pieces, v)
		b.needsComma = true
	}
}

// Extend appends bytes to the last value.
func (b *Body) Extend(more []byte) { b.pieces = append(b.pieces, more) }

// Close ends the innermost open list and its object.
func (b *Body) Close() {
	b.pieces = append(b.pieces, endOfList)
	b.needsComma = true
}

func sizeOf(pieces net.Buffers) (n int64) {
	for _, piece := range pieces {
		n += int64(len(piece))
	}
	return n
}

// JSON encodes a value that is known to be encodable.
func JSON(v any) []byte {
	var b bytes.Buffer
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(v); err != nil {
		panic(err)
	}
	return b.Bytes()[:b.Len()-1] // Encode adds a newline
}
