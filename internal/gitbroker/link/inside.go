package link

import (
	"encoding/json"
	"fmt"
	"io"
	"strconv"
)

// A Call is a helper's side of a conversation.
type Call struct {
	Request        Request
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Object returns an object of the repository, or nothing.
	Object func(id string) (kind string, content []byte)
	// Routed is for the service Web. It runs while the conversation goes on.
	Routed func(url string) (status int)
}

// Run holds the conversation, and closes the connection.
func (c Call) Run(conn io.ReadWriteCloser) (Outcome, error) {
	defer conn.Close()
	w := &wire{conn: conn}
	if err := w.sendJSON(request, c.Request); err != nil {
		return Outcome{}, err
	}
	for {
		k, data, err := w.receive()
		if err != nil {
			return Outcome{}, fmt.Errorf("the session has hung up: %w", err)
		}
		switch k {
		case wantInput:
			go c.sendInput(w)
		case wantObject:
			err = c.sendObject(w, string(data))
		case output:
			_, err = c.Stdout.Write(data)
		case complaint:
			c.Stderr.Write(data)
		case route:
			go func() { w.send(input, []byte(strconv.Itoa(c.Routed(string(data))))) }()
		case outcome:
			var o Outcome
			err := json.Unmarshal(data, &o)
			return o, err
		}
		if err != nil {
			return Outcome{}, err
		}
	}
}

func (c Call) sendInput(w *wire) {
	chunk := make([]byte, chunkSize)
	n, _ := io.ReadAtLeast(c.Stdin, chunk, 1)
	w.send(input, chunk[:n])
}

func (c Call) sendObject(w *wire, id string) error {
	kind, content := c.Object(id)
	if kind == "" || len(kind)+len(content) >= maxFrame {
		return w.send(object, nil)
	}
	return w.send(object, append([]byte(kind+" "), content...))
}
