// Package link is the connection between a helper that git starts in the sandbox, and the broker outside.
//
// The helper sends a [Request]. From then on the broker leads: it asks for the helper's input or for an object of the
// repository, gives it output, and at last an [Outcome]. Since nothing is sent unasked, an object never has to wait
// behind a pack.
package link

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"sync"
)

// Host is the name under which the proxy leads to the broker.
const Host = "git.exarch.invalid"

// A Service is something that a helper can ask for.
type Service string

// The services.
const (
	Web    Service = "web"    // a way to the repository at URL
	SSH    Service = "ssh"    // Command, run on Destination and Port
	Stores Service = "stores" // for each line of input, a web address: the way to its large files, or an empty line
	Sign   Service = "sign"   // the signature of the input, by Key if that is not empty
)

// A Request starts a conversation. The broker believes none of it.
type Request struct {
	Service                    Service
	URL                        string
	Destination, Port, Command string
	// Protocol is the value of GIT_PROTOCOL.
	Protocol string
	Key      string
}

// An Outcome ends a conversation.
type Outcome struct {
	Status int
	// Declined, if it is not empty, says why the helper must do without the user's credentials.
	Declined string
}

// A kind says what a frame holds.
type kind byte

const (
	// From the helper. An empty input is its end, and an empty object is one that is missing.
	request kind = iota
	input
	object // its type, a space and its content

	// From the broker.
	wantInput
	wantObject
	output
	complaint
	route // where the broker serves a repository; the answer, as input, is the status of git's transport
	outcome
)

const (
	headSize  = 5
	maxFrame  = 4 << 20
	chunkSize = 256 << 10
)

// A wire carries frames: a kind, a length and the data. Any goroutine may send.
type wire struct {
	conn io.ReadWriteCloser
	mu   sync.Mutex
}

func (w *wire) send(k kind, data []byte) error {
	frame := binary.BigEndian.AppendUint32([]byte{byte(k)}, uint32(len(data)))
	w.mu.Lock()
	defer w.mu.Unlock()
	_, err := w.conn.Write(append(frame, data...))
	return err
}

func (w *wire) sendJSON(k kind, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return w.send(k, data)
}

func (w *wire) receive() (kind, []byte, error) {
	head := make([]byte, headSize)
	if _, err := io.ReadFull(w.conn, head); err != nil {
		return 0, nil, err
	}
	size := binary.BigEndian.Uint32(head[1:])
	if size > maxFrame {
		return 0, nil, errors.New("a message is too long")
	}
	data := make([]byte, size)
	_, err := io.ReadFull(w.conn, data)
	return kind(head[0]), data, err
}
