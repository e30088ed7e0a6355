package eval

import (
	"strconv"
	"strings"
)

// echo returns what bash's echo writes.
func echo(flags string, words []string) string {
	text := strings.Join(words, " ")
	ending := "\n"
	if strings.Contains(flags, "n") {
		ending = ""
	}
	if strings.LastIndex(flags, "e") <= strings.LastIndex(flags, "E") {
		return text + ending
	}
	var b strings.Builder
	for {
		plain, rest, found := strings.Cut(text, `\`)
		b.WriteString(plain)
		switch {
		case !found:
			return b.String() + ending
		case strings.HasPrefix(rest, "c"):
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
	if i := strings.IndexByte(`abeEfnrtv\`, rest[0]); i >= 0 {
		return "\a\b\x1b\x1b\f\n\r\t\v\\"[i : i+1], 1
	}
	alphabet := "0123456789abcdefABCDEF"
	base := 16
	most := map[byte]int{'0': 3, 'x': 2, 'u': 4, 'U': 8}[rest[0]]
	if rest[0] == '0' {
		alphabet, base = alphabet[:8], 8
	}
	digits := rest[1:min(1+most, len(rest))]
	digits = digits[:len(digits)-len(strings.TrimLeft(digits, alphabet))]
	code, _ := strconv.ParseUint(digits, base, 32)
	switch {
	case digits == "" && rest[0] != '0':
		return `\`, 0
	case most > 3:
		return string(rune(code)), 1 + len(digits)
	}
	return string([]byte{byte(code)}), 1 + len(digits)
}
