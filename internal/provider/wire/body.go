package wire

import (
	"bytes"
	"encoding/json"
	"net"
)

// An Object is a JSON object to be written. Its keys come out sorted.
type Object = map[string]any

// A Body is a request's JSON, kept in pieces so that messages are not copied.
type Body struct {
	pieces     net.Buffers
	needsComma bool // the open list already has a value
}

var (
	comma     = []byte(",")
	endOfList = []byte("]}")
)

// Open starts an object with the given fields, and a last field that is a list.
// Close ends both.
func (b *Body) Open(fields Object, list string) {
	head := JSON(fields)
	head = head[:len(head)-1] // drop the closing brace
	head = append(head, `,"`+list+`":[`...)
	b.OpenWith(head)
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

func (b *Body) size() (n int64) {
	for _, piece := range b.pieces {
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
