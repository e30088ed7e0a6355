// Package present turns what a program printed or returned into text of a
// bounded size that a model can read.
package present

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"path/filepath"
	"strings"
	"sync"

	"github.com/exarch-go/exarch/sandbox/world"
)

const (
	maxHead  = 256 << 10 // kept in memory from the start of a stream
	maxTail  = 64 << 10  // and from its end
	maxSaved = 64 << 20

	// MaxOutput is how much one stream may carry before Flooded is called.
	MaxOutput = 1 << 30
)

// An Output collects one stream in bounded memory. What is too long to show
// goes to a file in the world's temporary directory. Writes never fail.
type Output struct {
	World   world.World
	Flooded func() // may be nil

	mu         sync.Mutex
	head, tail []byte
	size       int64
	lines      int64
	closed     bool

	path    string
	draft   world.Draft
	saved   int64
	saveErr error
}

func (o *Output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed {
		return len(p), nil
	}
	o.size += int64(len(p))
	o.lines += int64(bytes.Count(p, []byte{'\n'}))
	n := min(len(p), maxHead-len(o.head))
	o.head = append(o.head, p[:n]...)
	if rest := p[n:]; len(rest) > 0 {
		o.save(rest)
		if len(o.tail) > 2*maxTail {
			o.tail = o.tail[:copy(o.tail, o.tail[len(o.tail)-maxTail:])]
		}
		if len(rest) > maxTail {
			o.tail = o.tail[:0]
			rest = rest[len(rest)-maxTail:]
		}
		o.tail = append(o.tail, rest...)
	}
	if o.size > MaxOutput && o.Flooded != nil {
		o.Flooded()
	}
	return len(p), nil
}

// save adds to the file, which starts with the head.
func (o *Output) save(p []byte) {
	if o.path == "" {
		o.path = filepath.Join(o.World.TempDir(), "output-"+strings.ToLower(rand.Text()[:8]))
		o.draft, o.saveErr = o.World.Create(context.Background(), o.path, world.Truncate)
		if o.saveErr == nil {
			o.save(o.head)
		}
	}
	p = p[:min(int64(len(p)), maxSaved-o.saved)]
	if o.saveErr == nil && len(p) > 0 {
		_, o.saveErr = o.draft.File().Write(p)
		o.saved += int64(len(p))
	}
}

// finishFile says where the whole stream can be found.
func (o *Output) finishFile() string {
	o.save(nil)
	if o.saveErr == nil {
		o.saveErr = o.draft.Commit(context.Background())
	} else if o.draft != nil {
		o.draft.Abort()
	}
	switch {
	case o.saveErr != nil:
		return "it could not be saved: " + o.saveErr.Error()
	case o.saved < o.size:
		return fmt.Sprintf("the first %d MiB are in %s", maxSaved>>20, o.path)
	}
	return "all of it is in " + o.path
}

// Recent gives the end of what has been written so far, for showing a running command.
func (o *Output) Recent() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	end := o.tail
	if len(end) == 0 {
		end = o.head
	}
	end = end[max(0, len(end)-4096):]
	if int64(len(end)) < o.size {
		end = end[firstBreak(end):] // the word that was cut may be part of a secret
	}
	return Resolve(end)
}

// Text ends the stream and returns about limit bytes of it at most. redact
// sees the text before it is cut, so that no cut leaves half a secret.
func (o *Output) Text(limit int, redact func(string) string) string {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closed = true
	if isBinary(o.head) {
		return fmt.Sprintf("(binary data, %d bytes; %s)", o.size, o.finishFile())
	}
	var head, tail string
	if o.size == int64(len(o.head)+len(o.tail)) {
		head = strings.TrimRight(redact(Resolve(append(o.head, o.tail...))), "\n")
		if len(head) <= limit {
			if o.path != "" {
				o.finishFile()
			}
			return head
		}
		tail = head
	} else {
		// The word at each inner end may be part of a secret.
		head = redact(Resolve(o.head[:lastBreak(o.head)]))
		tail = strings.TrimRight(redact(Resolve(o.tail[firstBreak(o.tail):])), "\n")
	}
	head = start(head, limit/2)
	tail = end(tail, limit/2)
	return fmt.Sprintf("%s\n… cut after line %d, from %d bytes in %d lines; %s …\n%s",
		head, strings.Count(head, "\n")+1, o.size, max(o.lines, 1), o.finishFile(), tail)
}

const breaks, maxWord = " \t\r\n", 8 << 10

func lastBreak(b []byte) int  { return max(bytes.LastIndexAny(b, breaks), len(b)-maxWord) }
func firstBreak(b []byte) int { return min(len(b)-len(bytes.TrimLeftFunc(b, notBreak)), maxWord) }
func notBreak(r rune) bool    { return !strings.ContainsRune(breaks, r) }

// start gives the first n bytes of text, in whole lines unless that would halve them.
func start(text string, n int) string {
	text = text[:min(n, len(text))]
	if i := strings.LastIndexByte(text, '\n'); i > n/2 {
		text = text[:i]
	}
	return strings.ToValidUTF8(text, "")
}

func end(text string, n int) string {
	text = text[max(0, len(text)-n):]
	if i := strings.IndexByte(text, '\n'); i >= 0 && i < n/2 {
		text = text[i+1:]
	}
	return strings.ToValidUTF8(text, "")
}
