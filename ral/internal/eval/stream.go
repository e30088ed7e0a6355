package eval

import (
	"context"
	"errors"
	"io"
	"os"
	"reflect"
	"strings"
	"sync"

	"golang.org/x/term"
)

// shareable makes a host's output streams safe for the stages of a pipeline to write at once. The writers that
// it returns can be compared with ==, which the host's own may not be, and are equal if the host's were.
func shareable(s Streams) Streams {
	lock := new(sync.Mutex)
	share := func(w io.Writer) io.Writer {
		switch w.(type) {
		case nil:
			return io.Discard
		case *os.File, *lockedWriter, *Buffer, *textFile:
			return w
		}
		return &lockedWriter{Mutex: lock, to: w}
	}
	shared := Streams{Stdin: s.Stdin, Stdout: share(s.Stdout), Stderr: share(s.Stderr)}
	if sameWriter(s.Stdout, s.Stderr) {
		shared.Stderr = shared.Stdout
	}
	return shared
}

// sameWriter is a == b, but false where that would panic, as it does for two functions.
func sameWriter(a, b io.Writer) bool { return reflect.ValueOf(a).Comparable() && a == b }

type lockedWriter struct {
	*sync.Mutex
	to io.Writer
}

func (w *lockedWriter) Write(p []byte) (int, error) {
	w.Lock()
	defer w.Unlock()
	return w.to.Write(p)
}

// A Buffer collects output, from any number of goroutines, up to a limit.
type Buffer struct {
	mu         sync.Mutex
	text       strings.Builder
	textSpans  []span // the parts that were written as text
	limit      int
	total      int
	onOverflow func()
	watch      *memoryWatch // set while what is kept counts toward its limit
}

// NewBuffer returns a buffer that calls onOverflow, if that is not nil, when
// it passes limit. It drops the excess.
func NewBuffer(limit int, onOverflow func()) *Buffer {
	return &Buffer{limit: limit, onOverflow: onOverflow}
}

// Write keeps as much of p as fits, and never fails.
func (b *Buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.text.Write(p[:b.admit(len(p))])
	return len(p), nil
}

// admit counts a write of size bytes, makes room for as many as fit, and returns how many that is.
func (b *Buffer) admit(size int) (kept int) {
	kept = min(size, b.limit-b.text.Len())
	b.text.Grow(kept) // doubles, where Write alone would copy large outputs many more times
	if b.watch != nil {
		_ = b.watch.reserve(kept) // a failure stops the writer through its context
	}
	b.total += size
	if b.total > b.limit && b.onOverflow != nil {
		b.onOverflow()
		b.onOverflow = nil
	}
	return kept
}

// String returns what has been kept.
func (b *Buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

func (b *Buffer) written() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.total
}

// Overflowed reports whether anything was dropped.
func (b *Buffer) Overflowed() bool { return b.written() > b.limit }

// Stdin returns the call's input, for a decoder. Reading it ends when the call is stopped.
func (t *Thread) Stdin() (io.Reader, error) {
	switch in := t.streams.Stdin.(type) {
	case nil:
		return strings.NewReader(""), nil
	case *os.File:
		if IsTerminal(in) {
			return nil, errors.New("stdin is a terminal; give it a pipe, `< FILE` or `<<< $text`")
		}
	}
	return t.Stoppable(t.streams.Stdin), nil
}

// Stoppable returns a reader that gives up when the call is stopped, even if from is a silent FIFO.
func (t *Thread) Stoppable(from io.Reader) io.Reader { return &stoppableReader{ctx: t.ctx, from: from} }

// IsTerminal reports whether a stream is a terminal.
func IsTerminal(stream any) (isTerminal bool) {
	file, ok := stream.(*os.File)
	if !ok {
		return false
	}
	conn, err := file.SyscallConn() // Fd would make the file blocking
	if err != nil {
		return false
	}
	_ = conn.Control(func(fd uintptr) { isTerminal = term.IsTerminal(int(fd)) })
	return isTerminal
}

// A stoppableReader reads on another goroutine, because a descriptor that has
// been handed to a program blocks and has no deadline.
type stoppableReader struct {
	ctx    context.Context
	from   io.Reader
	buffer []byte
}

func (r *stoppableReader) Read(p []byte) (int, error) {
	if r.ctx.Err() != nil {
		return 0, StopFor(r.ctx)
	}
	if _, inMemory := r.from.(*strings.Reader); inMemory {
		return r.from.Read(p)
	}

	// The read may outlive this call, so it cannot use p.
	const largestRead = 1 << 20
	if size := min(len(p), largestRead); len(r.buffer) < size {
		r.buffer = make([]byte, size)
	}
	var n int
	done := make(chan error, 1)
	go func() {
		var err error
		n, err = r.from.Read(r.buffer[:min(len(p), len(r.buffer))])
		done <- err
	}()
	select {
	case err := <-done:
		return copy(p, r.buffer[:n]), err
	case <-r.ctx.Done():
		return 0, StopFor(r.ctx)
	}
}

// WithoutStdin gives the thread empty input, until restore is called.
func (t *Thread) WithoutStdin() (restore func()) {
	stdin := t.streams.Stdin
	t.streams.Stdin = nil
	return func() { t.streams.Stdin = stdin }
}
