package workspace

import (
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/exarch-go/exarch/ral/value"
)

func (b *bench) found(source string) (files []string) {
	b.Helper()
	for _, hit := range b.run(source).(*value.List).Items() {
		files = append(files, string(value.Field[value.String](hit.(*value.Map), "file")))
	}
	return files
}

func TestWhatIsSearched(t *testing.T) {
	b := newBench(t, map[string]string{
		".git/info/exclude": "excluded\n",
		".git/x":            "x",
		"~/.gitconfig":      "[core]\n\texcludesFile = ~/ignore\n",
		"~/ignore":          "mine\n",
		".gitignore":        "\uFEFF*.log\r\n/build/\r\n",
		".hidden":           "x",
		"binary":            "x\x00",
		"excluded":          "x",
		"mine":              "x",
		"a.go":              "x",
		"a/z":               "x",
		"a/z.log":           "x",
		"a/kept.log":        "x",
		"a/.gitignore":      "!kept.log\n",
		"a/build/f":         "x",
		"build/f":           "x",
		"nested/.git/HEAD":  "",
		"nested/own.log":    "x",
	})
	for source, want := range map[string]string{
		"grep-files '^x' .":       "a/build/f a/kept.log a/z a.go nested/own.log",
		"grep-files '^x' a/":      "a/build/f a/kept.log a/z",
		"grep-files '^x' build":   "build/f",
		"grep-files '^x' a/z.log": "a/z.log",
		"grep-hidden '^x' .":      ".hidden a/build/f a/kept.log a/z a/z.log a.go build/f excluded mine nested/own.log",
	} {
		if got := strings.Join(b.found(source), " "); got != want {
			t.Errorf("%s:\ngot  %s\nwant %s", source, got, want)
		}
	}
	b.fails("grep-files x nope", "nope: no such file")
	b.fails("grep-files 'f(' .", "missing closing )")
	got := b.found("grant [fs: [deny: [`cwd a]]] { grep-files '^x' . }")
	if !slices.Equal(got, []string{"a.go", "nested/own.log"}) {
		t.Errorf("under a grant that denies a: %q", got)
	}
}

func TestIgnoresWhatGitIgnores(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is the judge here")
	}
	r := rand.New(rand.NewPCG(5, 6))
	pick := func(from ...string) string { return from[r.IntN(len(from))] }
	dirs := []string{"", "a/", "b/", "a/a/", "a/b/", "a/b/a/"}
	b := newBench(t, nil)
	for _, dir := range dirs {
		b.write(dir+"f.c", "hit")
		b.write(dir+"g", "hit")
	}
	git := func(args ...string) []string {
		cmd := exec.Command("git", args...)
		cmd.Dir = b.dir
		cmd.Env = []string{"HOME=" + b.home}
		out, err := cmd.Output()
		b.must(err)
		isIgnoreFile := func(name string) bool { return strings.HasSuffix(name, ".gitignore") }
		return slices.DeleteFunc(strings.Fields(string(out)), isIgnoreFile)
	}
	git("init", "-q")
	for range 100 {
		rules := map[string]string{}
		for _, dir := range dirs {
			for range r.IntN(3) {
				prefix := pick("", "", "!") + pick("", "/", "**/", "a/", "*/")
				name := pick("a", "b", "*.c", "g", "*", "[fg]*", "**")
				rules[dir] += prefix + name + pick("", "", "/") + "\n"
			}
			b.write(dir+".gitignore", rules[dir])
		}
		got := b.found("grep-files hit .")
		want := git("ls-files", "--others", "--exclude-standard")
		slices.Sort(got)
		if !slices.Equal(got, want) {
			t.Fatalf("rules %q:\ngot  %q\nwant %q", rules, got, want)
		}
	}
}
