package paint

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode"
)

func texts(rows []Row) (lines []string) {
	for _, row := range rows {
		lines = append(lines, row.String())
	}
	return lines
}

func TestWrap(t *testing.T) {
	for text, want := range map[string][]string{
		"":                {""},
		"one two three":   {"one two", "three"},
		"one\n\ntwo":      {"one", "", "two"},
		"unbreakable a":   {"unbreak", "able a"},
		"a 日本語日本語":        {"a 日本", "語日本", "語"},
		"cafe\u0301 on x": {"cafe\u0301 on", "x"},
		"\x1b[2J\t!":      {"␛[2J   ", "!"},
	} {
		if got := texts(Wrap(7, Plain.Of(text))); !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
	if got := Fit(6, Plain.Of("日本"), Bad.Of("語\nです")).String(); got != "日本…" {
		t.Errorf("got %q", got)
	}
}

func TestRowsFitAreSafeAndCopyWhole(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{
		"a", "word", " ", "  ", "\n", "\t",
		"日", "e\u0301", "❤️", "👩‍👩‍👧",
		"\x1b[31m", "\u009b", "\xff", "\r", "\u202e",
	}
	for range 3000 {
		var line Line
		var want string
		for range random.IntN(30) {
			span := Ink(random.IntN(4)).Of(pieces[random.IntN(len(pieces))])
			line = append(line, span)
			want += Visible(span.Text)
		}
		width := 6 + random.IntN(20)
		for _, rows := range [][]Row{Wrap(width, line...), Break(width, line...)} {
			for _, row := range append(rows, Fit(width, line...)) {
				if row.Width() > width || strings.ContainsFunc(row.String(), unicode.IsControl) {
					t.Fatalf("%q in %d cells has the row %q", want, width, row)
				}
			}
			got := Copy(IndentAfter(rows, Accent.Of("● ")), 0, Unlimited)
			if !slices.Equal(strings.Fields(got), strings.Fields(want)) {
				t.Fatalf("%q in %d cells was copied as %q", want, width, got)
			}
		}
	}
}
