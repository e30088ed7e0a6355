package pathglob

import (
	"slices"
	"strings"
	"testing"
)

func TestCovers(t *testing.T) {
	cases := []struct {
		pattern, path string
		want          bool
	}{
		{"*.md", "a.md", true},
		{"*.md", "docs/a.md", false},
		{"**/*.md", "a.md", true},
		{"**/*.md", ".x/y/a.md", true},
		{"src/**/a/b", "src/a/a/b/c", true},
		{"src/**/a/b", "src/a/c/b", false},
		{"src/**", "src/a", true},
		{"./src/*.{ts,{js,jsx}}", "src/a.jsx", true},
		{"src/*.{ts,tsx}", "src/a.js", false},
		{"app/[id]/*.ts", "app/[id]/a.ts", true},
		{"[!a]", "a", false},
		{"photos [2024/**", "photos [2024/a", true},
		{`\{a,b}`, "{a,b}", true},
	}
	for _, c := range cases {
		patterns, err := Compile(c.pattern)
		got := slices.ContainsFunc(patterns, func(p Pattern) bool {
			_, ok := p.Covers(Names(c.path))
			return ok
		})
		if err != nil || got != c.want {
			t.Errorf("%s on %s: got %t, %v", c.pattern, c.path, got, err)
		}
	}
	if _, err := Compile(strings.Repeat("{a,b}", 60)); err == nil {
		t.Error("endless braces were accepted")
	}
}

// A search that prunes by MayMatchBelow must come to every match.
func FuzzPruningLosesNothing(f *testing.F) {
	f.Add("a/**/{b,c}*/d", "a/x/y/c1/d/e")
	f.Fuzz(func(t *testing.T, text, path string) {
		patterns, _ := Compile(text)
		names := Names(path)
		for _, p := range patterns {
			depth, _ := p.Covers(names)
			for above := range depth {
				if !p.MayMatchBelow(names[:above]) {
					t.Errorf("%q matches %q, but nothing below %q", p, names[:depth], names[:above])
				}
			}
		}
	})
}
