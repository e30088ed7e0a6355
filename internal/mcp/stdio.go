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

	"github.com/exarch-go/exarch/internal/tailbuf"
	"github.com/exarch-go/exarch/sandbox/world"
)

const (
	// exitGrace is how long a server has to exit by itself once its input is closed.
	exitGrace = 300 * time.Millisecond
	// stderrKept is how many of the last bytes of its standard error are shown when it fails.
	stderrKept = 600
)

// Start runs a server in a world, which ends it with all that it started when the link is closed.
func Start(w world.World, cmd world.Command) (*Link, error) {
	stdin, toServer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	fromServer, stdout := io.Pipe()
	stderr := tailbuf.New(stderrKept)
	cmd.Stdin = stdin
	cmd.Stdout = stdout
	cmd.Stderr = stderr
	cmd.NoSurvivors = true

	ctx, kill := context.WithCancel(context.Background())
	ended := make(chan string, 1)
	go func() {
		exit, err := w.Run(ctx, cmd)
		var notes []string
		if err != nil {
			notes = append(notes, fmt.Sprintf("%s: %v", cmd.Argv[0], err))
		} else if ctx.Err() == nil && exit.Code != 0 {
			notes = append(notes, fmt.Sprintf("it exited with status %d", exit.Code))
		}
		if words := strings.Fields(strings.ToValidUTF8(stderr.String(), "")); len(words) > 0 {
			notes = append(notes, "it wrote: "+strings.Join(words, " "))
		}
		notes = append(notes, exit.Notes...)
		ended <- strings.Join(notes, "; ")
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
			timer := time.AfterFunc(exitGrace, kill)
			defer timer.Stop()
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
