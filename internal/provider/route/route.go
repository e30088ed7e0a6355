// Package route chooses providers and models from the flags, the config, the
// environment and the stored accounts, and makes their clients.
package route

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/exarch-go/exarch/internal/provider"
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
	effort    atomic.Value // of provider.Effort
	roles     map[string]string
	providers []*Provider
	logins    *login.Store
	accounts  func() ([]*login.Account, error) // reads them once
	http      *http.Client

	mu      sync.Mutex
	main    *wire.Client
	clients map[string]*wire.Client // by "provider/model"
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
		roles:   map[string]string{},
		http:    wire.NewHTTP(),
		clients: map[string]*wire.Client{},
		logins:  &login.Store{Dir: o.StateDir, Keychain: login.SystemKeychain(o.Env.Get)},
	}
	r.effort.Store(effort)
	r.accounts = sync.OnceValues(r.logins.Accounts)
	maps.Copy(r.roles, o.Config.Roles)
	maps.Copy(r.roles, o.Flags.Roles)
	r.providers, err = listProviders(o)
	if err != nil {
		return nil, err
	}
	return r, nil
}

// Providers lists the presets, and then the providers that config declares.
func (r *Router) Providers() []*Provider { return r.providers }

// Logins returns the store of accounts.
func (r *Router) Logins() *login.Store { return r.logins }

// Provider finds a provider by name.
func (r *Router) Provider(name string) (*Provider, error) {
	if p := findProvider(r.providers, name); p != nil {
		return p, nil
	}
	var names []string
	for _, p := range r.providers {
		names = append(names, p.Name)
	}
	known := strings.Join(names, ", ")
	return nil, fmt.Errorf("unknown provider %q; choose %s, or declare it in config.ral with an endpoint", name, known)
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
	chosen, err := r.chooseMain(ctx)
	if err != nil {
		return nil, err
	}
	r.main, err = r.client(ctx, chosen)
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

// Effort is how hard the models are asked to think.
func (r *Router) Effort() provider.Effort { return r.effort.Load().(provider.Effort) }

// SetEffort changes Effort, and returns the main model's new client. Those handed out before keep their effort.
func (r *Router) SetEffort(ctx context.Context, effort provider.Effort) (provider.Client, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	main, err := r.mainClient(ctx)
	if err != nil {
		return nil, err
	}
	oldEffort := r.effort.Swap(effort)
	oldClients := r.clients
	r.clients = map[string]*wire.Client{}
	c, err := r.named(ctx, main.Info.Name())
	if err != nil {
		r.effort.Store(oldEffort)
		r.clients = oldClients
		return nil, err
	}
	r.main = c
	return c, nil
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
	var current *Provider
	if main, err := r.mainClient(ctx); err == nil {
		current = findProvider(r.providers, main.Info.Provider)
	}
	return r.client(ctx, r.resolve(name, current))
}
