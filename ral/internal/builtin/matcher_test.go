package builtin

import (
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/exarch-go/exarch/ral/value"
)

func randomText(random *rand.Rand, most int, parts ...string) string {
	var b strings.Builder
	for range random.IntN(most) {
		b.WriteString(parts[random.IntN(len(parts))])
	}
	return b.String()
}

func TestLongTextsMatchAsShortOnesDo(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20000 {
		pattern := randomText(random, 6, "a", "b", "é", ".", "*", "+?", "?", "|", "^", "$", `\b`, `\B`, `\A`,
			"(a|b)", "(?P<n>b*)", "(?m)", "(?s)", "(?i)", "{2}", `\Q`, `\n`, `\x{FFFD}`, "[^a]")
		m, err := newMatcher(pattern)
		if err != nil {
			continue
		}
		m.briefText = random.IntN(2) * 6
		s := randomText(random, 14, "a", "a", "b", "A", "é", " ", "\n", "\xff", "\xc3")

		var got [][]int
		err = m.each(value.Unstoppable{}, s, func(match []int) error {
			got = append(got, match)
			return nil
		})
		if want := m.FindAllStringSubmatchIndex(s, -1); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%q in %q: got %v (%v), want %v", pattern, s, got, err, want)
		}
		pieces, _ := m.split(value.Unstoppable{}, s, func(int) error { return nil })
		if want := m.Split(s, -1); !reflect.DeepEqual(pieces, want) {
			t.Fatalf("%q splits %q into %q, want %q", pattern, s, pieces, want)
		}
	}
}

func TestAPrefixThatKeepsFailingIsStillFound(t *testing.T) {
	m, _ := newMatcher("éa*(é+)b")
	m.briefText = 0
	s := strings.Repeat("é", 50000) + "c éaéb"
	if got, _ := m.find(value.Unstoppable{}, s, 0); !reflect.DeepEqual(got, m.FindStringSubmatchIndex(s)) {
		t.Error(got)
	}
}
