package ignore

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func FuzzIndexNames(f *testing.F) {
	want := []string{"a", "build/" + strings.Repeat("x", 200), "build/y z", "src/é"}
	for format, hashSize := range map[string]int{"sha1": 20, "sha256": 32} {
		for _, version := range []string{"3", "4"} {
			script := `git init -q --object-format=` + format + `; mkdir build src; touch "$@"
				git add build src; git add -N a; git update-index --index-version ` + version
			git := exec.Command("sh", append([]string{"-ec", script, "sh"}, want...)...)
			git.Dir = f.TempDir()
			if out, err := git.CombinedOutput(); err != nil {
				f.Fatalf("%v: %s", err, out)
			}
			index, _ := os.ReadFile(filepath.Join(git.Dir, ".git", "index"))
			got := indexNames(index, hashSize)
			otherSize := 20 + 32 - hashSize
			if !slices.Equal(got, want) || indexNames(index, otherSize) != nil {
				f.Errorf("%s, version %s: %q", format, version, got)
			}
			f.Add(index)
		}
	}
	f.Fuzz(func(t *testing.T, index []byte) {
		if slices.Contains(indexNames(index, 20), "") {
			t.Error("an empty name")
		}
	})
}
