package screen

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestRendered(t *testing.T) {
	cases := map[string]string{
		"\x1b[31mred\x1b[0m\n":                      "red\n",
		"one\rtwo\r":                                "one\ntwo\n",
		"\r10%\r99%":                                "99%",
		"a\r\nb\r\n":                                "a\nb\n",
		"first\n 10%\r 50%\r\x1b[K100%\r\nnext":     "first\n100%\nnext",
		"old\x1b[2K\x1b[1Gnew":                      "new",
		"_\bb_\bé\b\b\b\bx":                         "x",
		"\x1b]8;;http://x\x1b\\link\x1b]8;;\a here": "link here",
		"\x1b]0;never closed\nkept":                 "\nkept",
		"\x1b(Bcaf\xe9\x00\x1b":                     "caf\uFFFD␀",
	}
	for raw, want := range cases {
		if got := Rendered([]byte(raw)); got != want {
			t.Errorf("%q: got %q, want %q", raw, got, want)
		}
	}
}

func FuzzRendered(f *testing.F) {
	f.Add([]byte("\x1b[1;2mé\b\r\x1b]x\a"))
	f.Fuzz(func(t *testing.T, raw []byte) {
		if got := Rendered(raw); !utf8.ValidString(got) || strings.ContainsAny(got, "\x00\x1b\r\b") {
			t.Errorf("%q: got %q", raw, got)
		}
	})
}
