package record

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"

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

// advance moves past a line, given without its hash.
func (c *chain) advance(content []byte) {
	digest := sha256.New()
	digest.Write(c.hash)
	digest.Write(content)
	c.seq++
	c.hash = hex.AppendEncode(nil, digest.Sum(nil))
}

// encode writes an event as the next line, and returns it with its number and hash.
func (c *chain) encode(line *bytes.Buffer, e event.Event) (event.Event, error) {
	e.Seq = c.seq + 1
	e.Hash = ""
	encoder := json.NewEncoder(line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(e); err != nil {
		return e, err
	}
	line.Truncate(line.Len() - len("}\n"))

	c.advance(line.Bytes())
	line.WriteString(hashKey)
	line.Write(c.hash)
	line.WriteString(lineEnd)
	e.Hash = string(c.hash)
	return e, nil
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
