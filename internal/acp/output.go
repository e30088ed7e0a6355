package acp

import (
	"bytes"
	"io"
	"os"
	"time"
)

// farewell is how long an editor has to read the last updates, once the server has begun to close.
const farewell = 2 * time.Second

// An output is a writer that can give up on an editor that has stopped reading.
// Standard output takes no deadline, so each write waits on a goroutine of its own.
type output struct {
	editor    io.Writer
	abandoned chan struct{}
}

func newOutput(editor io.Writer) *output {
	return &output{editor: editor, abandoned: make(chan struct{})}
}

// abandon fails the write that is waiting, and every later one.
func (o *output) abandon() { close(o.abandoned) }

func (o *output) Write(data []byte) (int, error) {
	select {
	case <-o.abandoned:
		return 0, os.ErrDeadlineExceeded
	default:
	}

	// The write may outlive this call, and so needs a copy.
	message := bytes.Clone(data)
	written := make(chan error, 1)
	go func() {
		_, err := o.editor.Write(message)
		written <- err
	}()
	select {
	case err := <-written:
		if err != nil {
			return 0, err
		}
		return len(data), nil
	case <-o.abandoned:
		return 0, os.ErrDeadlineExceeded
	}
}
