package workspace

import (
	"strings"
	"testing"
)

// These are the files that the tests write over.
const (
	crlfFile     = "a\r\nb\r\n"
	utf16File    = "\xff\xfea\x00\r\x00\n\x00"
	markedFile   = "\uFEFFa\n"
	latin1File   = "caf\xe9\nn=1\n"
	gbkFile      = "\xc4\xe3\xba\xc3\xca\xc0\xbd\xe7\r\nn=1\r\n"
	shiftJISFile = "\x95\x5c\x8e\xa6\nn=1\n"
)

func TestTextTakesTheFormOfItsFile(t *testing.T) {
	longCRLF := strings.Repeat("line\r\n", 20000)
	for _, c := range [][3]string{ // the file, the program, and the file afterwards
		{crlfFile, "cat > f <<EOF\nx\ny\nEOF", "x\r\ny\r\n"},
		{crlfFile, "cat <<'EOF' >> f\nx\nEOF", crlfFile + "x\r\n"},
		{crlfFile, "cat - > f <<< x", "x\r\n"},
		{crlfFile, "echo x >> f", crlfFile + "x\r\n"},
		{crlfFile, "echo x >~ f", "x\r\n"},
		{crlfFile, "echo x > f 2>&1", "x\r\n"},
		{crlfFile, "to-lines [x, y] > f", "x\r\ny\r\n"},
		{crlfFile, "to-csv [[k: v]] > f", "k\r\nv\r\n"},
		{crlfFile, `let t = from-string < f; to-string "${t}c\n" > f`, crlfFile + "c\r\n"},
		{crlfFile, `let w = { echo -n "x\r"; echo }; w > f`, "x\r\n"},
		{crlfFile, `let w = { echo x; printf 'y\n' }; w > f`, "x\r\ny\n"},
		{crlfFile, `par { |s| echo $s; printf 'p\n' } [x, y] 0 > f`, "x\r\np\ny\r\np\n"},
		{crlfFile, "rm f; echo x > f", "x\n"},
		{"a\r\nb", "echo x >> f", "a\r\nbx\r\n"},
		{"a\nb\n", `to-string "x\r\n" > f`, "x\r\n"},
		{"", "echo é >> f", "é\n"},
		{"é\n", "echo ü >> f; echo ö >> f", "é\nü\nö\n"},

		// CR endings.
		{"a\rb\r", "echo x >> f", "a\rb\rx\r"},
		{"a\rb\r", "to-lines [x, y] > f", "x\ry\r"},
		{"a\rb\rc", `edit-replace f "a\nb" "x\ny\nz"`, "x\ry\rz\rc"},
		{"\xff\xfea\x00\r\x00", `edit-replace f a "x\ny"`, "\xff\xfex\x00\r\x00y\x00\r\x00"},
		{"a\rb\rc\r", "let v = view-text f 2 3; echo $v[0][text] !{line-count f} >> f", "a\rb\rc\rb 3\r"},
		{"a\rbee\rc\r", "let hits = grep-files '^bee$' f; echo $hits[0][line] >> f", "a\rbee\rc\r2\r"},

		// Mixed endings.
		{"a\r\nb\r\nc\n", "echo x > f", "x\r\n"},
		{"a\r\nb\nc\n", "echo x > f", "x\n"},
		{"a\nb\nc\r\n", "echo x >> f", "a\nb\nc\r\nx\r\n"},
		{longCRLF + "c\n", "echo x >> f", longCRLF + "c\nx\n"},
		{"a\r\nb\r\nc\n", "let t = from-string < f; to-string $t > f", "a\r\nb\r\nc\n"},

		// Marked encodings.
		{utf16File, "echo é > f", "\xff\xfe\xe9\x00\r\x00\n\x00"},
		{utf16File, "cat >> f <<EOF\né\nEOF", utf16File + "\xe9\x00\r\x00\n\x00"},
		{"\xfe\xff\x00a\x00\n", "echo x >> f", "\xfe\xff\x00a\x00\n\x00x\x00\n"},
		{markedFile, "let w = { echo x; echo y }; w > f", "\uFEFFx\ny\n"},
		{markedFile, "echo x >> f", markedFile + "x\n"},
		{markedFile, "let t = from-string < f; to-string $t > f", markedFile},
		{markedFile, "to-string '' > f", ""},
		{markedFile + "\xe9", "edit-replace f a é", "\uFEFFé\n\xe9"},

		// A program's bytes, and Bytes.
		{crlfFile, "cat other > f", "o\n"},
		{crlfFile, "cat < other >> f", crlfFile + "o\n"},
		{crlfFile, "echo x | cat > f", "x\n"},
		{crlfFile, "ints-to-bytes [10] > f", "\n"},
		{utf16File, "cat other > f", "o\n"},
		{utf16File, "iconv -f UTF-16 -t UTF-8 f > f", "a\r\n"},
		{markedFile, "sort > f <<< x", "x\n"},
		{latin1File, `printf '\351' >> f`, latin1File + "\xe9"},

		// ASCII is the same in the encodings that have no mark.
		{gbkFile, "echo x >> f", gbkFile + "x\r\n"},
		{latin1File, "echo x > f", "x\n"},
		{shiftJISFile, "edit-replace f n=1 n=2", "\x95\x5c\x8e\xa6\nn=2\n"},
		{"\xe9 é=1", "edit-replace f é=1 é=2", "\xe9 é=2"},
		{"\x00\xff", "echo é > f", "é\n"},
	} {
		b := newBench(t, map[string]string{"f": c[0], "other": "o\n"})
		t.Run(c[1], func(t *testing.T) {
			b.TB = t
			b.run(c[1])
			b.holds("f", c[2])
		})
	}
}

func TestEncodingsAreNeverMixed(t *testing.T) {
	ascii := strings.Repeat("line\n", 100000)
	for _, before := range []string{latin1File, gbkFile, shiftJISFile, ascii + latin1File + ascii} {
		b := newBench(t, map[string]string{"f": before})
		for _, source := range []string{
			"echo 好 >> f",
			"echo 好 > f",
			"cat > f <<EOF\né\nEOF",
			"edit-replace f n=1 n=好",
			"let h = view-hash f 1 2; edit-span f $h[0][hash] $h[0][hash] é",
		} {
			b.fails(source, "not UTF-8", "iconv")
			b.holds("f", before)
			b.write("f", before)
		}
	}

	b := newBench(t, map[string]string{"f": utf16File, "bare": "a\x00\n\x00", "log": "é\n"})
	b.fails("let w = { echo x; printf y }; w > f", "UTF-16")
	b.fails(`echo -e '\xff' >> f`, "UTF-16")
	b.holds("f", utf16File)
	b.fails("echo x >> bare", "NUL")
	b.holds("bare", "a\x00\n\x00")
	b.fails(`echo é >> log; printf '\351' >> log; echo é >> log`, "not UTF-8")
}
