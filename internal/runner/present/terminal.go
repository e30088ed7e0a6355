package present

import (
	"bytes"
	"strings"
	"unicode/utf8"
)

// Resolve gives the text that a terminal would be left showing: escape sequences
// are dropped, and a line that was drawn over keeps its last drawing. Other
// control characters become their pictures, and invalid bytes U+FFFD.
func Resolve(raw []byte) string {
	out := make([]byte, 0, len(raw))
	line, returned := 0, false // where the line starts in out; whether the cursor is back there
	for i := 0; i < len(raw); i++ {
		switch b := raw[i]; {
		case b == '\n':
			out = append(out, b)
			line, returned = len(out), false
		case b == '\r':
			returned = true
		case b == 0x1b:
			n := escapeLength(raw[i:])
			if seq := string(raw[i : i+n]); seq == "\x1b[G" || seq == "\x1b[0G" || seq == "\x1b[1G" {
				returned = true
			}
			i += n - 1
		case b == '\b':
			_, size := utf8.DecodeLastRune(out[line:])
			out = out[:len(out)-size]
		case b == '\a':
		default:
			if returned {
				out, returned = out[:line], false
			}
			if b < ' ' && b != '\t' {
				out = utf8.AppendRune(out, '␀'+rune(b))
			} else {
				out = append(out, b)
			}
		}
	}
	return strings.ToValidUTF8(string(out), "\uFFFD")
}

// escapeLength measures the sequence that s starts with. None runs past its line.
func escapeLength(s []byte) int {
	if len(s) < 2 || s[1] < ' ' || s[1] > '~' {
		return 1
	}
	i := 1
	final := byte('0')
	switch {
	case bytes.IndexByte([]byte("]PX^_"), s[1]) >= 0: // a string, up to BEL or ESC \
		for i = 2; i < len(s) && s[i] != '\n' && s[i] != '\a' && s[i] != 0x1b; i++ {
		}
		return i
	case s[1] == '[':
		i, final = 2, '@'
	}
	for i < len(s) && s[i] >= ' ' && s[i] < final {
		i++
	}
	if i < len(s) && s[i] >= final && s[i] <= '~' {
		i++
	}
	return i
}

// isBinary allows for text with a few odd bytes: Latin-1, or names that end in NUL.
func isBinary(data []byte) bool {
	data = data[:min(len(data), 8<<10)]
	odd := 0
	for rest := data; len(rest) > 0; {
		r, size := utf8.DecodeRune(rest)
		if r == utf8.RuneError && size == 1 || r < '\a' || r > '\r' && r < ' ' && r != 0x1b {
			odd++
		}
		rest = rest[size:]
	}
	return 3*odd > len(data)
}
