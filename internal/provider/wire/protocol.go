// Package wire is what all protocols share: turning a conversation into bytes
// once, paying for each attempt, reading a stream, and deciding whether a
// failure is worth another try. A protocol only writes requests and reads events.
package wire

import (
	"bytes"
	"encoding/json"
	"io"
	"net"
	"net/http"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/provider"
)

// A Protocol is one way of talking to a model.
type Protocol interface {
	// Encode writes a message as the JSON values of its results and of the rest.
	// The parts are fit to send: see prepare.
	Encode(role event.Role, parts []event.Part) (results, rest []any)
	// Write makes the body of a request, and returns its path below the endpoint.
	Write(body *Body, call *Call) (path string)
	// Header sets what the protocol needs. key may be empty.
	Header(h http.Header, key string)
	// Decode reads a stream to its terminal event. The error is a *Fault if the
	// stream held one.
	Decode(stream io.Reader, reply *Draft) error
}

// A Call is a request with its messages encoded and its choices made.
type Call struct {
	Model  provider.Model
	System string
	Tools  []event.Tool
	Turns  []Turn
	// MaxTokens is 0 where the server may choose.
	MaxTokens int
	Effort    provider.Effort
	Search    bool
	CacheKey  string
}

// MaxSearches is how many web searches one request may make.
const MaxSearches = 5

// A Turn is one side's part of the conversation. It is never empty.
type Turn struct {
	Role event.Role
	// Pieces are JSON values joined by commas. The first Results of them hold results.
	Pieces  [][]byte
	Results int
}

// An Object is a JSON object to be written. Its keys come out sorted.
type Object = map[string]any

// A Body is a request's JSON, kept in pieces so that messages are not copied.
type Body struct {
	pieces net.Buffers
	comma  bool
}

var (
	comma    = []byte(",")
	closeAll = []byte("]}")
)

// Open starts an object with the given fields, and a last field that is a list.
// Close ends both.
func (b *Body) Open(fields Object, list string) {
	head := JSON(fields)
	b.OpenWith(append(head[:len(head)-1], `,"`+list+`":[`...))
}

// OpenWith is Open for a start that is written already.
func (b *Body) OpenWith(start []byte) {
	b.Add(start)
	b.comma = false
}

// Add appends values to the open list.
func (b *Body) Add(values ...[]byte) {
	for _, v := range values {
		if b.comma {
			b.pieces = append(b.pieces, comma)
		}
		b.pieces = append(b.pieces, v)
		b.comma = true
	}
}

// Extend appends bytes to the last value.
func (b *Body) Extend(more []byte) { b.pieces = append(b.pieces, more) }

// Close ends the innermost open list and its object.
func (b *Body) Close() {
	b.pieces = append(b.pieces, closeAll)
	b.comma = true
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
	return b.Bytes()[:b.Len()-1]
}

// Bearer sets the header that most protocols carry a key in.
func Bearer(h http.Header, key string) {
	if key != "" {
		h.Set("Authorization", "Bearer "+key)
	}
}

// EffortWord is the name that most protocols give to the model's nearest
// effort, or "" if none is to be sent.
func (c *Call) EffortWord() string {
	return [...]string{"", "none", "low", "medium", "high", "xhigh", "max"}[c.Model.Nearest(c.Effort)]
}

// ThinkingBudget is the effort in tokens, for models that take it so.
func (c *Call) ThinkingBudget() int {
	return [...]int{0, 0, 2048, 8192, 16384, 24576, 32768}[c.Effort]
}
