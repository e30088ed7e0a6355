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
	feed    *os.File   // our end of its input, if that is copied
	outputs []*output
}

// An output is our end of a pipe that a program writes to.
type output struct {
	pipe *os.File
	done chan struct{} // closed when the sink has had all that it will get
}

// OpenStreams starts copying. Call Started once the program has the files, then Drain.
func OpenStreams(cmd Command) (*Streams, error) {
	s := &Streams{}
	if err := s.open(cmd); err != nil {
		s.Started()
		s.Drain(context.Background())
		return nil, err
	}
	return s, nil
}

func (s *Streams) open(cmd Command) error {
	if err := s.openInput(cmd.Stdin); err != nil {
		return err
	}
	var err error
	s.Files[1], err = s.openOutput(cmd.Stdout)
	if err != nil {
		return err
	}
	if SameWriter(cmd.Stdout, cmd.Stderr) {
		s.Files[2] = s.Files[1]
		return nil
	}
	s.Files[2], err = s.openOutput(cmd.Stderr)
	return err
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

// openOutput returns the file for the program to write to: the sink itself, or a pipe that is copied to it.
func (s *Streams) openOutput(sink io.Writer) (*os.File, error) {
	if file, ok := sink.(*os.File); ok || sink == nil {
		return blocking(file), nil
	}
	r, w, err := outputPipe()
	if err != nil {
		return nil, err
	}
	out := &output{pipe: r, done: make(chan struct{})}
	s.outputs = append(s.outputs, out)
	s.lent = append(s.lent, w)
	go out.copy(sink)
	return w, nil
}

// A copyBuffer is as large as a pipe.
type copyBuffer [64 << 10]byte

var buffers = sync.Pool{New: func() any { return new(copyBuffer) }}

func (o *output) copy(sink io.Writer) {
	defer o.pipe.Close() // if the sink failed, this gives the program its SIGPIPE
	buffer := buffers.Get().(*copyBuffer)
	defer buffers.Put(buffer)
	// The wrappers keep io.CopyBuffer to plain reads and writes.
	to := struct{ io.Writer }{sink}
	from := struct{ io.Reader }{o.pipe}
	_, err := io.CopyBuffer(to, from, buffer[:])
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		close(o.done)
		return
	}

	// A slow sink may have used up drainTime, with the program's own output still in the pipe.
	o.pipe.SetReadDeadline(time.Time{})
	io.CopyBuffer(to, io.LimitReader(from, buffered(o.pipe)), buffer[:])
	close(o.done)
	// A server left in the background must not die of its next line of log.
	io.Copy(io.Discard, from)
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
