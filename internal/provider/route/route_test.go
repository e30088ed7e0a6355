package route

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/provider"
	"github.com/exarch-go/exarch/internal/provider/catalog"
	"github.com/exarch-go/exarch/internal/secret"
	"github.com/exarch-go/exarch/scripted"
)

// router never looks for Ollama anywhere but at a server of the test's own, closed unless env names another.
func router(t *testing.T, env string, config Config, flags Flags) *Router {
	t.Helper()
	closed := httptest.NewServer(nil)
	closed.Close()
	r, err := New(Options{
		Env:      secret.NewEnv(append(strings.Fields(env), "OLLAMA_HOST="+closed.URL)),
		StateDir: t.TempDir(),
		Config:   config,
		Flags:    flags,
	})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func outcome(c provider.Client, err error) string {
	if err != nil {
		return "error: " + err.Error()
	}
	return c.Model().Name()
}

func TestChoice(t *testing.T) {
	server := scripted.Start(nil)
	defer server.Close()
	attic := map[string]Endpoint{"attic": {URL: server.URL, NoKey: true}}
	const both = "OPENAI_API_KEY=k GEMINI_API_KEY=k"
	for _, test := range []struct {
		env    string
		config Config
		flags  Flags
		want   string
	}{
		{want: "error: no model is set up yet"},
		{env: both, want: "openai/gpt-6.2-astra"},
		{env: "OLLAMA_HOST=" + server.URL, want: "ollama/scripted"},
		{env: both, config: Config{Model: "gemini/new"}, want: "gemini/new"},
		{env: both, config: Config{Model: "gemini/new"}, flags: Flags{Provider: "gemini"}, want: "gemini/new"},
		{
			env:    both,
			config: Config{Model: "gemini/new"},
			flags:  Flags{Provider: "openai"},
			want:   "openai/gpt-6.2-astra",
		},
		{env: both, config: Config{Model: "gemini/new"}, flags: Flags{Model: "newer"}, want: "gemini/newer"},
		{env: both, flags: Flags{Model: "gemini-3.8-flash"}, want: "gemini/gemini-3.8-flash"},
		{env: both, flags: Flags{Provider: "openai", Model: "openai/x"}, want: "openai/x"},
		{
			env:   both,
			flags: Flags{Model: "claude-opus-5-5"},
			want:  "error: anthropic needs a key: set ANTHROPIC_API_KEY",
		},
		{env: "OPENCODE_API_KEY=k", flags: Flags{Model: "claude-opus-5-5"}, want: "opencode-zen/claude-opus-5-5"},
		{
			env:   "OPENROUTER_API_KEY=k",
			flags: Flags{Provider: "openrouter", Model: "openrouter/auto"},
			want:  "openrouter/openrouter/auto",
		},
		{env: "OPENROUTER_API_KEY=k", flags: Flags{Model: "z-ai/glm"}, want: "openrouter/z-ai/glm"},
		{flags: Flags{Provider: "antropic"}, want: `error: unknown provider "antropic"; choose anthropic`},
		{flags: Flags{Provider: "chatgpt"}, want: "error: no ChatGPT account"},
		{
			env:  "ANTHROPIC_API_KEY=k ANTHROPIC_BASE_URL=example.org",
			want: "error: ANTHROPIC_BASE_URL is not an address",
		},
		{config: Config{Providers: attic}, want: "attic/scripted"},
		{config: Config{Providers: attic}, flags: Flags{Model: "gpt-6-luna"}, want: "attic/gpt-6-luna"},
		{
			config: Config{Providers: map[string]Endpoint{"my-lab": {URL: server.URL}}, Model: "my-lab/m"},
			want:   "error: my-lab needs a key: set MY_LAB_API_KEY",
		},
		{env: both, flags: Flags{Offline: true}, want: "error: --offline needs a local model"},
		{env: both, flags: Flags{Offline: true, Provider: "openai"}, want: "error: openai is not local"},
		{
			env:    both + " OLLAMA_HOST=" + server.URL,
			config: Config{Model: "openai/x"},
			flags:  Flags{Offline: true},
			want:   "ollama/scripted",
		},
		{
			env:    both,
			config: Config{Providers: attic, Model: "openai/x", Roles: map[string]string{"local": "attic/big"}},
			flags:  Flags{Offline: true},
			want:   "attic/big",
		},
	} {
		r := router(t, test.env, test.config, test.flags)
		if got := outcome(r.Main(t.Context())); !strings.HasPrefix(got, test.want) {
			t.Errorf("%+v\ngot %s", test, got)
		}
	}
}

func TestRoles(t *testing.T) {
	config := Config{Providers: map[string]Endpoint{"lan": {URL: "http://gpu.example:8000", NoKey: true}},
		Roles: map[string]string{"worker": "openai/gpt-6-luna", "local": "lan/big", "critic": "xai/grok"}}
	online := router(t, "OPENAI_API_KEY=k", config, Flags{Roles: map[string]string{"critic": "gpt-6-sol"}})
	offline := router(t, "OPENAI_API_KEY=k", config, Flags{Offline: true})
	got := fmt.Sprint([]string{
		outcome(online.Role(t.Context(), "worker")),
		outcome(online.Role(t.Context(), "critic")),
		outcome(online.Role(t.Context(), "unset")),
		outcome(offline.Role(t.Context(), "worker")),
	})
	if got != "[openai/gpt-6-luna openai/gpt-6-sol openai/gpt-6.2-astra lan/big]" {
		t.Error(got)
	}
	if _, err := offline.Named(t.Context(), "openai/gpt-6-luna"); err == nil {
		t.Error("offline, a child could reach a hosted model")
	}
}

func TestStoredKeyAndSavedChoice(t *testing.T) {
	server := scripted.Start(scripted.Turns(scripted.Turn{Text: "Hi."}))
	defer server.Close()
	first := router(t, "XAI_API_KEY=k ANTHROPIC_BASE_URL="+server.URL, Config{}, Flags{})
	const key = "st0red-KEY-0123456"
	first.Logins().SaveKey(t.Context(), "anthropic", "default", secret.New(key))
	first.Save("anthropic/claude-haiku-5-5")

	r, _ := New(first.options)
	client, err := r.Main(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	client.Stream(t.Context(), provider.Request{Messages: []*event.Message{event.UserText("Hello.")}}, nil)
	if sent := server.Requests()[0]; sent.Model != "claude-haiku-5-5" || sent.Header.Get("X-Api-Key") != key {
		t.Errorf("%s with %v", sent.Model, sent.Header)
	}
	if r.options.Env.Redactor().Redact(key) == key {
		t.Error("the stored key is not redacted")
	}
}

func TestPlanRefreshesARefusedToken(t *testing.T) {
	server := scripted.Start(func(r scripted.Request) scripted.Turn {
		if r.Header.Get("Authorization") != "Bearer fresh" {
			return scripted.Turn{Status: http.StatusUnauthorized}
		}
		return scripted.Turn{Calls: []scripted.Call{scripted.Ral("ls")}}
	})
	defer server.Close()
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"access_token":"fresh"}`)
	}))
	defer issuer.Close()
	config := Config{Providers: map[string]Endpoint{"chatgpt": {URL: server.URL}}}
	r := router(t, "", config, Flags{Model: "gpt-6.2-astra"})
	accounts := fmt.Appendf(nil, `{
		"version": 1,
		"accounts": [
			{"provider":"chatgpt","name":"me","active":true,"place":"file","issuer":%q,"client_id":"c","plan":true}
		],
		"secrets": {"chatgpt/me":"{\"access\":\"stale\",\"refresh\":\"r\",\"expires\":\"2999-01-01T00:00:00Z\"}"}
	}`, issuer.URL)
	os.WriteFile(filepath.Join(r.options.StateDir, "accounts.json"), accounts, 0o600)
	client, err := r.Main(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	req := provider.Request{
		Tools:    []event.Tool{{Name: "ral", Schema: []byte("{}")}},
		Messages: []*event.Message{event.UserText("Hello.")},
	}
	if _, err := client.Stream(t.Context(), req, nil); err != nil || client.Model().Metered() {
		t.Fatal(err)
	}
	if sent := server.Requests()[1]; sent.MaxTokens != 0 || !bytes.Contains(sent.Body, []byte(`"type":"namespace"`)) {
		t.Errorf("%s", sent.Body)
	}
}

func TestAddressesAsPeopleWriteThem(t *testing.T) {
	for _, test := range []struct{ protocol, address, want string }{
		{"anthropic", "http://h:1", "http://h:1/v1"},
		{"anthropic", "https://h/anthropic/", "https://h/anthropic/v1"},
		{"anthropic", "https://h/v1/messages", "https://h/v1"},
		{"completions", "http://h:8000/v1/", "http://h:8000/v1"},
		{"completions", "https://h/api/v4/chat/completions?api-version=2", "https://h/api/v4?api-version=2"},
		{"gemini", "http://h", "http://h/v1beta"},
		{"ollama", "0.0.0.0", "http://localhost:11434"},
		{"ollama", ":9", "http://localhost:9"},
		{"ollama", "[::1]:9", "http://[::1]:9"},
		{"ollama", "https://h/v1", "https://h"},
	} {
		p := &Provider{Preset: catalog.Preset{Protocol: test.protocol, URL: test.address}}
		if got, err := p.Endpoint(); err != nil || got.String() != test.want {
			t.Errorf("%q: %v, %v", test, got, err)
		}
	}
}

func TestOverrides(t *testing.T) {
	r := router(t, "ANTHROPIC_API_KEY=k ODD=key-under-an-0dd-name", Config{
		Providers: map[string]Endpoint{"attic": {URL: "http://localhost:1", KeyVar: "ODD"}},
		Models: map[string]Override{
			"attic/big":                  {Window: 8000, Input: new(0.5), Output: new(1.5)},
			"attic/half":                 {Input: new(1.0)},
			"anthropic/claude-haiku-4-5": {Input: new(2.0)},
		}}, Flags{})
	for name, want := range map[string]string{
		"attic/big":                  "8000 8000 &{0.5 1.5 0.5 0.5 0 0 <nil>}",
		"attic/other":                "128000 16384 <nil>",
		"attic/half":                 "half a price",
		"anthropic/claude-haiku-4-5": "200000 64000 &{2 5 0.2 2.5 ",
	} {
		c, err := r.Named(t.Context(), name)
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(c.Model().Window, c.Model().MaxOutput, c.Model().Price)
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: %s", name, got)
		}
	}
	if child := strings.Join(r.options.Env.Child(nil), " "); strings.Contains(child, "ODD") {
		t.Errorf("children get %s", child)
	}
}

func TestCatalogue(t *testing.T) {
	for _, p := range catalog.Presets() {
		for _, id := range []string{p.Main, p.Cheap} {
			if e, ok := catalog.Find(p.Name, id); id != "" && (!ok || !e.Metered()) {
				t.Errorf("%s/%s has no price", p.Name, id)
			}
		}
		for _, e := range catalog.Models(p.Name) {
			unknownProtocol := e.Protocol != "" && new(Provider).protocol(e.Protocol, "") == nil
			if unknownProtocol || e.Window < 2048 || e.MaxOutput < 1 || e.Price.CacheRead > e.Price.Input {
				t.Errorf("%+v, %+v", e, e.Price)
			}
		}
	}
}
