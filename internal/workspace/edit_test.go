//go:build unix

package workspace

import (
	"os"
	"slices"
	"syscall"
	"testing"

	"github.com/exarch-go/exarch/ral/value"
)

func replace(old, new string) string {
	return "edit-replace f " + value.Quote(old) + " " + value.Quote(new)
}

func TestEditKeepsEveryOtherByte(t *testing.T) {
	for name, c := range map[string]struct{ before, old, new, after string }{
		"CRLF":                {"a\r\nb\r\n", "b", "B", "a\r\nB\r\n"},
		"across CRLF":         {"a\r\nb\r\nc\r\n", "a\nb\n", "x\ny\nz\n", "x\r\ny\r\nz\r\nc\r\n"},
		"new last line":       {"a\r\nb", "b", "b\nc", "a\r\nb\r\nc"},
		"a line removed":      {"a\r\nb\r\nc\r\n", "\nb", "", "a\r\nc\r\n"},
		"mixed endings":       {"a\nb\r\nc\nd\r\n", "a\nb\nc\n", "a\nB\nc\n", "a\nB\r\nc\nd\r\n"},
		"endings on purpose":  {"a\r\nb\r\n", "a\r\n", "a\n", "a\nb\r\n"},
		"byte order mark":     {"\uFEFFx", "x", "y", "\uFEFFy"},
		"Latin-1":             {"\xE9\nn=1", "n=1", "n=2", "\xE9\nn=2"},
		"no final newline":    {"p\nq", "p", "r", "r\nq"},
		"nothing is a syntax": {"a.*b", ".*", "$1\\0", "a$1\\0b"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, map[string]string{"f": c.before})
			b.run(replace(c.old, c.new))
			b.holds("f", c.after)
		})
	}
}

func TestEditExplainsItself(t *testing.T) {
	const content = "func f() {\n\tx()\n\treturn total + 1\n}\naaa\n"
	b := newBench(t, map[string]string{"f": content})
	b.fails(replace("    x()", "y"), "nearest lines", `line 2 is "\tx()"`)
	b.fails(replace("\tx()\n\treturn total + 2\n}", "y"), `line 3 is "\treturn total + 1"`)
	b.fails(replace("return totl + 1", "return total + 1"), "already at line 3")
	b.fails(replace("QQQQ", "y"), "nothing in the file is like it")
	b.fails(replace("()", "y"), "at lines 1, 2")
	b.fails(replace("aa", "y"), "at lines 5, 5")
	b.fails(replace("x()", "x()"), "the same")
	b.fails(replace("", "x"), "empty")
	b.holds("f", content)
	const want = "edited f\n@@ -1,3 +1,3 @@\n func f() {\n-\tx()\n+\ty()\n \treturn total + 1"
	if notes := b.call(replace("x()", "y()")).Notes; !slices.Equal(notes, []string{want}) {
		t.Errorf("notes are %q", notes)
	}
}

func TestEditWritesThroughLinks(t *testing.T) {
	b := newBench(t, map[string]string{"target": "a"})
	const mode = 0o775 | os.ModeSetgid
	b.must(os.Chmod(b.path("target"), mode))
	b.must(os.Symlink("target", b.path("f")))
	for _, step := range [][2]string{{"a", "b"}, {"b", "c"}} {
		b.run(replace(step[0], step[1]))
		b.holds("target", step[1])
		if info, _ := os.Stat(b.path("target")); info.Mode() != mode {
			t.Errorf("the mode is %v", info.Mode())
		}
		os.Link(b.path("target"), b.path("twin"))
	}
	b.holds("twin", "c")
	if _, err := os.Readlink(b.path("f")); err != nil || !slices.Equal(b.wrote, []string{"target", "target"}) {
		t.Errorf("%v; wrote %q", err, b.wrote)
	}
}

func TestOverwriteKeepsTheByteOrderMark(t *testing.T) {
	b := newBench(t, map[string]string{"f": "\uFEFFx"})
	for _, source := range []string{"echo y > f", "cat > f <<< y", "cat f > f"} {
		b.run(source)
		b.holds("f", "\uFEFFy\n")
	}
}

func TestOverwriteOfAnUnseenChangeIsRefused(t *testing.T) {
	b := newBench(t, map[string]string{"f": "one\n"})
	b.run("view-text f 1 9")
	b.run("sh -c 'echo two >> f'") // the agent's own change
	b.run("echo three > f")

	b.write("f", "three\nthe user's\n")
	b.fails("echo lost > f", "changed by someone else")
	b.run(replace("three", "four"))
	b.fails("grant [net: `offline] { echo lost >~ ./f }", "changed by someone else")
	b.holds("f", "four\nthe user's\n")

	b.run("view-text f 1 9")
	b.write("f", "four\nthe user's\n") // saved again, unchanged
	b.run("echo five > f")
	b.holds("f", "five\n")
}

func TestPipesAreNeverOpened(t *testing.T) {
	b := newBench(t, nil)
	b.must(syscall.Mkfifo(b.path("f"), 0o644))
	b.must(syscall.Mkfifo(b.path(".gitignore"), 0o644))
	b.must(os.Symlink(".", b.path("loop")))
	b.fails(replace("a", "b"), "not a regular file")
	b.fails("grep-files a f", "not a regular file")
	b.run("grep-files a .")
}
