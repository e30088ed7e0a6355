// Package tailbuf keeps the end of a stream of any length, and if wanted its start, in bounded memory.
package tailbuf

import (
	"slices"
	"sync"
)

// A Buffer is a writer that keeps the first and the last bytes written to it. It is safe for concurrent use.
// It cuts at any byte, so what it returns may start or end in the middle of a character, or of a secret.
type Buffer struct {
	headSize, tailSize int

	mu   sync.Mutex
	head []byte
	// tail follows head. It grows to twice tailSize before its older half is dropped, so that few bytes are moved.
	tail    []byte
	written int64
}

// New returns a buffer that keeps the last size bytes.
func New(size int) *Buffer { return &Buffer{tailSize: size} }

// NewWithHead returns a buffer that keeps the first headSize bytes, and the last tailSize of those that follow.
func NewWithHead(headSize, tailSize int) *Buffer {
	return &Buffer{headSize: headSize, tailSize: tailSize}
}

// Write never fails.
func (b *Buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.written += int64(len(p))

	forHead := min(len(p), b.headSize-len(b.head))
	b.head = append(b.head, p[:forHead]...)

	forTail := last(p[forHead:], b.tailSize)
	if len(b.tail)+len(forTail) > 2*b.tailSize {
		b.tail = append(b.tail[:0], last(b.tail, b.tailSize-len(forTail))...)
	}
	b.tail = append(b.tail, forTail...)
	return len(p), nil
}

// Kept returns copies of the head and the tail, and the number of bytes that were dropped between them.
func (b *Buffer) Kept() (head, tail []byte, dropped int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	head = slices.Clone(b.head)
	tail = slices.Clone(last(b.tail, b.tailSize))
	return head, tail, b.written - int64(len(head)+len(tail))
}

// String returns the head followed by the tail, with nothing to mark what was dropped.
func (b *Buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return string(b.head) + string(last(b.tail, b.tailSize))
}

// Last returns a copy of the stream's last n bytes, or of as many as were kept without a gap.
func (b *Buffer) Last(n int) []byte {
	b.mu.Lock()
	defer b.mu.Unlock()
	tail := last(b.tail, min(n, b.tailSize))
	if b.written > int64(len(b.head)+len(tail)) {
		return slices.Clone(tail)
	}
	return slices.Concat(last(b.head, n-len(tail)), tail)
}

// Written returns the length of the whole stream so far.
func (b *Buffer) Written() int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.written
}

func last(data []byte, n int) []byte { return data[max(len(data)-n, 0):] }
