package guard

import (
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/exarch-go/exarch/internal/tailbuf"
	"github.com/exarch-go/exarch/sandbox"
)

const (
	maxNotes = 8
	// excerptSize is how much is kept from the start of each output, and excerptTail from its end.
	excerptSize = 8 << 10
	excerptTail = 16 << 10
)

// notes collects what to tell the model about one confined command. It is safe for concurrent use.
type notes struct {
	mu    sync.Mutex
	texts []string
}

// add ignores a note that is there already, and any beyond maxNotes.
func (n *notes) add(texts ...string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, text := range texts {
		if len(n.texts) < maxNotes && !slices.Contains(n.texts, text) {
			n.texts = append(n.texts, text)
		}
	}
}

// mention reports whether any note has a word in it.
func (n *notes) mention(word string) bool {
	return slices.ContainsFunc(n.all(), func(text string) bool { return hasWord(text, word) })
}

func (n *notes) all() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.texts)
}

// excerpts hold how each of a command's outputs began and ended.
type excerpts []*tailbuf.Buffer

// tapOutputs has a command's outputs copied to excerpts, but for those that are handed to it as files.
func tapOutputs(command *sandbox.Command) excerpts {
	var kept excerpts
	tap := func(output io.Writer) io.Writer {
		if _, isFile := output.(*os.File); isFile || output == nil {
			return output
		}
		excerpt := tailbuf.NewWithHead(excerptSize, excerptTail)
		kept = append(kept, excerpt)
		return io.MultiWriter(excerpt, output)
	}
	shared := sandbox.SameWriter(command.Stdout, command.Stderr)
	command.Stdout = tap(command.Stdout)
	if shared {
		command.Stderr = command.Stdout
	} else {
		command.Stderr = tap(command.Stderr)
	}
	return kept
}

func (e excerpts) text() string {
	var text strings.Builder
	for _, excerpt := range e {
		text.WriteString(excerpt.String())
		text.WriteByte('\n')
	}
	return text.String()
}
