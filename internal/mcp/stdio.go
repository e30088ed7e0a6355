package mcp

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/exarch-go/exarch/sandbox/world"
)

// patience is how long a server has to leave by itself once its input is closed.
const patience = 300 * time.Millisecond

// Start runs a server in a world, which ends it with all that it started when the link is closed.
func Start(w world.World, cmd world.Command) (*Link, error) {
	stdin, toServer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	fromServer, stdout := io.Pipe()
	var stderr tail
	cmd.Stdin = stdin
	cmd.Stdout = stdout
	cmd.Stderr = &stderr
	cmd.NoSurvivors = true
	ctx, kill := context.WithCancel(context.Background())
	ended := make(chan string, 1)
	go func() {
		exit, err := w.Run(ctx, cmd)
		var how []string
		if err != nil {
			how = append(how, fmt.Sprintf("%s: %v", cmd.Argv[0], err))
		} else if ctx.Err() == nil && exit.Code != 0 {
			how = append(how, fmt.Sprintf("it exited with status %d", exit.Code))
		}
		if said := stderr.String(); said != "" {
			how = append(how, "it wrote: "+said)
		}
		ended <- strings.Join(append(how, exit.Notes...), "; ")
		stdin.Close()
		stdout.Close()
	}()
	messages := &messageReader{lines: bufio.NewScanner(fromServer), Closer: fromServer}
	messages.lines.Buffer(nil, maxMessage)
	return &Link{
		Transport: &sdk.IOTransport{Reader: messages, Writer: toServer, MaxLineLength: maxMessage},
		Close: sync.OnceValue(func() string {
			toServer.Close()
			fromServer.Close()
			defer kill()
			defer time.AfterFunc(patience, kill).Stop()
			return <-ended
		}),
	}, nil
}

// A messageReader passes over the log lines that many servers print among their messages.
type messageReader struct {
	io.Closer
	lines   *bufio.Scanner
	pending []byte
	skipped int // since the last message
}

func (r *messageReader) Read(p []byte) (int, error) {
	for len(r.pending) == 0 {
		if !r.lines.Scan() && r.lines.Err() == nil {
			return 0, io.EOF
		}
		line := bytes.TrimSpace(r.lines.Bytes())
		r.skipped += len(line) + 1
		switch {
		case errors.Is(r.lines.Err(), bufio.ErrTooLong) || r.skipped > maxMessage:
			return 0, errors.New("it wrote more than 64 MiB without completing a message")
		case r.lines.Err() != nil:
			return 0, io.EOF
		case bytes.HasPrefix(line, []byte("{")) && bytes.Contains(line, []byte(`"jsonrpc"`)):
			r.pending = append(bytes.Clone(line), '\n')
			r.skipped = 0
		}
	}
	n := copy(p, r.pending)
	r.pending = r.pending[n:]
	return n, nil
}

// A tail keeps the end of what is written to it.
type tail struct {
	mu   sync.Mutex
	kept []byte
}

func (t *tail) Write(p []byte) (int, error) {
	const keep = 600
	t.mu.Lock()
	defer t.mu.Unlock()
	t.kept = append(t.kept, p[max(len(p)-keep, 0):]...)
	t.kept = t.kept[max(len(t.kept)-keep, 0):]
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.Join(strings.Fields(strings.ToValidUTF8(string(t.kept), "")), " ")
}
