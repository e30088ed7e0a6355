package workspace

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/exarch-go/exarch/ral/value"
)

func (b *bench) column(source, key string) (cells []string) {
	b.Helper()
	for _, row := range b.run(source).(*value.List).Items() {
		cell, _ := row.(*value.Map).Get(key)
		cells = append(cells, value.Text(cell))
	}
	return cells
}

func (b *bench) hashes(name string) []string { return b.column("view-hash "+name+" 1 9999", "hash") }

func TestHashEditsKeepEveryOtherByte(t *testing.T) {
	for _, test := range []struct {
		before      string
		first, last int
		text, after string
	}{
		{"a\r\nb\r\n", 1, 1, "x\ny", "a\r\nx\r\ny\r\n"},
		{"a\r\nb\nc\r\nd\n", 0, 3, "a\nB\nc\nd", "a\r\nB\nc\r\nd\n"},
		{"\uFEFFa\nb", 0, 0, "x\n", "\uFEFFx\nb"},
		{"\uFEFFa\nb", 0, 0, "", "\uFEFFb"},
		{"p\r\nq", 1, 1, "x\ny", "p\r\nx\r\ny"},
		{"p\nq", 1, 1, "", "p"},
		{"p\nq\n", 1, 1, "\n", "p\n\n"},
		{"\xE9\nn=1\n", 1, 1, "n=2", "\xE9\nn=2\n"},
		{"}\n}\n}\n", 1, 1, "\tx", "}\n\tx\n}\n"},
		{"\xff\xfea\x00\r\x00\n\x00b\x00", 0, 0, "é", "\xff\xfe\xe9\x00\r\x00\n\x00b\x00"},
	} {
		b := newBench(t, map[string]string{"f": test.before})
		h := b.hashes("f")
		b.run(fmt.Sprintf("edit-span f %s %s %s", h[test.first], h[test.last], value.Quote(test.text)))
		b.holds("f", test.after)
	}
}

func TestHashEditsAreAllOrNothing(t *testing.T) {
	b := newBench(t, map[string]string{"f": "a\nb\nc\n", "latin": "caf\xE9\n"})
	h := b.hashes("f")
	b.write("f", "top\na\nmine\nc\n")
	edit := func(i, j int) string {
		return fmt.Sprintf("edit-hash f [[hash: %s, line: x], [hash: %s, line: '']]", h[i], h[j])
	}
	b.fails(edit(0, 1), h[1]+" is stale", "\tmine")
	b.fails(edit(0, 0), "named twice")
	b.fails("edit-hash f [[hash: nope, line: x]]", "view-hash")
	b.fails(fmt.Sprintf("edit-span f %s %s x", h[2], h[0]), "swap")
	b.fails(fmt.Sprintf("edit-span f %s %[1]s a", h[0]), "nothing would change")
	b.fails(fmt.Sprintf("edit-span latin %s %[1]s 'caf\uFFFD!'", b.hashes("latin")[0]), "not UTF-8")
	b.holds("f", "top\na\nmine\nc\n")
	b.run(edit(2, 0))
	b.holds("f", "top\nmine\nx\n")
}

func TestAnotherProcessGivesTheSameHashes(t *testing.T) {
	const text = "f\n}\n}\ng\n}\n"
	first := newBench(t, map[string]string{"f": text}).hashes("f")
	if again := newBench(t, map[string]string{"f": "e\n}\n" + text}).hashes("f"); !slices.Equal(again[2:], first) {
		t.Errorf("%q, then %q", first, again)
	}
}

// Lines are few and alike, as closing braces are, and hashes are only ever taken from the first view.
func TestAHashSurvivesEditsElsewhere(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	for range 30 {
		type line struct{ hash, text string }
		lines := make([]line, 30)
		join := func() (text string) {
			for _, l := range lines {
				text += l.text + "\n"
			}
			return text
		}
		for i := range lines {
			lines[i].text = []string{"}", "", "return", fmt.Sprint("line ", i)}[random.IntN(4)]
		}
		b := newBench(t, map[string]string{"f": join()})
		for i, hash := range b.hashes("f") {
			lines[i].hash = hash
		}
		for step := range 20 {
			i := random.IntN(len(lines))
			fresh := line{text: fmt.Sprint("new ", step, ".")}
			switch l := lines[i]; {
			case l.hash == "":
				b.run(fmt.Sprintf("edit-replace f '%s' '%s'", l.text, fresh.text))
				lines[i] = fresh
			case step%5 == 0:
				lines = slices.Insert(lines, i, fresh)
				b.write("f", join())
			case step%2 == 0:
				b.run(fmt.Sprintf("edit-hash f [[hash: %s, line: '']]", l.hash))
				lines = slices.Delete(lines, i, i+1)
				b.fails(fmt.Sprintf("edit-hash f [[hash: %s, line: x]]", l.hash), "stale")
			default:
				b.run(fmt.Sprintf("edit-hash f [[hash: %s, line: '%s']]", l.hash, fresh.text))
				lines[i] = fresh
			}
			b.holds("f", join())
			if t.Failed() {
				return
			}
		}
	}
}

func TestUTF16(t *testing.T) {
	for _, file := range [][3]string{
		{"\xff\xfen\x00=\x001\x00\r\x00\n\x00", "\xff\xfen\x00=\x002\x00\r\x00\n\x00", "\xff\xfex\x00\r\x00\n\x00"},
		{"\xfe\xff\x00n\x00=\x001", "\xfe\xff\x00n\x00=\x002", "\xfe\xff\x00x\x00\n"},
	} {
		b := newBench(t, map[string]string{"f": file[0], "broken": file[0] + "\xd8"})
		got := append(b.column("grep-files '^n=1$' f", "text"), b.column("view-text f 1 9", "text")...)
		if !slices.Equal(got, []string{"n=1", "n=1"}) {
			t.Errorf("%q", got)
		}
		b.run("edit-replace f n=1 n=2")
		b.holds("f", file[1])
		b.run("echo x > f")
		b.holds("f", file[2])
		b.fails("edit-replace broken n=1 n=2", "not all valid")
	}
}

func TestOneHugeLine(t *testing.T) {
	half := strings.Repeat("0123456789 ", 25<<20/11)
	b := newBench(t, map[string]string{"f": half + "needle" + half})
	result := b.call("length !{grep-files needle .}; length !{view-hash f 1 2}; edit-replace f needle thread")
	b.must(result.Err)
	if len(strings.Join(result.Notes, "")) > 2000 || len(b.found("grep-files 'thread0' f")) != 1 {
		t.Errorf("%.3000s", result.Notes)
	}
}
