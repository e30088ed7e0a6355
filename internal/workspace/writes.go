package workspace

import (
	"context"
	"iter"
)

// A Write is a file that an edit or a redirect has just written.
type Write struct {
	Path string // real and absolute; it may be outside the project
	Diff string // of an edit
}

// A writeStream hands writes to the loop that ranges over Writes.
type writeStream struct {
	writes  chan Write
	handled chan struct{} // gets a value when the loop's body has finished with a write
	ended   <-chan struct{}
}

// Writes returns the agent's writes from now on: every edit, and each redirect that Changes cannot report.
// Call it once, and range over the result on a goroutine of its own. It ends when the workspace is closed.
//
// A writer waits until the loop's body has finished with its write. So an edit is in the record before the program's
// next step can be, and a kill in the middle of a call does not hide the edits that the call has made.
func (s *CallState) Writes() iter.Seq[Write] {
	ctx, end := context.WithCancel(s.ws.ctx)
	stream := &writeStream{writes: make(chan Write), handled: make(chan struct{}), ended: ctx.Done()}
	s.writes.Store(stream)
	return func(yield func(Write) bool) {
		defer end()
		for {
			select {
			case write := <-stream.writes:
				if !yield(write) {
					return
				}
			case <-stream.ended:
				return
			}
			select {
			case stream.handled <- struct{}{}:
			case <-stream.ended:
			}
		}
	}
}

func (s *CallState) sendWrite(write Write) {
	stream := s.writes.Load()
	if stream == nil {
		return
	}
	select {
	case stream.writes <- write:
	case <-stream.ended:
	}
	select {
	case <-stream.handled:
	case <-stream.ended:
	}
}
