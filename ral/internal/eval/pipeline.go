package eval

import (
	"context"
	"io"
	"os"
	"slices"
	"sync"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/ral/internal/syntax"
	"github.com/exarch-go/exarch/ral/value"
)

func (c *compiler) pipeline(s *syntax.Pipeline) code {
	at := c.site(s, "pipeline")
	stages := make([]code, len(s.Stages))
	echoes := make([]grant.Stage, len(s.Stages))
	for i, stage := range s.Stages {
		echoes[i] = echoOf(stage)
		stages[i] = c.function(nil, stage).closure()
	}
	return func(t *Thread) (value.Value, error) {
		blocks, _ := evalAll(t, stages) // making a closure cannot fail
		t.site = at
		v, err := t.pipe(blocks, &roster{stages: slices.Clone(echoes)})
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

// pipe runs blocks at once, each one's output joined to the next one's input.
func (t *Thread) pipe(blocks []value.Value, roster *roster) (value.Value, error) {
	stages := make([]stage, len(blocks))
	if err := connect(stages); err != nil {
		return nil, err
	}
	for i := range stages {
		stages[i].ctx, stages[i].cancel = context.WithCancelCause(roster.seat(t.ctx, i))
		defer stages[i].cancel(nil)
	}

	var running sync.WaitGroup
	for i := range stages {
		s := &stages[i]
		streams := t.streams
		if s.in != nil {
			streams.Stdin = s.in
		}
		if s.out != nil {
			streams.Stdout = s.out
		}
		child, release := t.ForkAndWait(s.ctx, streams)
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

// connect puts a pipe between each stage and the next. If it fails, it leaves none open.
func connect(stages []stage) error {
	for i := 1; i < len(stages); i++ {
		reader, writer, err := os.Pipe()
		if err != nil {
			for _, s := range stages[:i] {
				s.in.Close()
				s.out.Close()
			}
			return err
		}
		stages[i-1].out = writer
		stages[i].in = reader
	}
	return nil
}

// stopOnWrite stops a producer that writes to a pipe whose reader has ended.
// Closing the pipe instead would have programs that ignore SIGPIPE fail noisily.
func stopOnWrite(pipe *os.File, stop context.CancelCauseFunc) {
	const pipeCapacity, mostDrained = 64 << 10, 64 << 20
	defer pipe.Close()
	if hasUnread(pipe) {
		_, _ = pipe.Read(make([]byte, pipeCapacity)) // written while the reader still ran
	}
	if n, _ := pipe.Read(make([]byte, 1)); n > 0 {
		stop(ReaderGone)
		_, _ = io.CopyN(io.Discard, pipe, mostDrained) // so that it does not block before it is gone
	}
}

// outcome picks the leftmost failure, but an exit or a stop before any other.
func outcome(stages []stage) (value.Value, error) {
	var first *Failure
	for _, s := range stages {
		f, _ := s.err.(*Failure)
		if f == nil {
			continue
		}
		if s.out != nil && f.Cause == ReaderGone {
			continue // the next stage has read all that it wanted
		}
		if first == nil || (first.Kind == Failed && f.Kind != Failed) {
			first = f
		}
	}
	if first != nil {
		return nil, first
	}
	return stages[len(stages)-1].value, nil
}
