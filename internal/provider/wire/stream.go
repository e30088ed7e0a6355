package wire

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"iter"
)

// ErrCut is a stream that ended before its terminal event.
var ErrCut = errors.New("the reply was cut off")

// Lines yields the lines of a stream without their endings. Each is valid only until the next is read.
func Lines(stream io.Reader) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		lines := bufio.NewScanner(stream)
		lines.Buffer(nil, maxEvent)
		isFirst := true
		for lines.Scan() {
			line := lines.Bytes()
			if isFirst {
				line = bytes.TrimPrefix(line, []byte("\uFEFF"))
				isFirst = false
			}
			if !yield(line, nil) {
				return
			}
		}
		err := lines.Err()
		if errors.Is(err, bufio.ErrTooLong) {
			err = errEventTooLong()
		}
		if err != nil {
			yield(nil, err)
		}
	}
}

// Events yields the data of server-sent events. Every protocol repeats an
// event's name in its data, so names are skipped. A body that is no event
// stream at all is a *Fault made from its text.
func Events(stream io.Reader) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		var data []byte  // of the event being read
		var stray []byte // the lines that belong to no event
		for line, err := range Lines(stream) {
			if err != nil {
				yield(nil, err)
				return
			}
			field, value, _ := bytes.Cut(line, []byte(":"))
			switch string(field) {
			case "data":
				if len(data)+len(value) > maxEvent {
					yield(nil, errEventTooLong())
					return
				}
				data = append(data, value...)
				data = append(data, '\n')
			case "event", "id", "retry":
			case "": // a blank line, which ends an event, or a comment
				if len(line) == 0 && len(data) > 0 {
					if !yield(bytes.TrimSpace(data), nil) {
						return
					}
					data = data[:0]
				}
			default:
				if len(stray) < maxErrorBody {
					stray = append(stray, line...)
					stray = append(stray, '\n')
				}
			}
		}

		if len(data) > 0 && !yield(bytes.TrimSpace(data), nil) {
			return
		}
		// A few bytes may be a field's name that was cut off, and so prove nothing.
		if len(stray) > len("event\n") {
			yield(nil, NotAStream(stray))
		}
	}
}

// A Chunk is a server-sent event, decoded.
type Chunk[T any] struct {
	Value T
	Data  []byte // as it was sent, and valid only until the next is read
}

// Chunks yields the events of a stream, each decoded by Unmarshal into a new T. An error is the last that it yields.
func Chunks[T any](stream io.Reader) iter.Seq2[*Chunk[T], error] {
	return func(yield func(*Chunk[T], error) bool) {
		for data, err := range Events(stream) {
			chunk := &Chunk[T]{Data: data}
			if err == nil {
				err = Unmarshal(data, &chunk.Value)
			}
			if !yield(chunk, err) || err != nil {
				return
			}
		}
	}
}

// Unmarshal reads an event. Data that is no object, and fields whose type is not
// the one expected, belong to events that are not known here and are skipped.
func Unmarshal(data []byte, event any) error {
	if len(data) == 0 || data[0] != '{' {
		return nil
	}
	err := json.Unmarshal(data, event)
	if _, malformed := errors.AsType[*json.SyntaxError](err); malformed {
		return ErrCut
	}
	return nil
}
