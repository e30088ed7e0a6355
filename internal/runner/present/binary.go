package present

import (
	"unicode/utf8"
)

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
