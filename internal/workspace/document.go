package workspace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/exarch-go/exarch/ral/value"
	"github.com/exarch-go/exarch/sandbox/world"
)

// A document is a file's content as text: its very bytes, unless it is UTF-16.
type document struct {
	real    string // its path
	content []byte
	text    string // with the byte order mark, if there is one
	utf16   encoding.Encoding
}

const strayBytes = "the file is not UTF-8: \uFFFD stands for bytes that cannot be shown or matched, so edit the text on either side of them"

func load(c call, name string) (doc *document, err error) {
	doc = &document{}
	doc.content, err = readFile(c.Context(), c.World(), c.Path(name), name)
	if err != nil {
		return nil, err
	}
	doc.real, err = c.World().RealPath(c.Path(name))
	if err != nil {
		return nil, pathError(name, err)
	}
	doc.text, doc.utf16 = decode(doc.content)
	if strings.Contains(doc.text, "\x00") {
		return nil, fmt.Errorf("%s is a binary file (%d bytes), or UTF-16 with no byte order mark; use view-image, or a program such as od or iconv", name, len(doc.content))
	}
	return doc, nil
}

func decode(content []byte) (string, encoding.Encoding) {
	utf16 := utf16Of(content)
	if utf16 != nil {
		content, _ = utf16.NewDecoder().Bytes(content)
	}
	return string(content), utf16
}

// utf16Of gives the encoding that content's byte order mark names, or nil. It treats the mark as a character.
func utf16Of(content []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(content, []byte{0xff, 0xfe}):
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case bytes.HasPrefix(content, []byte{0xfe, 0xff}):
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	return nil
}

// encode gives the content of the file with another text.
func (d *document) encode(text string) (string, error) {
	if d.utf16 == nil {
		return text, nil
	}
	if same, _ := d.utf16.NewEncoder().String(d.text); same != string(d.content) {
		return "", errors.New("it starts as UTF-16 but is not all valid, and an edit would change other bytes; use a program")
	}
	return d.utf16.NewEncoder().String(text)
}

const bom = "\uFEFF"

// readFile reads a regular file whole. Errors call it by name.
func readFile(ctx context.Context, w world.World, path, name string) ([]byte, error) {
	info, err := stat(ctx, w, path)
	switch {
	case err != nil:
		return nil, pathError(name, err)
	case info.IsDir():
		return nil, fmt.Errorf("%s is a directory; name a file in it", name)
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file", name)
	case info.Size() > value.MaxBytes:
		return nil, fmt.Errorf("%s is larger than %d MiB; use a program such as sed", name, value.MaxBytes>>20)
	}
	f, err := w.Open(ctx, path)
	if err != nil {
		return nil, pathError(name, err)
	}
	defer f.Close()
	buf := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	if _, err := buf.ReadFrom(io.LimitReader(f, value.MaxBytes+1)); err != nil {
		return nil, pathError(name, err)
	}
	if buf.Len() > value.MaxBytes {
		return nil, value.ErrTooLarge
	}
	return buf.Bytes(), nil
}

// stat looks at a path that is about to be read. A look that is refused is not
// reported to the user as an attempt to read is, so then that attempt is made.
func stat(ctx context.Context, w world.World, path string) (fs.FileInfo, error) {
	info, err := w.Stat(path)
	if _, denied := errors.AsType[*world.Denial](err); denied {
		f, refusal := w.Open(ctx, path)
		if refusal != nil {
			return nil, refusal
		}
		f.Close()
	}
	return info, err
}

// pathError words a system error with the path as the caller wrote it.
func pathError(name string, err error) error {
	if _, denied := errors.AsType[*world.Denial](err); denied {
		return err
	}
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		err = e.Err
	}
	return fmt.Errorf("%s: %w", name, err)
}
