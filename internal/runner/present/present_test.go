package present

import (
	"bytes"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/exarch-go/exarch/ral/value"
	"github.com/exarch-go/exarch/sandbox/guard"
)

func newOutput(t *testing.T) *Output {
	t.Setenv("TMPDIR", t.TempDir())
	w := guard.Own(os.Environ())
	t.Cleanup(func() { w.Close() })
	return NewOutput(w)
}

func same(text string) string { return text }

func savedFile(t *testing.T, text string) []byte {
	t.Helper()
	name := regexp.MustCompile(`in (/\S*output-\w+)`).FindStringSubmatch(text)
	if name == nil {
		t.Fatalf("no file is named in %.300q", text)
	}
	data, err := os.ReadFile(name[1])
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestLongOutputKeepsBothEnds(t *testing.T) {
	for _, lines := range []int{2000, 26_000, 200_000} {
		o := newOutput(t)
		var all bytes.Buffer
		for i := range lines {
			fmt.Fprintf(&all, "line %d\n", i+1)
		}
		for chunk := range slices.Chunk(all.Bytes(), 9999) {
			o.Write(chunk)
		}
		text := o.Text(10_000, same)
		if !strings.HasPrefix(text, "line 1\n") || !strings.HasSuffix(text, fmt.Sprint("\nline ", lines)) {
			t.Errorf("%d lines: %.50q … %q", lines, text, text[len(text)-50:])
		}
		if len(text) > 10_300 || len(text) < 9900 {
			t.Errorf("%d lines: %d bytes", lines, len(text))
		}
		if !bytes.Equal(savedFile(t, text), all.Bytes()) {
			t.Errorf("%d lines: the saved file differs", lines)
		}
	}
}

func TestOverdrawIsResolvedBeforeMeasuring(t *testing.T) {
	o := newOutput(t)
	o.Write([]byte(strings.Repeat("working\r", 10_000) + "done\n"))
	if got := o.Text(100, same); got != "done" {
		t.Errorf("got %.200q", got)
	}
}

func TestEndlessOutputIsBounded(t *testing.T) {
	o := newOutput(t)
	flooded := false
	o.Flooded = func() { flooded = true }
	chunk := bytes.Repeat([]byte("y\n"), 16<<10)
	for !flooded {
		o.Write(chunk)
	}
	head, tail, _ := o.kept.Kept()
	if held := len(head) + len(tail); held > 1<<20 {
		t.Errorf("%d bytes are held", held)
	}
	if saved := savedFile(t, o.Text(10_000, same)); len(saved) != maxSaved {
		t.Errorf("%d bytes were saved", len(saved))
	}
}

func TestOutputSurvivesAFailedSave(t *testing.T) {
	o := NewOutput(guard.None())
	o.Write(bytes.Repeat([]byte("y\n"), 1<<20))
	if text := o.Text(100, same); !strings.HasPrefix(text, "y\ny\n") || !strings.Contains(text, "could not be saved") {
		t.Errorf("got %q", text)
	}
}

func TestBinaryIsDescribed(t *testing.T) {
	o := newOutput(t)
	o.Write([]byte("\x00\xff"))
	text := o.Text(100, same)
	if !strings.HasPrefix(text, "(binary data, 2 bytes") || string(savedFile(t, text)) != "\x00\xff" {
		t.Errorf("got %q", text)
	}
}

func TestNoCutSplitsASecret(t *testing.T) {
	redact := strings.NewReplacer("hunter2hunter2", "[gone]").Replace
	for _, n := range []int{1000, 100_000} {
		o := newOutput(t)
		o.Write([]byte(strings.Repeat("hunter2hunter2 ", n)))
		if text := o.Text(1001, redact); strings.Contains(text, "hunt") || strings.Contains(text, "ter2") {
			t.Errorf("got %q", text)
		}
	}
}

func TestValue(t *testing.T) {
	type fields = map[string]value.Value
	list := func(items ...value.Value) value.Value { return value.NewList(items) }
	hit := func(file string, line int, text string) value.Value {
		return value.NewRecord(fields{"file": value.String(file), "line": value.Int(line), "text": value.String(text)})
	}
	view := list(value.NewRecord(fields{"line": value.Int(7), "text": value.String("\tx := `a\\b`")}))
	hits := list(hit("a.go", 1, "one"), hit("a.go", 9, "nine"), hit("b.go", 2, "two"))
	for _, c := range []struct {
		v    value.Value
		want string
	}{
		{value.Unit{}, ""},
		{value.String(""), "''\n"},
		{value.String("it's\n\t\"raw\""), "it's\n\t\"raw\"\n"},
		{list(), "[]\n"},
		{list(value.Int(1), value.Int(2)), "[1, 2]\n"},
		{value.Strings([]string{"a b", "c"}), "a b\nc\n"},
		{value.Strings([]string{"a\nb", "c"}), "[0]:\na\nb\n[1]: 'c'\n"},
		{value.Bytes("\x00\x01"), "(binary data, 2 bytes)\n"},
		{hits, "a.go:1:one\n 9:nine\nb.go:2:two\n"},
		{view, "7\t\tx := `a\\b`\n"},
		{value.NewRecord(fields{"n": value.Int(1), "ok": value.Some(value.String("x"))}), "[n: 1, ok: `some 'x']\n"},
		{value.NewRecord(fields{"count": value.Int(3), "impl": hits, "more": value.NewRecord(fields{"src": view})}),
			"count: 3\n\nimpl:\na.go:1:one\n 9:nine\nb.go:2:two\n\nmore[src]:\n7\t\tx := `a\\b`\n"},
	} {
		var b strings.Builder
		Value(&b, c.v)
		if b.String() != c.want {
			t.Errorf("got\n%s\nwant\n%s", &b, c.want)
		}
	}
}
