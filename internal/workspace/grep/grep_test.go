package grep

import (
	"context"
	"errors"
	"math/rand/v2"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/exarch-go/exarch/internal/textfile"
)

func search(t testing.TB, expr, text string) (hits []Hit, err error) {
	t.Helper()
	p, err := Compile(expr)
	if err != nil {
		t.Fatalf("%q: %v", expr, err)
	}
	err = p.Search(context.Background(), strings.NewReader(text), func(h Hit) error {
		hits = append(hits, h)
		return nil
	})
	return hits, err
}

// agree checks Search against package regexp run on each line.
func agree(t testing.TB, expr, text string) {
	t.Helper()
	re, err := regexp.Compile(expr)
	if err != nil || strings.Contains(text, "\x00") || textfile.UTF16([]byte(text)) != nil {
		return
	}
	var want []Hit
	n := 0
	for line := range strings.Lines(textfile.CRToLF(text)) {
		n++
		if n == 1 {
			line = strings.TrimPrefix(line, "\uFEFF")
		}
		line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
		if re.MatchString(line) {
			want = append(want, Hit{Line: n, Text: line})
		}
	}
	if got, err := search(t, expr, text); err != nil || !slices.Equal(got, want) {
		t.Fatalf("%q in %.200q:\ngot  %.20v (%v)\nwant %.20v", expr, text, got, err, want)
	}
}

func TestAgreesWithRegexp(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	pick := func(n int, from ...string) string {
		var b strings.Builder
		for range 1 + r.IntN(n) {
			b.WriteString(from[r.IntN(len(from))])
		}
		return b.String()
	}
	for range 3000 {
		expr := pick(6, "a", "Zq", "k", "s", "é", "世", " ", ".", `\w`, `\W`, `\s`, `\b`, `\B`, "^", "$",
			"|", "*", "+", "?", "(?i)", "[^a]", "[Z-k]", "(Zq|ké)", "{2}", `\x{FFFD}`, `\r`, `\n`, "(?s)", "(?m)")
		text := pick(60, "a", "A", "Zq", "zQ", "k", "\u212A", "ſ", "S", "é", "É", "世", " ",
			"\n", "\n", "\r\n", "\r", "\xE9", "\x80")
		agree(t, expr, text)
	}
}

func TestManyLiterals(t *testing.T) {
	r := rand.New(rand.NewPCG(9, 9))
	word := func(letters string, n int) string {
		b := make([]byte, n)
		for i := range b {
			b[i] = letters[r.IntN(len(letters))]
		}
		return string(b)
	}
	sieved := 0
	for range 1000 {
		words := make([]string, 1+r.IntN(12))
		shortest := 3 + r.IntN(5)
		for i := range words {
			words[i] = word("etr", shortest+r.IntN(3))
		}
		expr := []string{"", "(?i)"}[r.IntN(2)] + "(" + strings.Join(words, ")|(") + ")"
		tree, _ := syntax.Parse(expr, syntax.Perl)
		if _, s := requiredNeedles(tree); s != nil {
			sieved++
		}
		agree(t, expr, word("etretretretrET\n", r.IntN(900)))
	}
	if sieved < 100 {
		t.Errorf("only %d patterns met the sieve", sieved)
	}
}

func TestLinesAcrossChunks(t *testing.T) {
	text := "\uFEFFneedle\n" + strings.Repeat("hay\nsome needle here\n", 30000) +
		strings.Repeat("x", 3*chunkSize) + "needle\nneedle"
	for _, expr := range []string{"^needle$", "needle", `[m-o][d-f]{3}\w+$`} {
		agree(t, expr, text)
	}
}

func TestTooManyStates(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	text := make([]byte, 40000)
	for i := range text {
		text[i] = "abababababababababababababababab\n"[r.IntN(33)]
	}
	agree(t, `[ac][ab]{14}$`, string(text))
}

func TestBinary(t *testing.T) {
	if _, err := search(t, "a", "a\n\x00"); !errors.Is(err, ErrBinary) {
		t.Errorf("got %v, want ErrBinary", err)
	}
}

func FuzzSearch(f *testing.F) {
	f.Add(`(?i)k\b|é+$`, "\u212A é\r\nx")
	f.Fuzz(func(t *testing.T, expr, text string) { agree(t, expr, text) })
}

func TestASlowSearchStops(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	letters := make([]byte, 8<<20)
	for i := range letters {
		letters[i] = "ab"[random.IntN(2)]
	}
	for expr, text := range map[string]string{
		"a[ab]{900}[^ab]": string(letters),            // each byte needs a new state
		"[aé]{900}[^aé]":  strings.Repeat("é", 4<<20), // the automaton leaves it to regexp
	} {
		pattern, _ := Compile(expr)
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		ended := make(chan error, 1)
		go func() { ended <- pattern.Search(ctx, strings.NewReader(text), func(Hit) error { return nil }) }()
		select {
		case err := <-ended:
			if !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("%s ended with %v", expr, err)
			}
		case <-time.After(time.Minute):
			t.Errorf("%s is still running", expr)
		}
		cancel()
	}
}
