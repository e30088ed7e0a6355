package workspace

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"image/gif"
	"image/png"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/ral/value"
)

func (b *bench) gives(source, want string) {
	b.Helper()
	if got := value.Text(b.run(source)); got != want {
		b.Errorf("%s:\ngot  %s\nwant %s", source, got, want)
	}
}

func TestEveryTypeParses(t *testing.T) {
	for _, section := range newBench(t, nil).shell.Sections() {
		for _, f := range section.Functions {
			if err := ral.CheckType(f.Type); err != nil {
				t.Errorf("%s: %v", f.Name, err)
			}
		}
	}
}

func TestFindingFiles(t *testing.T) {
	b := newBench(t, map[string]string{
		".git/HEAD":            "",
		".gitignore":           "out\n",
		"out/user.go":          "",
		".user":                "",
		"docs/user-guide.md":   "",
		"src/api/user.go":      "",
		"src/api/user_test.go": "",
		"src/util/server.go":   "",
		"zz/user.ts":           "",
	})
	b.must(os.Symlink(".", b.path("src/loop")))
	b.gives("fff user", "[zz/user.ts, src/api/user.go, docs/user-guide.md, src/api/user_test.go, src/util/server.go]")
	b.gives("find-files 'test api' src", "[src/api/user_test.go]")
	b.gives("explore-dir 1 .", "[docs/, src/, zz/]")
	b.gives("explore-dir 2 src/",
		"[src/api/, src/api/user.go, src/api/user_test.go, src/loop, src/util/, src/util/server.go]")
	b.gives("grant [fs: [deny: [`cwd src]]] { fff user.go }", "[]")
	b.fails("explore-dir 1 zz/user.ts", "not a directory")
	b.fails("explore-dir 0 .", "at least 1")
}

func TestGitsOwnSettings(t *testing.T) {
	b := newBench(t, map[string]string{
		".git/config": "[include]\npath = more\n[other]\nexcludesFile = ~/all",
		".git/more":   "[core]\nignoreCase = true\n",
		"~/all":       "*",
		".gitignore":  "*.LOG\n",
		"a.log":       "x",
		"d/rules":     "*\n",
		"d/kept":      "x",
	})
	b.must(os.Symlink("rules", b.path("d/.gitignore")))
	if got := b.found("grep-files x ."); !slices.Equal(got, []string{"d/kept"}) {
		t.Errorf("%q", got)
	}
}

func TestTheIndexFollowsEveryChange(t *testing.T) {
	for _, tracked := range []bool{true, false} {
		b := newBench(t, map[string]string{
			".git/HEAD":   "",
			"a/a.go":      "package a\ntype T int\nfunc (T) Old() {}\n",
			"b.py":        "def Old(): pass\n",
			"secret/s.rs": "fn hidden() {}",
		})
		if tracked {
			b.must(b.ws.Checkpoints.Wait(t.Context()))
		}
		defines := func(source string, want ...string) {
			t.Helper()
			if got := b.found(source); !slices.Equal(got, want) {
				t.Errorf("%s: %q", source, got)
			}
		}
		defines("find-symbol Old", "a/a.go", "b.py")
		defines("find-symbol T.Old", "a/a.go")
		defines("edit-replace a/a.go Old New; find-symbol New", "a/a.go")
		defines("mv a c; rm b.py; find-symbol ne", "c/a.go")
		defines("find-symbol Old")
		defines("grant [fs: [deny: [`cwd secret]]] { find-symbol hidden }")
		b.gives("grant [fs: [deny: [`cwd secret]]] { repo-map 100 }",
			"c/a.go\n  2: type T int\n  3: func (T) New() {}\n")
		b.write(".gitignore", "secret\n")
		defines("find-symbol hidden")
		b.write("secret/t.rs", "fn hidden() {}")
		defines("find-symbol hidden")
		b.gives("outline c", "[[file: c/a.go, kind: type, line: 2, name: T, text: type T int], "+
			"[file: c/a.go, kind: method, line: 3, name: T.New, text: func (T) New() {}]]")
		b.fails("outline .gitignore", "only in Go")
	}
}

func TestNotes(t *testing.T) {
	b := newBench(t, nil)
	b.run("remember 'How to test' 'Use make check.'; remember '../How to: test' other; " +
		"remember 'how to test' 'Use make test.'")
	b.must(os.WriteFile(b.ws.MemoryDir()+"/Deploying.md", []byte("\uFEFFRun make\r\nship.\r\n"), 0o600))
	if got := b.ws.NoteTitles(); !slices.Equal(got, []string{"Deploying", "../How to: test", "how to test"}) {
		t.Errorf("%q", got)
	}
	b.gives("recall 'ship make'",
		"[[text: Run make\nship., title: Deploying], [text: Use make test., title: how to test]]")
	b.gives("forget deploying; recall ship", "[]")
	b.fails("forget deploying", "no note")
	b.fails("remember '' x", "a title")
}

func TestTaskList(t *testing.T) {
	b := newBench(t, nil)
	b.gives("exarch-tasks `add one; let n = exarch-tasks `add two; "+
		"exarch-tasks `remove $n; exarch-tasks `add three", "3")
	b.gives("exarch-tasks `status [id: 1, status: `done]; "+
		"exarch-tasks `status [id: 3, status: doing]; exarch-tasks `list",
		"[[id: 1, status: done, text: one], [id: 3, status: doing, text: three]]")
	b.fails("exarch-tasks `remove 2", "no task 2")
}

func TestImages(t *testing.T) {
	encode := func(picture image.Image) string {
		var out bytes.Buffer
		png.Encode(&out, picture)
		return out.String()
	}
	noise := image.NewGray(image.Rect(0, 0, 1100, 1100))
	rand.NewChaCha8([32]byte{}).Read(noise.Pix)
	var moving bytes.Buffer
	gif.Encode(&moving, image.NewGray(image.Rect(0, 0, 3, 2)), nil)
	small := encode(image.NewGray(image.Rect(0, 0, 4, 4)))
	b := newBench(t, map[string]string{
		"small.jpg": small,
		"wide":      encode(image.NewGray(image.Rect(0, 0, 9000, 1))),
		"noise":     encode(noise),
		"gif":       moving.String(),
		"cut":       small[:len(small)-20],
		"text":      "<svg/>",
	})
	b.run("for [small.jpg, wide, noise, gif] { |f| view-image $f }")
	var got []string
	for _, part := range b.caller.TakeImages() {
		size, format, _ := image.DecodeConfig(bytes.NewReader(part.Data))
		got = append(got, fmt.Sprint(format, " ", size.Width, size.Height))
		if part.MediaType != "image/"+format || len(part.Data) > maxImageBytes {
			t.Errorf("%s of %d bytes", part.MediaType, len(part.Data))
		}
	}
	if !slices.Equal(got, []string{"png 4 4", "png 2000 1", "jpeg 1100 1100", "png 3 2"}) {
		t.Errorf("%q", got)
	}
	b.fails("view-image cut", "damaged")
	b.fails("view-image text", "not a PNG")
}

func TestAtomically(t *testing.T) {
	b := newBench(t, map[string]string{"f": "1", "g": "1", "d/x": "1"})
	b.fails("atomically { edit-replace f 1 2; sh -c 'rm -r d; echo 2 >g; touch new'; ^false }", "")
	for _, name := range []string{"f", "g", "d/x"} {
		b.holds(name, "1")
	}
	if state.Exists(b.path("new")) {
		t.Error("a new file stayed")
	}
	b.gives("atomically { edit-replace f 1 2; "+
		"try { atomically { edit-replace g 1 2; ^false } } { |_| echo failed }; return 7 }", "7")
	b.holds("f", "2")
	b.holds("g", "1")
	// Blocks that run side by side take turns, so that one's failure leaves the other's work.
	b.run("let ok = spawn ok { atomically { sleep 0.05; edit-replace g 1 3 } }; " +
		"try { atomically { edit-replace f 2 3; sleep 0.1; ^false } } { |_| echo failed }; await $ok")
	b.holds("f", "2")
	b.holds("g", "3")

	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	if result := b.shell.Run(ctx, ral.Unit{Source: "atomically { rm g; sleep 60 }"}); result.Status != 124 {
		t.Errorf("status %d", result.Status)
	}
	b.holds("g", "3")
}

func TestTheSmallMapIsNeverWaitedFor(t *testing.T) {
	files := map[string]string{}
	for n := range minMappedFiles {
		files[fmt.Sprintf("f%d.py", n)] = fmt.Sprintf("def step_%d(): step_0()\n", n)
	}
	b := newBench(t, files)
	if text := b.ws.SmallMap(); text != "" {
		t.Errorf("before any was made: %q", text)
	}
	b.ws.Start()
	b.ws.background.Wait()
	b.must(os.Remove(b.path("f1.py")))
	text := New(b.ws.opts).SmallMap()
	if !strings.HasPrefix(text, "f0.py\n  1: def step_0()") || strings.Contains(text, "step_1") {
		t.Errorf("in the next session: %q", text)
	}
}

func TestNotebooksAreEditedByCell(t *testing.T) {
	b := newBench(t, map[string]string{"n.ipynb": `{"cells":[],"nbformat":4,"nbformat_minor":4}`})
	b.run("insert-cell n.ipynb 1 code old; insert-cell n.ipynb 1 markdown gone; delete-cell n.ipynb 1")
	b.run("edit-cell n.ipynb 1 new; to-json !{view-cells n.ipynb} > seen")
	b.holds("seen", `[{"cell":1,"kind":"code","output":"","source":"new"}]`)
}
