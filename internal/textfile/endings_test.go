package textfile

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestLinesAreTheSameFromAStream(t *testing.T) {
	long := strings.Repeat("x", endingSample-1)
	for saved, want := range map[string]string{
		"":                                "",
		"a\rb\r":                          "a\nb\n",
		BOM + "a\rb":                      "a\nb",
		"10%\r99%\ndone\r\n":              "10%\r99%\ndone\r\n",
		"\xff\xfea\x00\r\x00b\x00":        "a\nb",
		"\xff\xfea\x00\n\x00b\x00":        "a\nb",
		"\xfe\xff\x00a\x00\r\x00\n":       "a\r\n",
		long + "\r\nb":                    long + "\r\nb",
		strings.Repeat("line\r", 100_000): strings.Repeat("line\n", 100_000),
	} {
		streamed, err := io.ReadAll(LineReader(iotest.HalfReader(strings.NewReader(saved))))
		if whole := Lines(saved); whole != want || string(streamed) != want || err != nil {
			t.Errorf("%.20q gives %.20q, and from a stream %.20q, %v", saved, whole, streamed, err)
		}
	}
}

func TestAStreamKeepsItsError(t *testing.T) {
	_, err := io.ReadAll(LineReader(iotest.TimeoutReader(strings.NewReader("no ending"))))
	if err != iotest.ErrTimeout {
		t.Errorf("got %v", err)
	}
}
