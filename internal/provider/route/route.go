// Package route chooses providers and models from the flags, the config, the
// environment and the stored accounts, and makes their clients.
package route

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/exarch-go/exarch/internal/provider"
	"github.com/exarch-go/exarch/internal/provider/catalog"
	"github.com/exarch-go/exarch/internal/provider/login"
	"github.com/exarch-go/exarch/internal/provider/wire"
	"github.com/exarch-go/exarch/internal/secret"
)

// Options are all that a choice depends on.
type Options struct {
	Env      *secret.Env
	StateDir string
	Version  string
	Config   Config
	Flags    Flags
}

// Config is what config.ral says of providers and models.
type Config struct {
	Model     string
	Roles     map[string]string
	Providers map[string]Endpoint
	Models    map[string]Override // by "provider/model"
}

// An Endpoint declares a provider, or moves a known one.
type Endpoint struct {
	URL      string
	Protocol string // "" is the known provider's, or else completions
	KeyVar   string // "" is NAME_API_KEY
	NoKey    bool
}

// An Override replaces what the catalogue says of a model. Zero and nil leave it.
type Override struct {
	Window, MaxOutput                    int
	Input, Output, CacheRead, CacheWrite *float64
	Images, Reasons                      *bool
}

// Flags are the command line's choices.
type Flags struct {
	Provider, Model, Effort string
	MaxTokens               int
	Roles                   map[string]string
	Offline                 bool
}

// A Router hands out clients. It is safe for concurrent use.
type Router struct {
	options   Options
	effort    provider.Effort
	roles     map[string]string
	providers []*Provider
	logins    *login.Store
	accounts  func() ([]*login.Account, error)
	http      *http.Client

	mu      sync.Mutex
	main    *wire.Client
	clients map[string]*wire.Client
}

// New takes every provider's key out of the environment. It opens no file and no connection.
func New(o Options) (*Router, error) {
	effort, err := provider.ParseEffort(o.Flags.Effort)
	if err != nil {
		return nil, err
	}
	if o.Flags.MaxTokens < 0 {
		return nil, errors.New("--max-tokens must be a positive number")
	}
	r := &Router{
		options: o,
		effort:  effort,
		roles:   map[string]string{},
		http:    wire.NewHTTP(),
		clients: map[string]*wire.Client{},
		logins:  &login.Store{Dir: o.StateDir, Keychain: login.SystemKeychain(o.Env.Get)},
	}
	r.accounts = sync.OnceValues(r.logins.Accounts)
	maps.Copy(r.roles, o.Config.Roles)
	maps.Copy(r.roles, o.Flags.Roles)
	r.providers, err = providers(o)
	if err != nil {
		return nil, err
	}
	return r, nil
}

// Providers lists the presets, and then the providers that config declares.
func (r *Router) Providers() []*Provider { return r.providers }

// Logins is the store of accounts.
func (r *Router) Logins() *login.Store { return r.logins }

// Provider finds a provider by name.
func (r *Router) Provider(name string) (*Provider, error) {
	var names []string
	for _, p := range r.providers {
		if p.Name == name {
			return p, nil
		}
		names = append(names, p.Name)
	}
	return nil, fmt.Errorf("unknown provider %q; choose %s, or declare it in config.ral with an endpoint", name, strings.Join(names, ", "))
}

// Main returns the session's model. Like Role and Named, it asks a server only
// when nothing else says what the model is or, for Ollama, what it can do.
func (r *Router) Main(ctx context.Context) (provider.Client, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return asClient(r.mainClient(ctx))
}

// asClient keeps a nil pointer out of the interface.
func asClient(c *wire.Client, err error) (provider.Client, error) {
	if err != nil {
		return nil, err
	}
	return c, nil
}

func (r *Router) mainClient(ctx context.Context) (*wire.Client, error) {
	if r.main != nil {
		return r.main, nil
	}
	choice, err := r.choose(ctx)
	if err != nil {
		return nil, err
	}
	r.main, err = r.client(ctx, choice)
	return r.main, err
}

// Switch makes another model the main one, for the rest of the session.
func (r *Router) Switch(ctx context.Context, name string) (provider.Client, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	c, err := r.named(ctx, name)
	if err == nil {
		r.main = c
	}
	return asClient(c, err)
}

// HasRole reports whether the user gave a role a model.
func (r *Router) HasRole(role string) bool { return r.roles[role] != "" }

// Role returns a role's model, or the main one if the role has none or, offline, none that is local.
func (r *Router) Role(ctx context.Context, role string) (provider.Client, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.HasRole(role) {
		c, err := r.named(ctx, r.roles[role])
		if err == nil {
			return c, nil
		}
		if !errors.Is(err, errNotLocal) {
			return nil, fmt.Errorf("the %s role: %w", role, err)
		}
	}
	return asClient(r.mainClient(ctx))
}

// Named returns a model by "provider/model", or by its id alone.
func (r *Router) Named(ctx context.Context, name string) (provider.Client, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return asClient(r.named(ctx, name))
}

func (r *Router) named(ctx context.Context, name string) (*wire.Client, error) {
	var usual *Provider
	if main, err := r.mainClient(ctx); err == nil {
		usual, _ = r.Provider(main.Info.Provider)
	}
	return r.client(ctx, r.resolve(name, usual))
}

// A choice is a model at a provider. An empty id is the provider's usual one.
type choice struct {
	*Provider
	id string
}

var errNotLocal = errors.New("--offline allows only the local role, and models on this machine")

func (r *Router) choose(ctx context.Context) (choice, error) {
	flags := r.options.Flags
	preferred := r.options.Config.Model
	if flags.Offline && r.HasRole("local") {
		preferred = r.roles["local"]
	}
	if preferred == "" && (flags.Provider == "" || flags.Model == "") {
		preferred = r.saved()
	}
	usual := choice{}
	if preferred != "" {
		usual = r.resolve(preferred, nil)
	}
	if flags.Provider != "" {
		p, err := r.Provider(flags.Provider)
		if err != nil || flags.Model == "" && usual.Provider == p {
			return usual, err
		}
		// OpenRouter has models whose own names start with "openrouter/".
		if id, repeated := strings.CutPrefix(flags.Model, p.Name+"/"); repeated && (!p.Chat.Broker || strings.Contains(id, "/")) {
			return choice{p, id}, nil
		}
		return choice{p, flags.Model}, nil
	}
	if usual.Provider == nil || !r.allowed(usual) {
		usual = choice{Provider: r.firstReady()}
	}
	if flags.Model != "" {
		return r.resolve(flags.Model, usual.Provider), nil
	}
	if usual.Provider != nil {
		return usual, nil
	}

	ollama, _ := r.Provider("ollama")
	id, err := r.usualModel(ctx, ollama)
	switch _, damaged := r.accounts(); {
	case err == nil:
		return choice{ollama, id}, nil
	case damaged != nil:
		return usual, damaged
	case !errors.Is(err, provider.ErrUnavailable):
		return usual, fmt.Errorf("no provider has a key, and %w", err)
	case flags.Offline:
		return usual, errors.New("--offline needs a local model: start Ollama, or name one with `roles: [local: 'provider/model']` in config.ral")
	}
	return usual, ErrNoModel
}

// ErrNoModel is for a user who has set up no provider.
var ErrNoModel = errors.New(firstRun)

const firstRun = `no model is set up yet. Do one of these:
  export ANTHROPIC_API_KEY=...   or another provider's key; ` + "`exarch providers`" + ` lists them
  exarch login anthropic         store a key, for any provider
  exarch login chatgpt           use a ChatGPT plan
  ollama serve                   run a model on this machine
  exarch demo                    see it work, with no model at all`

// firstReady returns the first provider that has a key or was declared to need none, or nil.
func (r *Router) firstReady() *Provider {
	for _, p := range r.providers {
		if r.Ready(p) && r.allowed(choice{Provider: p}) {
			return p
		}
	}
	return nil
}

func (r *Router) allowed(c choice) bool {
	return !r.options.Flags.Offline || c.IsLocal() || r.HasRole("local") && r.resolve(r.roles["local"], nil) == c
}

// resolve reads a model's name. An id alone belongs to the first of: the usual
// provider if it lists the model or may serve any, a ready provider that lists
// it, the model's maker, the usual provider after all, and Ollama.
func (r *Router) resolve(name string, usual *Provider) choice {
	prefix, id, _ := strings.Cut(name, "/")
	if p, err := r.Provider(prefix); err == nil {
		return choice{p, id}
	}
	lists := func(p *Provider) bool {
		_, listed := catalog.Find(cmp.Or(p.Like, p.Name), name)
		_, configured := r.options.Config.Models[p.Name+"/"+name]
		return listed || configured
	}
	if usual != nil && (lists(usual) || usual.Main == "" && !usual.Plan) {
		return choice{usual, name}
	}
	if i := slices.IndexFunc(r.providers, func(p *Provider) bool { return r.Ready(p) && lists(p) }); i >= 0 {
		return choice{r.providers[i], name}
	}
	ollama, _ := r.Provider("ollama")
	if e, ok := byMaker(name); ok {
		maker, _ := r.Provider(e.Provider)
		return choice{maker, name}
	}
	if usual == nil {
		i := slices.IndexFunc(r.providers, func(p *Provider) bool { return r.Ready(p) && (!r.options.Flags.Offline || p.IsLocal()) })
		usual = ollama
		if i >= 0 {
			usual = r.providers[i]
		}
	}
	return choice{usual, name}
}

// byMaker finds a model among those of the three makers whose models others resell under the same id.
func byMaker(id string) (catalog.Entry, bool) {
	for _, maker := range []string{"anthropic", "openai", "gemini"} {
		if e, ok := catalog.Find(maker, id); ok {
			return e, true
		}
	}
	return catalog.Entry{}, false
}
