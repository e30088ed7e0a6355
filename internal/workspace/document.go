package workspace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"

	"github.com/exarch-go/exarch/internal/textfile"
	"github.com/exarch-go/exarch/ral/value"
	"github.com/exarch-go/exarch/sandbox/world"
)

// A document is a text file that has been read.
type document struct {
	real    string // its path, with links resolved
	content []byte
	text    string            // the content, byte order mark and all, with UTF-16 and CR endings converted
	utf16   encoding.Encoding // nil for any other file
	cr      bool              // its lines end in a carriage return alone
}

const strayBytes = "the file is not UTF-8: " + replacementChar +
	" stands for bytes that cannot be shown or matched, so edit the text on either side of them"

// load reads the text file that a call names.
func load(c call, name string) (*document, error) {
	path := c.Path(name)
	content, err := readFile(world.WithIntent(c.Context(), world.Viewing), c.World(), path, name)
	if err != nil {
		return nil, err
	}
	real, err := c.World().RealPath(path)
	if err != nil {
		return nil, pathError(name, err)
	}
	text, utf16 := textfile.DecodeExact(content)
	if strings.Contains(text, "\x00") {
		return nil, fmt.Errorf("%s is a binary file (%d bytes), or UTF-16 with no byte order mark; "+
			"use view-image, or a program such as od or iconv", name, len(content))
	}
	cr := textfile.HasCREndings(text)
	return &document{real: real, content: content, text: textfile.CRToLF(text), utf16: utf16, cr: cr}, nil
}

// encode returns the content that the file would have with another text.
func (d *document) encode(text string) (string, error) {
	if d.utf16 == nil {
		return d.withEndings(text), d.checkUnmixed(text)
	}
	if original, _ := d.utf16.NewEncoder().String(d.withEndings(d.text)); original != string(d.content) {
		return "", errors.New("it starts as UTF-16 but is not all valid, " +
			"and an edit would change other bytes; use a program")
	}
	return d.utf16.NewEncoder().String(d.withEndings(text))
}

func (d *document) withEndings(text string) string {
	if d.cr {
		return withCREndings(text)
	}
	return text
}

// checkUnmixed refuses a new text that adds characters in UTF-8 to a file in some other encoding.
func (d *document) checkUnmixed(text string) error {
	if strings.HasPrefix(d.text, textfile.BOM) || utf8.ValidString(d.text) {
		return nil
	}
	before := countNonASCII(d.text)
	for character, count := range countNonASCII(text) {
		if count > before[character] {
			return errUnknownEncoding
		}
	}
	return nil
}

// readFile reads a regular file whole. Errors call it by name.
func readFile(ctx context.Context, w world.World, path, name string) ([]byte, error) {
	info, err := stat(ctx, w, path)
	if err != nil {
		return nil, pathError(name, err)
	}
	return readDescribed(ctx, w, path, name, info)
}

// readDescribed is readFile for a caller that has looked at the path already.
func readDescribed(ctx context.Context, w world.World, path, name string, info fs.FileInfo) ([]byte, error) {
	switch {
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

// stat looks at a path that is about to be read. The user hears of a denied Open but not of
// a denied Stat, so after a denial it tries to open the file.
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
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("%s: %w", name, err)
}
