package claude

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestSettingsAsPeopleSaveThem(t *testing.T) {
	const clean = "{\n\"permissions\": {\n\"deny\": [\"Read(//a/**/*,])\"]\n}\n}\n"
	for _, text := range []string{
		clean,
		"\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"),
		strings.ReplaceAll("// ours\n"+clean, "\n", "\r"),
		"\xff\xfe" + strings.Join(strings.Split(clean, ""), "\x00") + "\x00",
		strings.ReplaceAll(clean, " ", "\u00a0"),
		"// ours\n{/* \" */\"permissions\": {\"deny\": [\"Read(//a/**/*,])\", // why\n],},}",
		`{"permissions": {"deny": "Read(//a/**/*,])", "ask": null}}`,
	} {
		path := filepath.Join(t.TempDir(), "settings.json")
		write(t, path, text)
		settings, err := Read(path)
		if err != nil || !slices.Equal(settings.Deny, []string{"Read(//a/**/*,])"}) {
			t.Errorf("%q: got %q, %v", text, settings.Deny, err)
		}
	}
}

func TestBrokenSettingsNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"{\n“permissions”: {}}":          "line 2 has a curly quote",
		"{\n\"a\": 1\n\"b\": 2}":         "line 3 is not JSON",
		"{\"a\": [":                      "line 1 is not JSON",
		"[]":                             "line 1 has a JSON array",
		`{"permissions": {"deny": [1]}}`: "must hold lists of rules",
	} {
		path := filepath.Join(t.TempDir(), "settings.json")
		write(t, path, text)
		if _, err := Read(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestLoadGoesFromTheUserDownToTheDirectory(t *testing.T) {
	user, project := t.TempDir(), t.TempDir()
	dir := filepath.Join(project, "a", "b")
	write(t, filepath.Join(user, "settings.json"), "")
	write(t, filepath.Join(project, ".claude", "settings.local.json"), "{}")
	write(t, filepath.Join(project, "a", ".claude"), "a file")
	write(t, filepath.Join(dir, ".claude", "settings.json"), "{}")
	all, err := Load(user, project, dir)
	var roots []string
	for _, settings := range all {
		roots = append(roots, settings.Root)
	}
	if err != nil || !slices.Equal(roots, []string{"", project, dir}) {
		t.Errorf("got %q, %v", roots, err)
	}
}

func TestTheSandboxsDenialsAreRules(t *testing.T) {
	path := filepath.Join(t.TempDir(), "settings.json")
	write(t, path, `{"sandbox": {"filesystem": {"denyRead": ["./a", "/b", "~/c"], "denyWrite": ["d"]},
		"credentials": {"files": [{"path": "~/.e", "mode": "deny"}]}}}`)
	settings, err := Read(path)
	if got := strings.Join(settings.Sandboxed, " "); got != "Read(/a) Read(//b) Read(~/c) Read(~/.e) Edit(/d)" {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestRules(t *testing.T) {
	mcp := func(r Rule) string {
		server, tool := r.MCP()
		return server + "/" + tool
	}
	cases := []struct {
		text string
		read func(Rule) string
		want string
	}{
		{"Bash(npm run  test:*)", Rule.Command, "npm run test *"},
		{"Bash(*)", Rule.Command, "*"},
		{`Bash(python -c f\(\))`, Rule.Command, "python -c f()"},
		{"WebFetch(domain:Example.com.)", Rule.Domain, "example.com"},
		{"WebFetch", Rule.Domain, "*"},
		{"mcp__github", mcp, "github/*"},
		{"mcp__github__get_*", mcp, "github/get_*"},
		{" Read ( ./a (1).txt ) ", Rule.String, "Read(./a (1).txt)"},
	}
	for _, c := range cases {
		rule, err := ParseRule(c.text)
		if got := c.read(rule); err != nil || got != c.want {
			t.Errorf("%s: got %q, %v", c.text, got, err)
		}
	}
	for _, text := range []string{"", "Read(.env", "rm -rf", "./secrets", "Read(a) b"} {
		if _, err := ParseRule(text); err == nil {
			t.Errorf("%q was taken for a rule", text)
		}
	}
	got := SplitRules("Read, Bash(git add:*, x) Grep")
	if !slices.Equal(got, []string{"Read", "Bash(git add:*, x)", "Grep"}) {
		t.Errorf("got %q", got)
	}
}

func FuzzDecodeJSON(f *testing.F) {
	f.Add("{/* a */\"b\": [\"\\\"\",], // c\n}")
	f.Fuzz(func(t *testing.T, text string) {
		if plain := plainJSON(text); len(plain) != len(text) {
			t.Errorf("%q became %q", text, plain)
		}
		var into map[string][]string
		DecodeJSON(text, &into)
	})
}
