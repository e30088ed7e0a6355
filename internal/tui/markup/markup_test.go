package markup

import (
	"io/fs"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/exarch-go/exarch/internal/paint"
)

func text(rows []paint.Row) string {
	var lines []string
	for _, row := range rows {
		lines = append(lines, strings.TrimRight(row.String(), " "))
	}
	return strings.Join(lines, "\n")
}

var documents = map[string]string{
	"# Title\n\nSome *light* and `code`.":              "Title\n\nSome light and code.",
	"- one two three four five six\n  1. in\n- [x] ok": "• one two three four\n  five six\n  1. in\n[x] ok",
	"> quoted\n\n```go\nif x {\n\ty()\n}\n```":         "▎ quoted\n\n  if x {\n      y()\n  }",
	"[here](http://a.b) <T>":                           "here (http://a.b) <T>",
	"<!-- unseen -->":                                  "<!-- unseen -->",
	"a&#27;[2Jb &amp; \\*":                             "a␛[2Jb & *",
	"| a | n |\n|---|--:|\n| 日本 | 100 |":               "a       n\n─────────\n日本  100",
	"|a|b|c|\n|-|-|-|\n|eight ch|eight ch|eight ch|":   "a: eight ch\nb: eight ch\nc: eight ch",
}

func TestMarkdown(t *testing.T) {
	for source, want := range documents {
		if got := text(Markdown(22, source)); got != want {
			t.Errorf("%q gave\n%s\nwant\n%s", source, got, want)
		}
	}
}

func TestRunawayMarkdownIsShownPlain(t *testing.T) {
	for _, source := range []string{
		strings.Repeat("- ", 30000) + "x",
		strings.Repeat("![", 8000) + strings.Repeat("](b)", 8000),
		strings.Repeat("|a", 2000) + "|\n" + strings.Repeat("|-", 2000) + "|\n" + strings.Repeat("|x|\n", 2000),
	} {
		if got := paint.Copy(Markdown(80, source), 0, paint.Unlimited); got != source {
			t.Errorf("%.40q became %.40q", source, got)
		}
	}
}

func TestFinishedParagraphs(t *testing.T) {
	for source, want := range map[string]string{
		"one\n":              "",
		"one\n\ntwo\n":       "one",
		"one\n\n```\na\n\nb": "one",
		"```\na\n```\n\nb":   "```\na\n```",
	} {
		if got := FinishedParagraphs(source); got != want {
			t.Errorf("%q gave %q", source, got)
		}
	}
}

func TestDiffNumbersItsLines(t *testing.T) {
	const diff = "--- a\n+++ b\n@@ -9,2 +9,2 @@\n same\n--- old\n+new\n@@ -30 +30,0 @@\n-gone\n"
	got := text(Diff(40, "a.go", diff))
	if want := "  9   same\n 10 - -- old\n 10 + new\n  ⋮\n 30 - gone"; got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestEveryLexerColoursAndKeepsItsText(t *testing.T) {
	files, _ := fs.Glob(lexerFiles, "lexers/*.xml")
	const source = "x = \"text\" if 1\nint f(int a) { return 1; }"
	for _, file := range append(files, "go", "ral") {
		language := strings.TrimSuffix(path.Base(file), ".xml")
		sample := source
		if language == "json" || language == "yaml" {
			sample = `{"a": 1}`
		}
		line := Highlight(language, sample)
		hasColour := slices.ContainsFunc(line, func(s paint.Span) bool { return s.Ink != paint.Plain })
		if !hasColour || text(paint.Break(80, line...)) != sample {
			t.Errorf("%s gave %v", language, line)
		}
	}
}

// They would be initialised at every start, headless too.
func TestChromasRegistriesAreNotLinked(t *testing.T) {
	out, err := exec.Command("go", "list", "-deps", "../../../cmd/exarch").Output()
	deps := string(out)
	if err != nil || !strings.Contains(deps, "chroma/v2\n") || strings.Contains(deps, "chroma/v2/") {
		t.Errorf("%v\n%s", err, deps)
	}
}

func FuzzMarkup(f *testing.F) {
	for source := range documents {
		f.Add(source)
	}
	f.Add(strings.Repeat("> - ", 50) + "deep\n\n123456789. x")
	f.Add("@@ -99999999999999999 +1 @@\n+a\n")
	f.Fuzz(func(t *testing.T, source string) {
		for _, width := range []int{18, 40} {
			rows := slices.Concat(Markdown(width, source), Diff(width, "a.go", source), Code(width, "ral", source))
			for _, row := range rows {
				// Zero-width joiners can make one character that is wider than any row.
				overflows := row.Width() > width && !strings.Contains(source, "\u200d")
				if overflows || strings.ContainsFunc(row.String(), unicode.IsControl) {
					t.Fatalf("in %d cells: %q", width, row)
				}
			}
		}
	})
}
