package textfile

import (
	"bufio"
	"bytes"
	"io"
	"strings"
)

// HasCREndings reports whether text ends its lines with a carriage return alone, as old Macs and some spreadsheets
// do. Beside any line feed, a carriage return is an ordinary character.
func HasCREndings(text string) bool {
	return !strings.Contains(text, "\n") && strings.Contains(text, "\r")
}

// CRToLF gives text with CR endings LF ones, and returns any other as it is.
func CRToLF(text string) string {
	if !HasCREndings(text) {
		return text
	}
	return strings.ReplaceAll(text, "\r", "\n")
}

// Lines returns the text of data for a reader that splits at LF: in UTF-8, with no byte order mark and no CR endings.
// CRLF and stray bytes are kept.
func Lines(data string) string {
	if UTF16([]byte(data[:min(len(data), 2)])) != nil {
		data, _ = DecodeExact([]byte(data))
	}
	return CRToLF(strings.TrimPrefix(data, BOM))
}

// endingSample is how much of a stream may come before its first LF, if it has not CR endings.
const endingSample = 256 << 10

// LineReader is [Lines] for a stream. It waits for the first line, and no longer.
func LineReader(r io.Reader) io.Reader {
	head, rest := readFirstLine(r)
	if utf16 := UTF16(head); utf16 != nil {
		head, rest = readFirstLine(utf16.NewDecoder().Reader(io.MultiReader(bytes.NewReader(head), rest)))
	}
	text := io.MultiReader(bytes.NewReader(bytes.TrimPrefix(head, []byte(BOM))), rest)
	if StartsWithCREndings(head, len(head) < endingSample) {
		return WithoutCR(text)
	}
	return text
}

// readFirstLine reads up to the first LF, or else a sample. The rest starts with any error that came first.
func readFirstLine(r io.Reader) (head []byte, rest io.Reader) {
	buffered := bufio.NewReader(r)
	for len(head) < endingSample {
		piece, err := buffered.ReadSlice('\n')
		head = append(head, piece...)
		if err == nil {
			break
		}
		if err != bufio.ErrBufferFull {
			return head, failedReader{err}
		}
	}
	return head, buffered
}

type failedReader struct{ err error }

func (f failedReader) Read([]byte) (int, error) { return 0, f.err }

// StartsWithCREndings is [HasCREndings] for the start of a stream. Unless that is all of it, a last CR may be half
// of a CRLF.
func StartsWithCREndings(head []byte, isAll bool) bool {
	if bytes.IndexByte(head, '\n') >= 0 {
		return false
	}
	first := bytes.IndexByte(head, '\r')
	return first >= 0 && (isAll || first < len(head)-1)
}

// WithoutCR turns each carriage return of a stream into a line feed.
func WithoutCR(r io.Reader) io.Reader { return crReader{r} }

type crReader struct{ io.Reader }

func (r crReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	for i, b := range p[:n] {
		if b == '\r' {
			p[i] = '\n'
		}
	}
	return n, err
}
