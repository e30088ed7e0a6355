package record

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/exarch-go/exarch/event"
)

// A line ends in hashKey, a hash and lineEnd. The hash is the SHA-256, in hex, of
// the previous line's hash followed by this line up to hashKey.
const (
	hashKey = `,"hash":"`
	lineEnd = "\"}\n"
	sealLen = len(hashKey) + 2*sha256.Size + len(lineEnd)
)

// A chain is the position after some line.
type chain struct {
	seq  int
	hash []byte
}

func (c *chain) advance(content []byte) {
	h := sha256.New()
	h.Write(c.hash)
	h.Write(content)
	*c = chain{c.seq + 1, hex.AppendEncode(nil, h.Sum(nil))}
}

func (c *chain) encode(buf *bytes.Buffer, e event.Event) error {
	enc := json.NewEncoder(buf)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(e); err != nil {
		return err
	}
	buf.Truncate(buf.Len() - len("}\n"))
	c.advance(buf.Bytes())
	buf.WriteString(hashKey)
	buf.Write(c.hash)
	buf.WriteString(lineEnd)
	return nil
}

// follow advances past line, if it is the next one.
func (c *chain) follow(line []byte) error {
	if len(line) < sealLen || !bytes.HasSuffix(line, []byte(lineEnd)) {
		return errors.New("it is cut short")
	}
	content, seal := line[:len(line)-sealLen], line[len(line)-sealLen:]
	next := *c
	next.advance(content)
	if string(seal) != hashKey+string(next.hash)+lineEnd {
		return errors.New("its hash does not match")
	}
	*c = next
	return nil
}

// decode reads a line in one pass, by finding its type first.
func decode(line []byte) (event.Event, error) {
	_, rest, _ := bytes.Cut(line, []byte(`"type":"`))
	kind, _, _ := bytes.Cut(rest, []byte(`"`))
	e := event.Event{Data: event.NewBody(string(kind))}
	if err := json.Unmarshal(line, &e); err != nil {
		return event.Event{}, fmt.Errorf("it is not an event: %w", err)
	}
	if reply, ok := e.Data.(*event.Reply); e.Data == nil || ok && reply.Message == nil {
		return event.Event{}, errors.New("it has no data")
	}
	return e, nil
}
