//go:build unix

package landing

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"runtime"
	"strings"
	"testing"
)

// randomTree has few names, so that two trees share some, and a file of one is often a directory of the other.
func randomTree(random *rand.Rand) files {
	names := []string{"a", "b c", "d\"e\\", "é\t", "-f\ng", "h "}
	if runtime.GOOS == "linux" {
		names = append(names, "\xff")
	}
	lines := []string{"one\n", "two\r\n", "\n", "-- three\n", "\\ four\n", "f\xe9\n", "@@ six \n", "seven\r"}
	pick := func(list []string) string { return list[random.IntN(len(list))] }
	tree := files{}
	for _, top := range names {
		paths := [][]string{nil, {top}, {top}, {top}, {top + "/" + pick(names), top + "/x/y"}}[random.IntN(5)]
		for _, name := range paths {
			content := pick([]string{"", "", "", "#!", "\x00", "->x"})
			for range random.IntN(2) * random.IntN(60) {
				content += pick(lines)
			}
			tree[name] = content
		}
	}
	return tree
}

// becoming returns the change that makes one tree into another.
func becoming(old, next files) files {
	change := maps.Clone(next)
	for name := range old {
		top, _, _ := strings.Cut(name, "/")
		if _, found := change[top]; !found {
			change[top] = gone
		}
	}
	return change
}

func TestGitAppliesRandomPatches(t *testing.T) {
	for seed := range 15 {
		random := rand.New(rand.NewPCG(uint64(seed), 1))
		old, next := randomTree(random), randomTree(random)
		l := newLab(t, old)
		if format := []string{"", "sha1", "sha256"}[seed%3]; format != "" {
			l.git("", "init", "-q", "--object-format="+format)
		}
		patch, err := Patch(l.store.Project, l.work(l.start(nil), becoming(old, next)).Changes)
		l.must(err)
		l.git(string(patch), "apply")
		l.expect(l.store.Project, next)
	}
}

func FuzzPatch(f *testing.F) {
	var long strings.Builder
	for i := range 400 {
		fmt.Fprintln(&long, i)
	}
	f.Add(long.String(), strings.ReplaceAll(long.String(), "9\n", "x\ny\n"))
	f.Add(long.String(), strings.ReplaceAll(long.String(), "00\n", ""))
	f.Add("a\nb", "a\nb\n")
	f.Add("\x00"+long.String(), "")
	f.Fuzz(func(t *testing.T, old, next string) {
		if old == next {
			return
		}
		l := newLab(t, nil)
		real := join(l.store.Project, "f")
		l.must(os.WriteFile(real, []byte(old), 0o644))
		change := Change{Path: "f", Before: inMemory(0o644, []byte(old)), After: inMemory(0o644, []byte(next))}
		patch, err := Patch(l.store.Project, []Change{change})
		l.must(err)
		for _, way := range [][2]string{{"--no-reverse", next}, {"--reverse", old}} {
			l.git(string(patch), "apply", way[0])
			if got, _ := os.ReadFile(real); string(got) != way[1] {
				t.Fatalf("%s gave %q", way[0], got)
			}
		}
	})
}
