// Package present turns what a program printed or returned into text of a
// bounded size that a model can read.
package present

import (
	"bytes"
	"fmt"
	"strings"
	"sync"

	"github.com/exarch-go/exarch/internal/screen"
	"github.com/exarch-go/exarch/internal/tailbuf"
	"github.com/exarch-go/exarch/sandbox/world"
)

const (
	maxHead = 256 << 10 // kept in memory from the start of a stream
	maxTail = 64 << 10  // and from its end

	// MaxOutput is how much one stream may carry before Flooded is called.
	MaxOutput = 1 << 30
)

// An Output collects one stream in bounded memory. What is too long to show
// goes to a file in the world's temporary directory. Writes never fail.
type Output struct {
	// Flooded, if it is set, is called once the stream has carried more than MaxOutput.
	Flooded func()

	kept *tailbuf.Buffer

	mu     sync.Mutex
	lines  int64
	closed bool
	file   outputFile
}

// NewOutput starts a stream whose file, if it needs one, is made in w.
func NewOutput(w world.World) *Output {
	return &Output{kept: tailbuf.NewWithHead(maxHead, maxTail), file: outputFile{world: w}}
}

// Write adds to the stream.
func (o *Output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed {
		return len(p), nil
	}
	if o.kept.Written()+int64(len(p)) > maxHead {
		o.startFile()
		o.file.write(p)
	}
	o.kept.Write(p)
	o.lines += int64(bytes.Count(p, []byte{'\n'}))
	if o.kept.Written() > MaxOutput && o.Flooded != nil {
		o.Flooded()
	}
	return len(p), nil
}

// startFile makes the file, if there is none yet. Until then the whole stream is in memory.
func (o *Output) startFile() {
	if o.file.path == "" {
		o.file.create()
		o.file.write([]byte(o.kept.String()))
	}
}

// finishFile says where the whole stream can be found.
func (o *Output) finishFile() string {
	o.startFile()
	return o.file.finish(o.kept.Written())
}

// Recent returns the end of what has been written so far, for showing a running command.
func (o *Output) Recent() string {
	const size = 4096
	o.mu.Lock()
	defer o.mu.Unlock()
	last := o.kept.Last(size)
	if int64(len(last)) < o.kept.Written() {
		last = withoutFirstWord(last)
	}
	return screen.Rendered(last)
}

// Text ends the stream and returns about limit bytes of it at most. redact
// sees the text before it is cut, so that no cut leaves half a secret.
func (o *Output) Text(limit int, redact func(string) string) string {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closed = true
	size := o.kept.Written()
	headBytes, tailBytes, dropped := o.kept.Kept()
	if isBinary(headBytes) {
		return fmt.Sprintf("(binary data, %d bytes; %s)", size, o.finishFile())
	}

	var head, tail string
	if dropped > 0 {
		head = redact(screen.Rendered(withoutLastWord(headBytes)))
		tail = strings.TrimRight(redact(screen.Rendered(withoutFirstWord(tailBytes))), "\n")
	} else {
		whole := screen.Rendered(append(headBytes, tailBytes...))
		head = strings.TrimRight(redact(whole), "\n")
		tail = head
	}
	if dropped == 0 && len(head) <= limit {
		if o.file.path != "" {
			o.finishFile()
		}
		return head
	}

	head = start(head, limit/2)
	tail = end(tail, limit/2)
	return fmt.Sprintf("%s\n… cut after line %d, from %d bytes in %d lines; %s …\n%s",
		head, strings.Count(head, "\n")+1, size, max(o.lines, 1), o.finishFile(), tail)
}

// A word next to a gap in the stream may be half of a secret, which no redactor could recognise. So it is dropped.
const (
	spaces  = " \t\r\n"
	maxWord = 8 << 10
)

func withoutLastWord(data []byte) []byte {
	return data[:max(bytes.LastIndexAny(data, spaces), len(data)-maxWord)]
}

func withoutFirstWord(data []byte) []byte {
	wordEnd := bytes.IndexAny(data, spaces)
	if wordEnd < 0 {
		wordEnd = len(data)
	}
	return data[min(wordEnd, maxWord):]
}

// start returns the first size bytes of text, in whole lines unless that would halve them.
func start(text string, size int) string {
	text = text[:min(size, len(text))]
	if i := strings.LastIndexByte(text, '\n'); i > size/2 {
		text = text[:i]
	}
	return strings.ToValidUTF8(text, "")
}

// end is start for the last size bytes.
func end(text string, size int) string {
	text = text[max(0, len(text)-size):]
	if i := strings.IndexByte(text, '\n'); i >= 0 && i < size/2 {
		text = text[i+1:]
	}
	return strings.ToValidUTF8(text, "")
}
