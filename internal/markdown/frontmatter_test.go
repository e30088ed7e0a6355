package markdown

import (
	"strings"
	"testing"
)

func TestListsAsPeopleWriteThem(t *testing.T) {
	const want = "**/*.{a,b}|src/**"
	for _, field := range []string{
		"paths: **/*.{a,b}, src/**",
		`paths: "**/*.{a,b}, src/**"`,
		`paths: "**/*.{a,b}", "src/**"`,
		`Paths : ["**/*.{a,b}", src/**]`,
		"paths: [**/*.{a,b}, src/**]",
		"paths:\n  - '**/*.{a,b}' # why\n  - src/**\nother: 1",
		"paths:\n# which\n- **/*.{a,b} # why\n- src/**",
		"paths:\n\t- “**/*.{a,b}”\n\t- “src/**”",
		"paths:\u00a0**/*.{a,b},src/**",
	} {
		for _, ending := range []string{"\n", "\r\n", "\r", " \n"} {
			file := "\uFEFF\n---\n" + field + "\n---\nBody.\n"
			fields, body := Split(Text([]byte(strings.ReplaceAll(file, "\n", ending))))
			if got := strings.Join(fields.List("paths"), "|"); got != want || body != "Body." {
				t.Errorf("%q with %q: got %s and %q", field, ending, got, body)
			}
		}
	}
}

func TestStrings(t *testing.T) {
	for field, want := range map[string]string{
		"a-b: Use when: asked":      "Use when: asked",
		"a_b: >\n  Two\n  lines.":   "Two lines.",
		"aB: [file]":                "[file]",
		"ab: [file] [page]":         "[file] [page]",
		`ab: "it's \"so\"" # aside`: `it's "so"`,
		"other: x":                  "",
	} {
		if fields, _ := Split("---\n" + field + "\n---"); fields.String("a-b") != want {
			t.Errorf("%q: got %q", field, fields.String("a-b"))
		}
	}
}

func TestProseBetweenRulesIsKept(t *testing.T) {
	for _, text := range []string{"---\nJust words.\n---\nMore.", "---\nnever: closed", "a\n---\nb: c\n---"} {
		if fields, body := Split(text); fields != nil || body != text {
			t.Errorf("%q: got %v and %q", text, fields, body)
		}
	}
}

func FuzzSplit(f *testing.F) {
	f.Add("---\na: [b, {c}]\n---\nd")
	f.Fuzz(func(t *testing.T, text string) {
		fields, body := Split(text)
		fields.List("a")
		if !strings.Contains(text, body) || strings.Contains(fields.String("a"), "\n") {
			t.Errorf("%q gives %v and %q", text, fields, body)
		}
	})
}
