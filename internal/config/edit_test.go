package config

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/exarch-go/exarch/internal/state"
)

var someAdditions = []Addition{
	{Under: "hosts", Source: "'new.example'"},
	{Key: "model", Source: "'a/new'"},
	{Under: "mcp", Key: "docs", Source: "[url: 'https://docs.example']"},
	{Under: "mcp", Key: "files", Source: "[command: 'x', args: ['.']]"},
	{Project: "/home/u/app", Under: "hooks", Source: "[event: 'Stop', command: 'a\n# b']"},
	{Project: "/home/u/app", Under: "hooks", Source: "[event: 'PreToolUse', command: 'c', timeout: 5]"},
	{Project: "/other", Under: "hosts", Source: "'other.example'"},
}

// add returns a config's content after the additions, which is reached through a link.
func add(t *testing.T, text string) (string, error) {
	dirs := state.Dirs{Home: "/home/u", Config: t.TempDir(), State: t.TempDir()}
	real := filepath.Join(t.TempDir(), "dotfile")
	if err := os.WriteFile(real, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(real, filepath.Join(dirs.Config, FileName)); err != nil {
		t.Fatal(err)
	}
	err := Add(t.Context(), dirs, someAdditions)
	after, _ := os.ReadFile(real)
	return string(after), err
}

func TestAddingKeepsWhatWasThere(t *testing.T) {
	for _, text := range []string{
		"",
		"# mine",
		"return [:]",
		"return [ : ] # mine",
		"return [:,\n# mine\n]",
		"[hosts: [], mcp: [:], projects: [:]] # mine",
		"return [hosts: [old.example] # mine, ]\n]\n",
		"let h = 'old.example'\nreturn [\n\thosts: [$h, # mine\n\t],\n\tmcp: [:, own: [command: x]],\n]",
		"return [projects: [:, '/home/u/app/': [hosts: [old.example]], '~/b': [push: [x]]]] # mine",
		"return [a: [endpoint: 'http://x', key: `none]] # mine",
		"\uFEFF# mine\r\nreturn [\r\n  hosts: ['old.example'],\r\n]\r\n",
	} {
		after, err := add(t, text)
		if err != nil || strings.Contains(text, "# mine") != strings.Contains(after, "# mine") {
			t.Errorf("%q became %q: %v", text, after, err)
			continue
		}
		c, err := load(t, after)
		if err != nil {
			t.Fatal(err)
		}
		c.AddProject("/home/u/app", "/home/u")
		hasAll := slices.Contains(c.Hosts, "new.example") && c.Models.Model == "a/new" && len(c.MCP) >= 2 &&
			len(c.Hooks) == 2 && c.Hooks[0].Command == "a\n# b" && !slices.Contains(c.Hosts, "other.example")
		keepsOld := strings.Contains(text, "old.example") == slices.Contains(c.Hosts, "old.example")
		keepsForm := !strings.Contains(text, "\r") ||
			(strings.HasPrefix(after, "\uFEFF") && strings.Count(after, "\n") == strings.Count(after, "\r\n"))
		if !hasAll || !keepsOld || !keepsForm {
			t.Errorf("%q became %q", text, after)
		}
	}
}

func TestAddingReplacesNothing(t *testing.T) {
	if after, _ := add(t, "return [model: 'a/old']"); strings.Contains(after, "a/new") {
		t.Errorf("got %s", after)
	}
	for _, text := range []string{
		"let h = [a]\nreturn [hosts: $h]",
		"let all = [hosts: [a]]\nreturn $all",
		"let base = [hosts: [a], model: b]\nreturn [...$base, model: c]",
		"return [hosts: [",
	} {
		if after, err := add(t, text); err == nil || after != text {
			t.Errorf("%q became %q: %v", text, after, err)
		}
	}
}

func TestAProjectsSettingsFollowItsMove(t *testing.T) {
	dirs := state.Dirs{Home: "/home/u", Config: t.TempDir(), State: t.TempDir()}
	path := filepath.Join(dirs.Config, FileName)
	for text, want := range map[string]string{
		"return [projects: ['~/old': [hosts: [a]]]] # ~/old": "return [projects: ['~/new': [hosts: [a]]]] # ~/old",
		"return [projects: ['/other': [hosts: [a]]]]":        "return [projects: ['/other': [hosts: [a]]]]",
		"return [projects: ['~/old': [:], '~/new': [:]]]":    "",
		"let p = '~/old'\nreturn [projects: [:, $p: [:]]]":   "",
	} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		err := FollowMove(t.Context(), dirs, state.Move{From: "/home/u/old", To: "/home/u/new"})
		if got, _ := os.ReadFile(path); string(got) != cmp.Or(want, text) || (err != nil) != (want == "") {
			t.Errorf("%s became %s: %v", text, got, err)
		}
	}
}

func TestPastedConfigsNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"return [model: “a/b”]":                   "curly quote",
		"return [verify: [‘go test ./...’]]":      "curly quote",
		"return [\nmodel: 'a/b’,\nhosts: ['x'],]": "config.ral:2:",
		"return [model: 'a/b’]":                   "curly quote",
		"return [model:\u00a0'a/b']":              "U+00A0",
		"return [hosts: [a.example\u200b]]":       "U+200B",
		`{"model": "a/b"}`:                        "looks like JSON",
		"{\n  \"mcpServers\": {}\n}\n":            "looks like JSON",
		"{}":                                      "looks like JSON",
		"# mine\nmodel = \"a/b\"\n":               "looks like TOML",
		"[limits]\ntask = 1\n":                    "looks like TOML",
		"model: a/b\n":                            "looks like YAML",
	} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
	c, err := load(t, "# “mine”\nreturn [verify: ['grep “x” f', it’s]]")
	if err != nil || !slices.Equal(c.Verify, []string{"grep “x” f", "it’s"}) {
		t.Errorf("got %+v, %v", c, err)
	}
}

func TestStraysAreNamed(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{FileName, "config.toml", "config.ral.bak", "AGENTS.md"} {
		if err := os.WriteFile(filepath.Join(dir, name), nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	got := Strays(filepath.Join(dir, FileName), dir, filepath.Join(dir, "missing"))
	if len(got) != 1 || !strings.Contains(got[0], "config.toml is not read") {
		t.Errorf("got %q", got)
	}
}
