package value

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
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
		sameEntries := maps.Equal(maps.Collect(m.All()), wantMaps[i]) && m.Len() == len(wantMaps[i])
		if !sameEntries || !slices.IsSorted(m.Keys()) {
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

	var a Value = Unit{}

	var b Value = Unit{}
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

func TestASizerCountsSharedPartsOnce(t *testing.T) {
	const megabyte = 1 << 20
	text := String(strings.Repeat("x", megabyte))
	var doubled Value = text
	for range 100 {
		doubled = NewList([]Value{doubled, NewRecord(map[string]Value{"again": Some(doubled)})})
	}
	var sizer Sizer
	sizer.Add(doubled, text[10:], Range(0, MaxItems), nil)
	if sizer.Total() < megabyte || sizer.Total() > megabyte+megabyte/10 {
		t.Errorf("one megabyte, much shared, counts as %d bytes", sizer.Total())
	}

	shorter := NewList(nil).Append(text)
	longer := shorter.Append(String(strings.Repeat("y", megabyte)))
	sizer.Add(shorter)
	sizer.Add(longer)
	if sizer.Total() < 2*megabyte || sizer.Total() > 2*megabyte+megabyte/10 {
		t.Errorf("two megabytes count as %d bytes", sizer.Total())
	}
}
