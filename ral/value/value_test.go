package value

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
)

// Every version must keep its content, whichever version is extended next.
func TestVersionsAreIndependent(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	ms := []*Map{NewRecord(nil)}
	wantMaps := []map[string]Value{{}}
	ls := []*List{NewList(nil)}
	wantLists := [][]Value{nil}
	for step := range 3000 {
		from := len(ms) - 1
		if random.IntN(300) == 0 {
			from = random.IntN(len(ms))
		}
		key := strconv.Itoa(random.IntN(30))
		v := Int(step)
		want := maps.Clone(wantMaps[from])
		want[key] = v
		ms = append(ms, ms[from].With(key, v))
		wantMaps = append(wantMaps, want)
		ls = append(ls, ls[from].Append(v))
		wantLists = append(wantLists, append(slices.Clip(wantLists[from]), v))
	}
	for i, m := range ms {
		if !maps.Equal(maps.Collect(m.All()), wantMaps[i]) || m.Len() != len(wantMaps[i]) || !slices.IsSorted(m.Keys()) {
			t.Fatalf("map %d is %s, want %v", i, Text(m), wantMaps[i])
		}
		for n := range 30 {
			if got, _ := m.Get(strconv.Itoa(n)); got != wantMaps[i][strconv.Itoa(n)] {
				t.Fatalf("map %d has %v at %d", i, got, n)
			}
		}
		if !slices.Equal(ls[i].Items(), wantLists[i]) {
			t.Fatalf("list %d is %s, want %v", i, Text(ls[i]), wantLists[i])
		}
	}
}

func TestNumerals(t *testing.T) {
	for text, want := range map[string]string{
		"+2":                  "2",
		"-0":                  "0",
		"08":                  "8",
		"2.10":                "2.1",
		"4.":                  "4.0",
		".5":                  "0.5",
		"1.0e16":              "1.0e16",
		"0.0000001":           "1.0e-7",
		"2e3":                 "",
		"0x1f":                "",
		"1_0":                 "",
		"9223372036854775808": "",
		"1.0e999":             "",
		".":                   "",
		"-":                   "",
		"1.2.3":               "",
		"--1":                 "",
	} {
		got := ""
		if n := ParseNumeral(text); n != nil {
			got = Text(n)
		}
		if got != want {
			t.Errorf("%q reads as %q, want %q", text, got, want)
		}
	}
}

func TestDeepValuesFailCleanly(t *testing.T) {
	var a, b Value = Unit{}, Unit{}
	for range MaxDepth + 2 {
		a = Some(a)
		b = Some(b)
	}
	if _, err := Equal(a, b); err != ErrTooLarge {
		t.Errorf("Equal: %v", err)
	}
	if _, err := Format(a); err != ErrTooLarge {
		t.Errorf("Format: %v", err)
	}
}
