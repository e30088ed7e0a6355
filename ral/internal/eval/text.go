package eval

// This file tells the text that a program writes itself from the bytes of the programs that it runs,
// so that a world may give text, and only text, the line endings and encoding of its file.

import (
	"context"
	"io"
	"strings"

	"github.com/exarch-go/exarch/sandbox/world"
)

// A textWriter is a stream that tells text from bytes. Its Write is for bytes.
type textWriter interface {
	io.Writer
	writeText(ctx context.Context, text string) error
}

// A textFile is the stream of a redirect whose file has a form for text.
type textFile struct {
	draft world.TextDraft
	name  string // as the program wrote it
}

func (f *textFile) Write(p []byte) (int, error) { return f.draft.File().Write(p) }

func (f *textFile) writeText(ctx context.Context, text string) error {
	if err := f.draft.WriteText(ctx, text); err != nil {
		return PathError("cannot write", f.name, err)
	}
	return nil
}

// WriteText writes text to stdout. It must be whole characters.
func (t *Thread) WriteText(text string) error { return t.writeTextTo(t.streams.Stdout, text) }

func (t *Thread) writeTextTo(stream io.Writer, text string) error {
	if w, ok := stream.(textWriter); ok {
		return w.writeText(t.ctx, text)
	}
	_, err := io.WriteString(stream, text)
	return err
}

// forProgram returns what a program is given for a stream: the descriptor itself, if the stream is a file.
func forProgram(stream io.Writer) io.Writer {
	if f, ok := stream.(*textFile); ok {
		return f.draft.File()
	}
	return stream
}

// copiesOwnText reports whether a command is `cat <<EOF`, whose output is the program's own text,
// and whether that makes a difference to its stdout.
func (t *Thread) copiesOwnText(argv []string) bool {
	_, readsText := t.streams.Stdin.(*strings.Reader)
	_, tellsText := t.streams.Stdout.(textWriter)
	onlyStdin := len(argv) == 1 || (len(argv) == 2 && argv[1] == "-")
	return readsText && tellsText && argv[0] == "cat" && onlyStdin
}

// A span is a part of a Buffer.
type span struct{ start, end int }

// writeText is Write, but remembers that this part is text.
func (b *Buffer) writeText(_ context.Context, text string) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	start := b.text.Len()
	b.text.WriteString(text[:b.admit(len(text))])
	if last := len(b.textSpans) - 1; last >= 0 && b.textSpans[last].end == start {
		b.textSpans[last].end = b.text.Len()
	} else {
		b.textSpans = append(b.textSpans, span{start: start, end: b.text.Len()})
	}
	return nil
}

// replay writes out a buffer that nothing writes to any more, its text as text and its bytes as bytes.
func (t *Thread) replay(from *Buffer, to io.Writer) error {
	from.mu.Lock()
	all := from.text.String()
	spans := from.textSpans
	from.mu.Unlock()
	if _, tellsText := to.(textWriter); !tellsText {
		return writeUnlessEmpty(to, all)
	}

	done := 0
	for _, text := range spans {
		if err := writeUnlessEmpty(to, all[done:text.start]); err != nil {
			return err
		}
		if err := t.writeTextTo(to, all[text.start:text.end]); err != nil {
			return err
		}
		done = text.end
	}
	return writeUnlessEmpty(to, all[done:])
}

func writeUnlessEmpty(to io.Writer, data string) (err error) {
	if data != "" {
		_, err = io.WriteString(to, data)
	}
	return err
}
