package config

import (
	"context"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/exarch-go/exarch/internal/budget"
	"github.com/exarch-go/exarch/internal/provider/route"
	"github.com/exarch-go/exarch/internal/state"
)

func load(t *testing.T, text string) (*Config, error) {
	dirs := state.Dirs{Config: t.TempDir()}
	if err := os.WriteFile(filepath.Join(dirs.Config, FileName), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(context.Background(), dirs)
}

const sample = `return [
  attic:  [endpoint: 'http://127.0.0.1:8000/v1/', protocol: 'completions', key: ` + "`none" + `],
  cellar: [endpoint: 'https://example.org', key: 'CELLAR_TOKEN'],
  model:  'attic/big', roles: [worker: 'attic/small'],
  limits: [task: 2, day: 7.5],           # dollars
  verify: ['go test ./...'], check: ['gofmt -l .'], pass-env: [DATABASE_URL], hosts: ['example.org'],
  models: [:, 'attic/big': [window: 128000, input: 0.5, output: 2], 'attic/small': [images: false]],
]
`

func TestLoad(t *testing.T) {
	want := &Config{
		Models: route.Config{
			Model: "attic/big",
			Roles: map[string]string{"worker": "attic/small"},
			Providers: map[string]route.Endpoint{
				"attic":  {URL: "http://127.0.0.1:8000/v1/", Protocol: "completions", NoKey: true},
				"cellar": {URL: "https://example.org", KeyVar: "CELLAR_TOKEN"},
			},
			Models: map[string]route.Override{
				"attic/big":   {Window: 128000, Input: new(0.5), Output: new(2.0)},
				"attic/small": {Images: new(false)},
			},
		},
		Limits:       Limits{Spend: budget.Limits{Task: 2, Session: 50, Day: 7.5}, Parallel: 16, Agents: 256, Tasks: 8},
		Verify:       []string{"go test ./..."},
		Check:        []string{"gofmt -l ."},
		PassEnv:      []string{"DATABASE_URL"},
		Hosts:        []string{"example.org"},
		SkillSecrets: map[string][]string{},
	}
	utf16 := "\xFF\xFE" + strings.Join(strings.Split(sample, ""), "\x00") + "\x00"
	for _, text := range []string{sample, "\uFEFF" + strings.ReplaceAll(sample, "\n", "\r\n"), utf16} {
		if got, err := load(t, text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v", got, err)
		}
	}
	for _, text := range []string{"", "# nothing yet\n", "return [:]"} {
		if got, err := load(t, text); err != nil || got.Limits.Spend.Task != 10 {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
	}
}

func TestMistakes(t *testing.T) {
	for text, wants := range map[string][]string{
		"return [\nlimts: [task: 1]]":                              {"config.ral:2:", "did you mean `limits`"},
		"return [\nlimits: [\ntsak: 1]]":                           {"config.ral:3:", "task"},
		"return [\nlimits: [task: -1]]":                            {"config.ral:2:", "negative"},
		"return [\nverify: 'make']":                                {"config.ral:2:"},
		"return [\nattic: [url: 'http://x']]":                      {"config.ral:2:", "give it an endpoint"},
		"return [a: [\nendpoint: 'localhost:80']]":                 {"config.ral:2:", "http://"},
		"return [a: [endpoint: 'http://x',\nprotocol: 'openai']]":  {"config.ral:2:", "completions"},
		"return [a: [endpoint: 'http://x', key: 'sk-live-12345']]": {"name of an environment variable"},
		"let settings = [model: 'a/b']":                            {"returns no settings"},
		"return [model: !{whoami}]":                                {"config.ral:1:", "whoami"},
		"return [model: 'caf\xe9']":                                {"save it as UTF-8"},
	} {
		_, err := load(t, text)
		for _, want := range wants {
			if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "sk-live") {
				t.Errorf("%s\ngot %v, want %q", text, err, want)
			}
		}
	}
}

func TestProposal(t *testing.T) {
	c, _ := load(t, sample)
	p, err := LoadProposal(context.Background(), "repo.ral", `return [model: 'cellar/big', roles: [worker: 'tiny'],
		verify: ['make', 'go test ./...'], limits: [task: 1, day: 8], hosts: ['*']]`)
	if err != nil {
		t.Fatal(err)
	}
	ignored := append(c.Accept(p).Ignored, c.AcceptModels(p, func(string) string { return "attic" }).Ignored...)
	if c.Models.Model != "attic/big" || c.Models.Roles["worker"] != "attic/tiny" || len(ignored) != 3 ||
		c.Limits.Spend != (budget.Limits{Task: 1, Session: 50, Day: 7.5}) ||
		!slices.Equal(c.Verify, []string{"go test ./...", "make"}) || !slices.Equal(c.Hosts, []string{"example.org"}) {
		t.Errorf("got %+v; ignored %q", c, ignored)
	}
}

func TestTheMemoryLimit(t *testing.T) {
	if _, err := load(t, "return [limits: [memory: 8]]"); err == nil || !strings.Contains(err.Error(), "is in MiB") {
		t.Errorf("a limit that was meant in GiB gave %v", err)
	}
	for _, c := range []struct {
		user           string
		proposed, want int
	}{
		{user: "[:]", proposed: 100, want: 100},
		{user: "[:]", proposed: 1 << 30, want: 0},
		{user: "[limits: [memory: 500]]", proposed: 600, want: 500},
	} {
		config, err := load(t, "return "+c.user)
		if err != nil {
			t.Fatal(err)
		}
		config.Accept(&Proposal{Limits: map[string]float64{"memory": float64(c.proposed)}})
		if config.Limits.Memory != c.want {
			t.Errorf("%+v: got %d", c, config.Limits.Memory)
		}
	}
}
