// Package cursor reads the fields of git's binary files in turn.
package cursor

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
)

// A Cursor holds the bytes that are yet to be read. After a read that does not fit, Failed is set and every read
// gives nothing, so one check at the end is enough.
type Cursor struct {
	Rest   []byte
	Failed bool
}

// Fail marks the data as malformed.
func (c *Cursor) Fail() {
	c.Rest = nil
	c.Failed = true
}

// Take returns the next n bytes.
func (c *Cursor) Take(n int) []byte {
	if n < 0 || n > len(c.Rest) {
		c.Fail()
		return nil
	}
	taken := c.Rest[:n:n]
	c.Rest = c.Rest[n:]
	return taken
}

// Uint reads a big-endian number of up to eight bytes.
func (c *Cursor) Uint(size int) uint64 {
	var value uint64
	for _, b := range c.Take(size) {
		value = value<<8 | uint64(b)
	}
	return value
}

// Varint reads a number of seven bits a byte, in which every byte but the last also counts one.
func (c *Cursor) Varint() uint64 {
	b := c.Uint(1)
	value := b & 0x7f
	for b&0x80 != 0 {
		if value >= math.MaxInt64>>7 {
			c.Fail()
			return 0
		}
		b = c.Uint(1)
		value = (value+1)<<7 | b&0x7f
	}
	return value
}

// Counted reads a Varint and that many bytes.
func (c *Cursor) Counted() []byte { return c.Take(int(c.Varint())) }

// Terminated returns the bytes before the next NUL, and passes it.
func (c *Cursor) Terminated() []byte {
	text := c.Take(bytes.IndexByte(c.Rest, 0))
	c.Take(1)
	return text
}

// AppendUint adds what Uint reads.
func AppendUint(out []byte, value uint64, size int) []byte {
	var whole [8]byte
	binary.BigEndian.PutUint64(whole[:], value)
	return append(out, whole[len(whole)-size:]...)
}

// AppendVarint adds what Varint reads.
func AppendVarint(out []byte, value uint64) []byte {
	start := len(out)
	out = append(out, byte(value&0x7f))
	for value >>= 7; value > 0; value >>= 7 {
		value--
		out = append(out, 0x80|byte(value&0x7f))
	}
	slices.Reverse(out[start:])
	return out
}

// AppendCounted adds what Counted reads.
func AppendCounted(out []byte, text string) []byte {
	out = AppendVarint(out, uint64(len(text)))
	return append(out, text...)
}
