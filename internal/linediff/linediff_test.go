package linediff

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestChangesToDifferentLinesMerge(t *testing.T) {
	merge := Merger{Adjacent: true}.Merge
	random := rand.New(rand.NewPCG(6, 6))
	for range 2000 {
		// Each line is changed by one side at most, so there is one right answer.
		var base, one, other, want strings.Builder
		for i := range random.IntN(12) {
			line := fmt.Sprintf("%d\xe9\r\n", i)
			changed := []string{"", "new " + line, "a " + line + "b " + line}[random.IntN(3)]
			sides := [][3]string{{line, line, line}, {changed, line, changed}, {line, changed, changed}}[random.IntN(3)]
			base.WriteString(line)
			one.WriteString(sides[0])
			other.WriteString(sides[1])
			want.WriteString(sides[2])
		}
		if got, ok := merge(base.String(), one.String(), other.String()); !ok || got != want.String() {
			t.Fatalf("%q, %q, %q: %q, %v", &base, &one, &other, got, ok)
		}
	}
	for _, clash := range [][3]string{{"a\n", "b\n", "c\n"}, {"a\n", "a\nb\n", "a\nc\n"}, {"a\n", "a", "a\nb\n"}} {
		if got, ok := merge(clash[0], clash[1], clash[2]); ok {
			t.Errorf("%q gave %q", clash, got)
		}
	}
}

// changeSome changes one line in every so many. No line is like another, so there is one way to line the texts up.
func changeSome(random *rand.Rand, base, name string, every int) string {
	var out strings.Builder
	for line := range strings.Lines(base) {
		if random.IntN(every) == 0 {
			who := []string{name, name, "both"}[random.IntN(3)]
			line = []string{"", who + " " + line, line + who + " after " + line}[random.IntN(3)]
		}
		out.WriteString(line)
	}
	return out.String()
}

func numbered(count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, "line %d\n", i)
	}
	return text.String()
}

func TestMergeAgreesWithGit(t *testing.T) {
	dir := t.TempDir()
	random := rand.New(rand.NewPCG(1, 7))
	counts := map[bool]int{}
	for range 300 {
		base := numbered(random.IntN(30))
		one, other := changeSome(random, base, "one", 10), changeSome(random, base, "other", 10)
		for name, text := range map[string]string{"base": base, "one": one, "other": other} {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		git := exec.Command("git", "merge-file", "-p", "one", "base", "other")
		git.Dir = dir
		want, err := git.Output()
		got, isClean := Merger{}.Merge(base, one, other)
		if isClean != (err == nil) || (isClean && got != string(want)) {
			t.Fatalf("%q\n%q\n%q\ngave %q, and git %q (%v)", base, one, other, got, want, err)
		}
		counts[isClean]++
	}
	if counts[true] < 30 || counts[false] < 30 {
		t.Errorf("too few of one kind: %v", counts)
	}
}

func TestManyScatteredChangesStaySmall(t *testing.T) {
	base := numbered(20_000)
	one := strings.ReplaceAll(base, "0\n", "0 one\n")
	other := strings.ReplaceAll(base, "5\n", "5 other\n")
	if got := Count(base, one); got != 4000 {
		t.Errorf("%d lines have changed", got)
	}
	merged, isClean := Merger{}.Merge(base, one, other)
	if !isClean || merged != strings.ReplaceAll(one, "5\n", "5 other\n") {
		t.Error("they do not merge")
	}
}

func TestAConflictIsMarked(t *testing.T) {
	merged, isClean := Merger{Labels: [2]string{"x", "y"}}.Merge("a\nb", "a\nc", "a\nd\n")
	if want := "a\n<<<<<<< x\nc\n||||||| before both\nb\n=======\nd\n>>>>>>> y\n"; isClean || merged != want {
		t.Errorf("got %q", merged)
	}
}

// FuzzMerge checks that a change merged with nothing, or with itself, is that change.
func FuzzMerge(f *testing.F) {
	f.Add("a\nb\na\n", "b\na\na")
	f.Add(numbered(200), strings.Repeat("line 7\n", 50)+numbered(90))
	f.Fuzz(func(t *testing.T, base, changed string) {
		for _, other := range []string{base, changed} {
			if got, isClean := (Merger{}).Merge(base, changed, other); !isClean || got != changed {
				t.Errorf("got %q, %v", got, isClean)
			}
		}
	})
}
