package instruction

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/sandbox/guard"
)

// newShelf writes some files, named from the project, which is all that the grant lets be read.
// A text that starts with "-> " makes a link.
func newShelf(t *testing.T, files map[string]string) *Shelf {
	home := grant.RealPath(t.TempDir())
	project := filepath.Join(home, "project")
	for name, text := range files {
		path := filepath.Join(project, name)
		os.MkdirAll(filepath.Dir(path), 0o700)
		if target, isLink := strings.CutPrefix(text, "-> "); isLink {
			os.Symlink(target, path)
		} else if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	own := guard.Own([]string{"HOME=" + home, "TMPDIR=" + t.TempDir()})
	t.Cleanup(func() { own.Close() })
	w, err := own.Narrow(grant.Spec{FS: &grant.FSSpec{Read: []grant.Place{{Anchor: "absolute", Path: project}}}}, "")
	if err != nil {
		t.Fatal(err)
	}
	dirs := state.Dirs{Home: home, Config: home + "/config", Claude: home + "/.claude", Codex: home + "/.codex"}
	return NewShelf(Options{Dirs: dirs, World: w, Project: project, Redact: strings.Clone})
}

// outline puts a text on one line, with a bar before each heading.
func outline(text string) string {
	return strings.Join(strings.Fields(strings.ReplaceAll(text, "\n## ", " | ")), " ")
}

func TestOpening(t *testing.T) {
	shared := strings.Repeat("Shared. ", 9)
	cases := []struct {
		files         map[string]string
		want, warning string
	}{
		{
			files: map[string]string{
				"../config/AGENTS.md": "\xff\xfem\x00e\x00", "../.codex/AGENTS.md": "codex",
				"../.claude/CLAUDE.md": "@~/notes.md", "../notes.md": "notes", "../.claude/rules/a.md": "mine",
				"AGENTS.md": "\uFEFFroot\r\ncaf\xE9\r\n", ".exarch/AGENTS.md": "own",
				"CLAUDE.md": "<!-- @f -->\rclaude", ".claude/CLAUDE.md": "inner",
				".claude/rules/x/b.md": "---\nname: b\n---\nrule", "CLAUDE.local.md": "local",
				"f": "no", "a/CLAUDE.md": "here", "a/b/CLAUDE.md": "below",
			},
			want: "| The user's own AGENTS.md me | ~/.codex/AGENTS.md codex | ~/.claude/CLAUDE.md @~/notes.md " +
				"| ~/notes.md notes | ~/.claude/rules/a.md mine | AGENTS.md root caf\uFFFD | .exarch/AGENTS.md own " +
				"| CLAUDE.md claude | .claude/CLAUDE.md inner | .claude/rules/x/b.md rule | CLAUDE.local.md local " +
				"| a/CLAUDE.md here",
		},
		{
			files: map[string]string{"AGENTS.md": "no", "CLAUDE.md": "-> AGENTS.md", "AGENTS.override.md": "yes"},
			want:  "| AGENTS.override.md yes",
		},
		{
			files: map[string]string{"AGENTS.md": "For Codex\n" + shared, "CLAUDE.md": "For Claude\n" + shared},
			want:  "| AGENTS.md For Codex " + shared + "| CLAUDE.md, where it differs from AGENTS.md For Claude",
		},
		{
			files: map[string]string{
				"AGENTS.md": "one", "CLAUDE.md": "@AGENTS.md, @d/x.md @nobody",
				"d/x.md": "@y.md", "d/y.md": "@x.md @../CLAUDE.md",
			},
			want: "| AGENTS.md one | CLAUDE.md @AGENTS.md, @d/x.md @nobody | d/x.md @y.md | d/y.md @x.md @../CLAUDE.md",
		},
		{
			files: map[string]string{
				"../diary": "private", "CLAUDE.local.md": "@~/diary @../diary @link", "link": "-> ../diary",
				".claude/rules/a.md": "-> ../../../diary", ".claude/rules/loop": "-> .",
			},
			want:    "| CLAUDE.local.md @~/diary @../diary @link",
			warning: "~/diary is not loaded, since the grant does not allow reading it",
		},
		{
			files:   map[string]string{"../.claude/CLAUDE.md": "@~/project/x", "x": "@~/diary", "../diary": "private"},
			want:    "| ~/.claude/CLAUDE.md @~/project/x | x @~/diary",
			warning: "~/diary is not loaded",
		},
		{files: map[string]string{"CLAUDE.md": "a\x00b\x00"}, warning: "CLAUDE.md is not loaded: it is not text"},
	}
	for _, c := range cases {
		text, warnings := newShelf(t, c.files).Opening(t.Context(), "a", 0)
		if got := outline(text); got != c.want {
			t.Errorf("got  %s\nwant %s", got, c.want)
		}
		if got := strings.Join(warnings, "\n"); !strings.Contains(got, c.warning) || (c.warning == "") != (got == "") {
			t.Errorf("%s: warned %q", c.want, got)
		}
	}
}

func TestImportsAreCutFirst(t *testing.T) {
	shelf := newShelf(t, map[string]string{
		"AGENTS.md": "@long", "long": strings.Repeat("word ", 24_000), "CLAUDE.local.md": "last",
	})
	text, warnings := shelf.Opening(t.Context(), ".", 0)
	if len(text) > leastRoom+300 || len(warnings) != 1 || !strings.HasSuffix(text, "\nlast\n") {
		t.Errorf("%d bytes, %q", len(text), warnings)
	}
	text, warnings = shelf.Opening(t.Context(), ".", 128_000)
	if len(text) < 120_000 || warnings != nil {
		t.Errorf("with a wide window, %d bytes, %q", len(text), warnings)
	}
}

func TestRulesComeWithTheirPaths(t *testing.T) {
	shelf := newShelf(t, map[string]string{
		".claude/rules/ts.md":     "---\npaths: src/**/*.{ts,tsx}\n---\ntyped",
		"../.claude/rules/go.md":  "---\npaths:\n  - '**/*.go'\n---\ngo",
		"api/.claude/rules/db.md": "---\npaths: [db/*]\n---\nsql",
	})
	if text, _ := shelf.Opening(t.Context(), ".", 0); text != "" {
		t.Errorf("the opening has %q", text)
	}
	reader := shelf.NewReader(func(string) bool { return false })
	for _, step := range [][2]string{
		{"a.ts", ""},
		{"src/a/b.tsx", "| .claude/rules/ts.md, for src/**/*.{ts,tsx} typed"},
		{"src/c.ts", ""},
		{"api/a.go", "| ~/.claude/rules/go.md, for **/*.go go"},
		{"db/a.sql", ""},
		{"api/db/a.sql", "| api/.claude/rules/db.md, for db/* sql"},
	} {
		reader.Touch(t.Context(), step[0], false)
		if text, _ := reader.Take(); outline(text) != step[1] {
			t.Errorf("%s brings %q", step[0], text)
		}
	}
}
