package wire

import (
	"fmt"
	"io"
	"time"
)

// These bound one reply, since a model that loops may never end it, and not every server has a cap.
const (
	// maxReply bounds what is kept: text, reasoning, calls and all that goes with them. It is some two million tokens.
	maxReply = 8 << 20
	// maxEvent leaves room for an event that repeats the whole reply, with escapes.
	maxEvent = 2 * maxReply
	// maxStream bounds the bytes that carry a reply. The longest real streams are some tens of megabytes.
	maxStream = 256 << 20
	// entrySize is counted for each entry in a list, so that even empty ones cannot come for ever.
	entrySize = 256
)

// A tooLongError ends a reply that has passed one of those limits. Asking again would only pay for it twice.
type tooLongError struct {
	what  string
	limit int
}

func (e *tooLongError) Error() string {
	return fmt.Sprintf("the reply has no end: %s passed the limit of %d MiB", e.what, e.limit>>20)
}

func errEventTooLong() error { return &tooLongError{what: "one of its events", limit: maxEvent} }

// A limitedStream fails when a reply grows too long. Every read, of a keep-alive too, restarts the idle timer.
type limitedStream struct {
	stream    io.Reader
	draft     *Draft
	idleTimer *time.Timer
	idleLimit time.Duration
	bytesRead int
}

func (s *limitedStream) Read(p []byte) (int, error) {
	if err := s.checkLength(); err != nil {
		return 0, err
	}
	n, err := s.stream.Read(p)
	s.bytesRead += n
	s.idleTimer.Reset(s.idleLimit)
	return n, err
}

func (s *limitedStream) checkLength() error {
	if s.draft.kept > maxReply {
		return &tooLongError{what: "it", limit: maxReply}
	}
	if s.bytesRead > maxStream {
		return &tooLongError{what: "its stream", limit: maxStream}
	}
	return nil
}
