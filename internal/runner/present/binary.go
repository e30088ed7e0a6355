package present

import "unicode/utf8"

// sniffLength is how much of the start of some data decides whether it is binary.
const sniffLength = 8 << 10

// isBinary reports whether more than a third of the data cannot be text. That allows for text with a few odd bytes:
// Latin-1, or names that end in NUL.
func isBinary(data []byte) bool {
	data = data[:min(len(data), sniffLength)]
	odd := 0
	for rest := data; len(rest) > 0; {
		r, size := utf8.DecodeRune(rest)
		invalid := r == utf8.RuneError && size == 1
		if invalid || isRareControl(r) {
			odd++
		}
		rest = rest[size:]
	}
	return 3*odd > len(data)
}

// isRareControl reports whether r is a control character that a program's text output does not use.
func isRareControl(r rune) bool {
	const escape = 0x1b
	common := (r >= '\a' && r <= '\r') || r == escape
	return r < ' ' && !common
}
