package eval

import (
	"context"
	"io"
	"os"
	"sync"

	"github.com/exarch-go/exarch/ral/internal/syntax"
	"github.com/exarch-go/exarch/ral/value"
)

func (c *compiler) pipeline(s *syntax.Pipeline) code {
	at := c.site(s, "pipeline")
	stages := make([]code, len(s.Stages))
	for i, stage := range s.Stages {
		stages[i] = c.function(nil, stage).closure()
	}
	return func(t *Thread) (value.Value, error) {
		blocks, _ := evalAll(t, stages)
		t.site = at
		v, err := t.pipe(blocks)
		if err != nil {
			return nil, t.fail(at, err)
		}
		return v, nil
	}
}

// A stage is a running part of a pipeline.
type stage struct {
	ctx     context.Context
	cancel  context.CancelCauseFunc
	in, out *os.File // its own ends of the pipes; nil at the pipeline's ends
	value   value.Value
	err     error
}

func (t *Thread) pipe(blocks []value.Value) (value.Value, error) {
	stages := make([]stage, len(blocks))
	for i := range stages {
		stages[i].ctx, stages[i].cancel = context.WithCancelCause(t.ctx)
		defer stages[i].cancel(nil)
		if i == 0 {
			continue
		}
		var err error
		stages[i].in, stages[i-1].out, err = os.Pipe()
		if err != nil {
			for _, s := range stages[:i] {
				s.in.Close()
				s.out.Close()
			}
			return nil, err
		}
	}
	var running sync.WaitGroup
	for i := range stages {
		s, streams := &stages[i], t.streams
		if s.in != nil {
			streams.Stdin = s.in
		}
		if s.out != nil {
			streams.Stdout = s.out
		}
		child, release := t.Fork(s.ctx, streams)
		running.Go(func() {
			s.value, s.err = child.Run(blocks[i])
			release()
			if s.out != nil {
				s.out.Close()
			}
			if s.in != nil {
				go stopOnWrite(s.in, stages[i-1].cancel)
			}
		})
	}
	running.Wait()
	return outcome(stages)
}

// stopOnWrite stops a producer that writes to a pipe whose reader has ended.
// Closing the pipe instead would have programs that ignore SIGPIPE fail noisily.
func stopOnWrite(pipe *os.File, stop context.CancelCauseFunc) {
	defer pipe.Close()
	if hasUnread(pipe) {
		_, _ = pipe.Read(make([]byte, 1<<16)) // written while the reader still ran
	}
	if n, _ := pipe.Read(make([]byte, 1)); n > 0 {
		stop(ReaderGone)
		_, _ = io.CopyN(io.Discard, pipe, 64<<20) // until it is gone
	}
}

// outcome picks the leftmost failure, but an exit or a stop before any other.
func outcome(stages []stage) (value.Value, error) {
	var first *Failure
	for _, s := range stages {
		f, _ := s.err.(*Failure)
		switch {
		case f == nil, s.out != nil && f.Cause == ReaderGone:
		case first == nil, first.Kind == Failed && f.Kind != Failed:
			first = f
		}
	}
	if first != nil {
		return nil, first
	}
	return stages[len(stages)-1].value, nil
}
