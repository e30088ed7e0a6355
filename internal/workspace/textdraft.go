package workspace

// This file makes the text that the agent redirects into a file take the form that the file has. Views show neither
// line endings nor encodings, so the agent cannot be expected to reproduce them. A program's bytes are left alone.

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/transform"

	"github.com/exarch-go/exarch/internal/textfile"
	"github.com/exarch-go/exarch/sandbox/world"
)

// sampleSize is how much of each end of a file is read to learn its form.
const sampleSize = 32 << 10

var (
	errUnknownEncoding = errors.New("the file is not UTF-8 and no mark names its encoding, so text outside ASCII " +
		"cannot be written to it; use iconv, to convert the file or the new text")
	errNotText = errors.New("the file has NUL bytes, so it is binary, or UTF-16 with no byte order mark, " +
		"and text cannot be added to it; use a program such as iconv or printf")
	errBytesInUTF16 = errors.New("the file is UTF-16, and this would mix text with bytes that may not be; " +
		"write the text alone, or pipe all of it through iconv")
)

// A textForm is how a file stores its text.
type textForm struct {
	marked bool              // it starts with a byte order mark
	utf16  encoding.Encoding // nil for any other file
	binary bool              // it has a NUL, and no mark
	crlf   bool              // new lines end in CRLF
	cr     bool              // all lines end in a carriage return alone
	mixed  bool              // it has both endings
}

// readForm samples a file. To be replaced, it has the ending of most of its lines; to be added to, that of its last.
func readForm(f *os.File, size int64, mode world.WriteMode) textForm {
	head := readSample(f, 0, size)
	text, utf16 := textfile.DecodeExact(head)
	if strings.Contains(text, "\x00") {
		return textForm{binary: true}
	}
	crlfs := strings.Count(text, "\r\n")
	lfs := strings.Count(text, "\n") - crlfs
	form := textForm{
		marked: strings.HasPrefix(text, textfile.BOM),
		utf16:  utf16,
		crlf:   crlfs > lfs,
		cr:     textfile.StartsWithCREndings([]byte(text), size <= sampleSize),
		mixed:  crlfs > 0 && lfs > 0,
	}
	if mode != world.Append {
		return form
	}

	if size > sampleSize {
		tail := readSample(f, size-sampleSize, size)
		if utf16 != nil {
			tail, _ = utf16.NewDecoder().Bytes(tail) // it replaces what is invalid, and never fails
		}
		text = string(tail)
	}
	if strings.Contains(text, "\n") {
		form.crlf = endingNear(text, len(text)) == "\r\n"
		form.cr = false
	}
	return form
}

func readSample(f *os.File, offset, size int64) []byte {
	sample := make([]byte, min(size, sampleSize))
	n, _ := f.ReadAt(sample, offset)
	return sample[:n]
}

// describe names what sets the form apart from plain UTF-8 with LF endings, or returns "".
func (f textForm) describe() string {
	var traits []string
	if f.utf16 != nil {
		traits = append(traits, "UTF-16 text")
	} else if f.marked {
		traits = append(traits, "a byte order mark")
	}
	if f.crlf {
		traits = append(traits, "CRLF endings")
	}
	if f.cr {
		traits = append(traits, "CR endings")
	}
	return strings.Join(traits, " and ")
}

// A textDraft is the world.TextDraft of a file that had content.
type textDraft struct {
	world.Draft
	world  callerWorld
	path   string
	mode   world.WriteMode
	before fs.FileInfo
	form   textForm

	mu       sync.Mutex
	written  int64 // bytes of text, as the file has them
	afterCR  bool  // the text so far ends in a carriage return
	isUTF8   bool  // the old content has been found to be
	refusal  error
	hasBytes bool // something other than text was written; Commit sets it
}

// newTextDraft looks at a file that is about to be written, and returns a textDraft that lacks only its Draft.
// It returns nil if the file is new or empty, is not a regular one, or may not be read.
func (w callerWorld) newTextDraft(ctx context.Context, path string, mode world.WriteMode) *textDraft {
	if !readable(w.World, path) {
		return nil
	}
	info, err := w.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return nil
	}
	f, err := w.Open(ctx, path)
	if err != nil {
		return nil
	}
	defer f.Close()
	return &textDraft{world: w, path: path, mode: mode, before: info, form: readForm(f, info.Size(), mode)}
}

// WriteText writes text in the file's form, or refuses to.
func (d *textDraft) WriteText(ctx context.Context, text string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if text == "" {
		return nil
	}
	if err := d.checkEncoding(ctx, text); err != nil {
		d.refusal = err
		return err
	}

	text = d.withEndings(text)
	if d.needsMark() {
		text = textfile.BOM + withoutBOM(text)
	}
	if d.form.utf16 != nil {
		text, _ = d.form.utf16.NewEncoder().String(text) // checkEncoding has found it valid
	}
	n, err := d.File().WriteString(text)
	d.written += int64(n)
	return err
}

// checkEncoding refuses text that would change the file's encoding, or mix another into it.
func (d *textDraft) checkEncoding(ctx context.Context, text string) error {
	switch {
	case d.form.utf16 != nil && !utf8.ValidString(text):
		return errBytesInUTF16
	case d.form.binary && d.mode == world.Append:
		return errNotText
	case d.form.binary, d.form.marked, d.isUTF8:
		return nil
	case d.mode == world.Truncate: // the old content has gone already
		return nil
	case len(countNonASCII(text)) == 0:
		return nil
	}
	err := d.checkUTF8(ctx)
	d.isUTF8 = err == nil
	return err
}

// checkUTF8 reads the old content through, unless it is just as the caller's last redirect left it.
func (d *textDraft) checkUTF8(ctx context.Context) error {
	if known := d.world.caller.knownUTF8.Load(); known != nil && looksUnchanged(*known, d.before) {
		return nil
	}
	f, err := d.world.Open(ctx, d.path)
	if err != nil {
		return err
	}
	defer f.Close()
	detach := context.AfterFunc(ctx, func() { f.Close() })
	defer detach()

	old := io.LimitReader(f, d.before.Size())
	_, err = io.Copy(io.Discard, transform.NewReader(old, encoding.UTF8Validator))
	if errors.Is(err, encoding.ErrInvalidUTF8) {
		return errUnknownEncoding
	}
	return err
}

// withEndings ends each line of text as the file's lines end. It never removes a carriage return.
func (d *textDraft) withEndings(text string) string {
	finishesCRLF := d.afterCR && text[0] == '\n'
	d.afterCR = strings.HasSuffix(text, "\r")

	if d.form.cr && finishesCRLF {
		return withCREndings(text[1:])
	}
	if d.form.cr {
		return withCREndings(text)
	}

	// Text with endings of its own, in the place of a file that has both, was probably read from that file.
	keepsItsOwn := d.form.mixed && d.mode != world.Append && strings.Contains(text, "\r\n")
	if !d.form.crlf || keepsItsOwn {
		return text
	}
	text = strings.ReplaceAll(text, "\r\n", "\n")
	text = strings.ReplaceAll(text, "\n", "\r\n")
	if finishesCRLF {
		return text[1:]
	}
	return text
}

// needsMark reports whether the next text starts a file that had a byte order mark.
func (d *textDraft) needsMark() bool {
	return d.form.marked && d.mode != world.Append && d.written == 0 && d.bytesAdded() == 0
}

// bytesAdded returns how much has been written, as text or not.
func (d *textDraft) bytesAdded() int64 {
	info, err := d.File().Stat()
	if err != nil {
		return d.written
	}
	if d.mode == world.Append {
		return info.Size() - d.before.Size()
	}
	return info.Size()
}

// Commit leaves the file as it was if its replacement lacks text that was refused, or mixes encodings.
func (d *textDraft) Commit(ctx context.Context) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.hasBytes = d.bytesAdded() != d.written
	if d.form.utf16 != nil && d.written > 0 && d.hasBytes {
		d.refusal = errBytesInUTF16
	}
	if d.refusal != nil && d.mode == world.Replace {
		d.Abort()
		return d.refusal
	}
	if err := d.Draft.Commit(ctx); err != nil {
		return err
	}

	// This keeps a loop of appends from reading the file again on each turn.
	if d.isUTF8 && !d.hasBytes {
		if info, err := d.world.Stat(d.path); err == nil {
			d.world.caller.knownUTF8.Store(&info)
		}
	}
	return nil
}

// Remark tells the agent of a form that it cannot see, where the result may not be what it meant.
func (d *textDraft) Remark() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	form := d.form.describe()
	switch {
	case form == "":
		return ""
	case d.hasBytes:
		return "had " + form + "; a program's output is written as it is, and only echo, to-string " +
			"and `cat <<EOF` follow the file"
	case d.mode != world.Append && d.written > 0:
		return "keeps " + form + "; to write text as it is, pipe it through cat"
	}
	return ""
}

// countNonASCII counts each character outside ASCII. Bytes that are not UTF-8 are no characters.
func countNonASCII(text string) map[rune]int {
	counts := map[rune]int{}
	for i, r := range text {
		isStray := r == utf8.RuneError && !strings.HasPrefix(text[i:], replacementChar)
		if r >= utf8.RuneSelf && !isStray {
			counts[r]++
		}
	}
	return counts
}
