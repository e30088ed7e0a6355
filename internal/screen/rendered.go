package screen

import (
	"bytes"
	"strings"
	"unicode/utf8"
)

const escapeByte = 0x1b

// Rendered returns the text that a terminal would be left showing after a program's output.
// Escape sequences are dropped, and a line that was drawn over keeps its last drawing.
// Other control characters become their pictures, and invalid bytes become U+FFFD.
func Rendered(raw []byte) string {
	if isFileWithCREndings(raw) {
		raw = bytes.ReplaceAll(raw, []byte("\r"), []byte("\n"))
	}
	out := make([]byte, 0, len(raw))
	lineStart := 0    // where the current line starts in out
	returned := false // whether the cursor is back there
	for i := 0; i < len(raw); i++ {
		switch b := raw[i]; b {
		case '\n':
			out = append(out, b)
			lineStart = len(out)
			returned = false
		case '\r':
			returned = true
		case escapeByte:
			length := escapeLength(raw[i:])
			returned = returned || movesToFirstColumn(raw[i:i+length])
			i += length - 1
		case '\b':
			_, size := utf8.DecodeLastRune(out[lineStart:])
			out = out[:len(out)-size]
		case '\a':
		default:
			if returned {
				out = out[:lineStart]
				returned = false
			}
			if b < ' ' && b != '\t' {
				out = utf8.AppendRune(out, controlPicture(rune(b)))
			} else {
				out = append(out, b)
			}
		}
	}
	return strings.ToValidUTF8(string(out), "\uFFFD")
}

// isFileWithCREndings tells such a file from a progress bar, which has a line feed or an escape sequence somewhere,
// or starts by going to the first column. Drawn as a bar, the file would show only its last line.
func isFileWithCREndings(raw []byte) bool {
	return !bytes.ContainsAny(raw, "\n\x1b") && bytes.IndexByte(raw, '\r') > 0
}

func movesToFirstColumn(sequence []byte) bool {
	switch string(sequence) {
	case "\x1b[G", "\x1b[0G", "\x1b[1G":
		return true
	}
	return false
}

// escapeLength measures the escape sequence that s starts with. None runs past its line.
func escapeLength(s []byte) int {
	if len(s) < 2 || s[1] < ' ' || s[1] > '~' {
		return 1
	}
	switch s[1] {
	case ']', 'P', 'X', '^', '_': // a string, such as a title, which ends at BEL or at another sequence
		if end := bytes.IndexAny(s[2:], "\n\a\x1b"); end >= 0 {
			return 2 + end
		}
		return len(s)
	case '[':
		return 2 + parametersLength(s[2:], '@')
	}
	return 1 + parametersLength(s[1:], '0')
}

// parametersLength measures a sequence's parameters, and the byte that ends them, which is lowestFinal or above.
func parametersLength(s []byte, lowestFinal byte) int {
	length := 0
	for length < len(s) && s[length] >= ' ' && s[length] < lowestFinal {
		length++
	}
	if length < len(s) && s[length] >= lowestFinal && s[length] <= '~' {
		length++
	}
	return length
}
