package link

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strconv"
	"sync"
	"time"
)

// A Helper is the other end of a conversation, as the broker sees it.
type Helper struct {
	Request Request
	// Context ends when the helper has gone.
	Context        context.Context
	Stdout, Stderr io.Writer

	wire             *wire
	inputs, objects  chan []byte
	unread           []byte
	isAtEnd          bool
	oneObjectAtATime sync.Mutex
}

// Accept reads a helper's request. The caller closes the connection.
func Accept(ctx context.Context, conn io.ReadWriteCloser) (*Helper, error) {
	w := &wire{conn: conn}
	h := &Helper{
		Stdout:  writer{w, output},
		Stderr:  writer{w, complaint},
		wire:    w,
		inputs:  make(chan []byte, 1),
		objects: make(chan []byte, 1),
	}
	k, data, err := w.receive()
	if err != nil || k != request || json.Unmarshal(data, &h.Request) != nil {
		return nil, errors.New("there is no request")
	}
	ctx, cancel := context.WithCancel(ctx)
	h.Context = ctx
	go func() {
		defer cancel()
		h.listen()
	}()
	return h, nil
}

// listen passes on the helper's answers, until it goes or sends what nobody has asked for.
func (h *Helper) listen() {
	answers := map[kind]chan []byte{input: h.inputs, object: h.objects}
	for {
		k, data, err := h.wire.receive()
		if err != nil {
			return
		}
		select {
		case answers[k] <- data:
		default:
			return
		}
	}
}

func (h *Helper) ask(k kind, data string, answers chan []byte) ([]byte, error) {
	if err := h.wire.send(k, []byte(data)); err != nil {
		return nil, err
	}
	select {
	case answer := <-answers:
		return answer, nil
	case <-h.Context.Done():
		return nil, io.ErrUnexpectedEOF
	}
}

// Read reads the helper's standard input.
func (h *Helper) Read(p []byte) (n int, err error) {
	if len(h.unread) == 0 && !h.isAtEnd {
		h.unread, err = h.ask(wantInput, "", h.inputs)
		h.isAtEnd = err == nil && len(h.unread) == 0
	}
	if h.isAtEnd {
		return 0, io.EOF
	}
	n = copy(p, h.unread)
	h.unread = h.unread[n:]
	return n, err
}

// Object returns what the helper says an object of its repository is.
func (h *Helper) Object(id string) (kind string, content []byte) {
	h.oneObjectAtATime.Lock()
	defer h.oneObjectAtATime.Unlock()
	answer, _ := h.ask(wantObject, id, h.objects)
	name, content, _ := bytes.Cut(answer, []byte(" "))
	return string(name), content
}

// Route tells the helper where the broker serves its repository, and waits until git's transport has ended.
func (h *Helper) Route(url string) (status int, err error) {
	answer, err := h.ask(route, url, h.inputs)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(string(answer))
}

// End gives the helper its outcome, and waits until it has hung up.
// A connection that is closed while the helper is still sending would lose the last output.
func (h *Helper) End(o Outcome) {
	const patience = 10 * time.Second
	h.wire.sendJSON(outcome, o)
	select {
	case <-h.Context.Done():
	case <-time.After(patience):
	}
}

// A writer sends frames of one kind.
type writer struct {
	wire *wire
	kind kind
}

func (w writer) Write(p []byte) (int, error) {
	for chunk := range slices.Chunk(p, chunkSize) {
		if err := w.wire.send(w.kind, chunk); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}
