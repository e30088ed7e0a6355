package eval

import (
	"strconv"
	"strings"
)

// echo returns what bash's echo writes. flags has the letters of all its flags, in order.
func echo(flags string, words []string) string {
	text := strings.Join(words, " ")
	ending := "\n"
	if strings.Contains(flags, "n") {
		ending = ""
	}
	readsEscapes := strings.LastIndex(flags, "e") > strings.LastIndex(flags, "E")
	if !readsEscapes {
		return text + ending
	}
	var b strings.Builder
	for {
		plain, rest, found := strings.Cut(text, `\`)
		b.WriteString(plain)
		switch {
		case !found:
			return b.String() + ending
		case strings.HasPrefix(rest, "c"): // \c ends the output
			return b.String()
		}
		decoded, length := echoEscape(rest)
		b.WriteString(decoded)
		text = rest[length:]
	}
}

// echoEscape decodes what follows a backslash, and says how much of it that took.
func echoEscape(rest string) (string, int) {
	if rest == "" {
		return `\`, 0
	}
	const letters, meanings = `abeEfnrtv\`, "\a\b\x1b\x1b\f\n\r\t\v\\"
	if i := strings.IndexByte(letters, rest[0]); i >= 0 {
		return meanings[i : i+1], 1
	}
	if rest[0] == '0' {
		code, length := leadingNumber(rest[1:], 8, 3)
		return string([]byte{byte(code)}), 1 + length
	}
	mostDigits := map[byte]int{'x': 2, 'u': 4, 'U': 8}
	code, length := leadingNumber(rest[1:], 16, mostDigits[rest[0]])
	switch {
	case length == 0:
		return `\`, 0
	case rest[0] == 'x':
		return string([]byte{byte(code)}), 1 + length
	}
	return string(rune(code)), 1 + length
}

// leadingNumber reads up to most digits, in base 8 or 16, from the start of text.
func leadingNumber(text string, base, most int) (number uint64, length int) {
	digits := "0123456789abcdefABCDEF"
	if base == 8 {
		digits = "01234567"
	}
	text = text[:min(most, len(text))]
	length = len(text) - len(strings.TrimLeft(text, digits))
	number, _ = strconv.ParseUint(text[:length], base, 32)
	return number, length
}
