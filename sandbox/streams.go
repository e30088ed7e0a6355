package sandbox

import (
	"context"
	"errors"
	"io"
	"os"
	"reflect"
	"sync"
	"time"
)

const (
	// drainTime is how long output is still taken after a program exits, from
	// descendants that hold its pipe.
	drainTime = 100 * time.Millisecond
	// stuckTime is how long a cancelled command waits for a writer that blocks.
	stuckTime = time.Second
)

// Streams turns a command's streams into descriptors for a local process.
type Streams struct {
	// Files are standard input, output and error. Nil is the null device.
	Files [3]*os.File

	lent    []*os.File // the program's ends of our pipes
	feed    *os.File
	outputs []*output
}

type output struct {
	pipe *os.File
	done chan struct{}
}

// OpenStreams starts copying. Call Started once the program has the files, then Drain.
func OpenStreams(cmd Command) (*Streams, error) {
	s := &Streams{}
	err := s.openInput(cmd.Stdin)
	if err == nil {
		s.Files[1], err = s.openOutput(cmd.Stdout)
	}
	if SameWriter(cmd.Stdout, cmd.Stderr) {
		s.Files[2] = s.Files[1]
	} else if err == nil {
		s.Files[2], err = s.openOutput(cmd.Stderr)
	}
	if err != nil {
		s.Started()
		s.Drain(context.Background())
		return nil, err
	}
	return s, nil
}

// SameWriter compares two writers, of which either may be of a type that == panics on.
func SameWriter(a, b io.Writer) bool {
	return a != nil && reflect.ValueOf(a).Comparable() && a == b
}

func (s *Streams) openInput(source io.Reader) error {
	if file, ok := source.(*os.File); ok || source == nil {
		s.Files[0] = blocking(file)
		return nil
	}
	r, w, err := os.Pipe()
	if err != nil {
		return err
	}
	s.Files[0] = blocking(r)
	s.feed = w
	s.lent = append(s.lent, r)
	go func() {
		io.Copy(w, source)
		w.Close()
	}()
	return nil
}

func (s *Streams) openOutput(sink io.Writer) (*os.File, error) {
	if file, ok := sink.(*os.File); ok || sink == nil {
		return blocking(file), nil
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	out := &output{r, make(chan struct{})}
	s.outputs = append(s.outputs, out)
	s.lent = append(s.lent, w)
	go out.copy(sink)
	return blocking(w), nil
}

var buffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

func (o *output) copy(sink io.Writer) {
	defer o.pipe.Close() // if the sink failed, this gives the program its SIGPIPE
	buffer := buffers.Get().(*[64 << 10]byte)
	defer buffers.Put(buffer)
	// The wrappers keep io.CopyBuffer to plain reads and writes.
	to, from := struct{ io.Writer }{sink}, struct{ io.Reader }{o.pipe}
	_, err := io.CopyBuffer(to, from, buffer[:])
	late := errors.Is(err, os.ErrDeadlineExceeded)
	if late {
		// A slow sink may have used up the time, with the program's own output still in the pipe.
		o.pipe.SetReadDeadline(time.Time{})
		io.CopyBuffer(to, io.LimitReader(from, buffered(o.pipe)), buffer[:])
	}
	close(o.done)
	if late {
		// A server left in the background must not die of its next line of log.
		io.Copy(io.Discard, from)
	}
}

// Started closes our copies of the program's ends.
func (s *Streams) Started() {
	for _, file := range s.lent {
		file.Close()
	}
}

// Drain delivers what a program that has exited wrote.
func (s *Streams) Drain(ctx context.Context) {
	if s.feed != nil {
		s.feed.Close()
	}
	for _, out := range s.outputs {
		out.pipe.SetReadDeadline(time.Now().Add(drainTime))
	}
	for _, out := range s.outputs {
		select {
		case <-out.done:
		case <-ctx.Done():
			select {
			case <-out.done:
			case <-time.After(stuckTime):
				out.pipe.Close()
			}
		}
	}
}
