package editor

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestKeys(t *testing.T) {
	for _, test := range []struct{ text, keys, want string }{
		{"cafe\u0301", "backspace", "caf|"},
		{"a👩‍👩‍👧b", "left left delete", "a|b"},
		{"one two/three", "alt+backspace", "one two/|"},
		{"one two/three", "ctrl+w ctrl+a ctrl+y", "two/three|one "},
		{"one\ntwo", "ctrl+u ctrl+u", "one|"},
		{"one\ntwo", "ctrl+a left ctrl+k", "one|two"},
		{"one two", "ctrl+w ctrl+w ctrl+_", "one |"},
		{"one two", "home alt+f alt+d", "one|"},
		{"", "left backspace delete ctrl+w ctrl+k ctrl+u", "|"},
		{"long line\nab\nlong line", "up up", "long line|\nab\nlong line"},
		{"日本語\nabc", "up", "日|本語\nabc"},
	} {
		var e Editor
		e.Set(test.text)
		for _, key := range strings.Fields(test.keys) {
			if key == "up" {
				e.MoveVertically(20, -1)
			} else {
				e.Type(key, "(unknown key)")
			}
		}
		e.Insert("|")
		if e.Text() != test.want {
			t.Errorf("%q after %s is %q, want %q", test.text, test.keys, e.Text(), test.want)
		}
	}
}

func TestALongPasteIsOnePiece(t *testing.T) {
	long := strings.Repeat("line\r\n", 100)
	for keys, kept := range map[string]bool{
		"alt+b":         true,
		"left":          true,
		"backspace":     false,
		"ctrl+w":        false,
		"ctrl+w ctrl+_": true,
	} {
		var e Editor
		e.Paste(long)
		for _, key := range strings.Fields(keys) {
			e.Type(key, "")
		}
		e.Insert("|")
		want := ""
		if kept {
			want = strings.Repeat("line\n", 100)
		}
		if got := strings.Replace(e.Text(), "|", "", 1); got != want {
			t.Errorf("after %s: %q", keys, got)
		}
	}
}

func TestHistoryKeepsTheDraft(t *testing.T) {
	file := HistoryFile(filepath.Join(t.TempDir(), "history"))
	// A stored entry, one from a later version, and one that a crash tore.
	const stored = `{"format":1,"text":"a\nb"}
{"format":2,"text":"x"}
{"form
`
	if err := os.WriteFile(string(file), []byte(stored), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := file.Append("c"); err != nil {
		t.Fatal(err)
	}
	h := History{Entries: file.Load()}
	e := &Editor{}
	e.Set("draft")
	var seen []string
	for _, step := range []int{-1, -1, -1, 1, 1, 1} {
		h.Step(e, step)
		seen = append(seen, e.Text())
	}
	if want := []string{"c", "a\nb", "a\nb", "c", "draft", "draft"}; !slices.Equal(seen, want) {
		t.Errorf("got %q", seen)
	}
}
