package route

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/exarch-go/exarch/internal/provider/catalog"
	"github.com/exarch-go/exarch/internal/provider/login"
	"github.com/exarch-go/exarch/internal/secret"
)

// A Provider is a preset or a declared provider, as this user has it set up.
type Provider struct {
	catalog.Preset
	Declared bool // in config

	key       secret.Value // from the environment
	urlSource string       // where URL came from, if not the preset
}

func providers(o Options) ([]*Provider, error) {
	var list []*Provider
	for _, preset := range catalog.Presets() {
		p := &Provider{Preset: preset}
		if moved := strings.TrimSpace(o.Env.Get(preset.URLVar)); moved != "" {
			p.URL = moved
			p.urlSource = preset.URLVar
		}
		o.Env.Key(p.KeyVar) // withheld even if config names another variable
		list = append(list, p)
	}
	for _, name := range slices.Sorted(maps.Keys(o.Config.Providers)) {
		declared := o.Config.Providers[name]
		i := slices.IndexFunc(list, func(p *Provider) bool { return p.Name == name })
		if i < 0 {
			i = len(list)
			variable := strings.ToUpper(strings.NewReplacer("-", "_", ".", "_").Replace(name)) + "_API_KEY"
			list = append(list, &Provider{Preset: catalog.Preset{Name: name, KeyVar: variable, Protocol: catalog.Completions}})
		}
		p := list[i]
		p.Declared = true
		p.URL = declared.URL
		p.urlSource = "the endpoint of " + name + " in config.ral"
		p.Protocol, p.KeyVar = cmp.Or(declared.Protocol, p.Protocol), cmp.Or(declared.KeyVar, p.KeyVar)
		if declared.NoKey {
			p.KeyVar = ""
		}
		if p.protocol(p.Protocol, "") == nil {
			return nil, fmt.Errorf("%s has the unknown protocol %q; choose completions, responses, anthropic, gemini or ollama", name, p.Protocol)
		}
	}
	for _, p := range list {
		p.key = o.Env.Key(p.KeyVar)
	}
	return list, nil
}

// Endpoint is the address that the protocol's paths are added to. It forgives
// the forms that people paste: with or without /v1, and with the path itself.
func (p *Provider) Endpoint() (*url.URL, error) {
	address := p.URL
	bare := p.Protocol == catalog.Ollama && !strings.Contains(address, "://")
	if bare { // OLLAMA_HOST may be only a host, or only a port
		address = "http://" + address
	}
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		// Not quoted: it may hold a password.
		return nil, fmt.Errorf("%s is not an address that starts with http:// or https://", p.urlSource)
	}
	if host := u.Hostname(); bare {
		if host == "" || net.ParseIP(host).IsUnspecified() {
			host = "localhost"
		}
		u.Host = net.JoinHostPort(host, cmp.Or(u.Port(), "11434"))
	}
	u.Path = strings.TrimRight(u.Path, "/")
	for _, own := range []string{"/chat/completions", "/responses", "/messages", "/api/chat"} {
		u.Path = strings.TrimSuffix(u.Path, own)
	}
	switch {
	case p.Protocol == catalog.Ollama:
		u.Path = strings.TrimSuffix(strings.TrimSuffix(u.Path, "/v1"), "/api")
	case p.Protocol == catalog.Gemini && u.Path == "":
		u.Path = "/v1beta"
	case u.Path == "" || p.Protocol == catalog.Anthropic && !strings.HasSuffix(u.Path, "/v1"):
		u.Path += "/v1"
	}
	return u, nil
}

// IsLocal reports whether the provider is on this machine.
func (p *Provider) IsLocal() bool {
	u, err := p.Endpoint()
	return err == nil && (u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback())
}

// Account returns the stored account that a provider would use, or nil.
func (r *Router) Account(p *Provider) *login.Account {
	if p.key.IsSet() || p.KeyVar == "" && !p.Plan {
		return nil
	}
	accounts, _ := r.accounts()
	if i := slices.IndexFunc(accounts, func(a *login.Account) bool { return a.Provider == p.Name && a.Active }); i >= 0 {
		return accounts[i]
	}
	return nil
}

// HasKey reports whether the provider's key is in the environment.
func (p *Provider) HasKey() bool { return p.key.IsSet() }

// Ready reports whether a provider has a key or an account, or was declared to need none.
func (r *Router) Ready(p *Provider) bool {
	return p.key.IsSet() || r.Account(p) != nil || p.Declared && p.KeyVar == "" && !p.Plan
}

type keyFunc = func(ctx context.Context, refused secret.Value) (secret.Value, error)

// credential returns how a provider's key is had, and what to say if it is
// refused. A key in the environment comes before a stored one.
func (r *Router) credential(p *Provider) (_ keyFunc, hint string, err error) {
	var key keyFunc
	account := r.Account(p)
	switch {
	case p.key.IsSet():
		return func(context.Context, secret.Value) (secret.Value, error) { return p.key, nil }, "Check the key in " + p.KeyVar + ".", nil
	case account != nil && p.Plan:
		key = r.logins.AccessToken(account)
	case account != nil:
		stored := sync.OnceValues(func() (secret.Value, error) { return r.logins.Key(account) })
		key = func(context.Context, secret.Value) (secret.Value, error) { return stored() }
	case p.KeyVar == "" && !p.Plan:
		return nil, "This server wants a key: name its variable with `key: 'VAR'` in config.ral.", nil
	default:
		if _, damaged := r.accounts(); damaged != nil {
			return nil, "", damaged
		}
		if p.Plan {
			return nil, "", errors.New("no ChatGPT account is in use; run `exarch login chatgpt`")
		}
		advice := fmt.Sprintf("%s needs a key: set %s, or run `exarch login %[1]s`", p.Name, p.KeyVar)
		if p.Declared {
			advice += "; if the server takes none, add key: `none to its entry in config.ral"
		}
		return nil, "", errors.New(advice)
	}
	redacted := func(ctx context.Context, refused secret.Value) (secret.Value, error) {
		value, err := key(ctx, refused)
		r.options.Env.Redactor().Add(p.Name+"-key", value.Reveal())
		return value, err
	}
	return redacted, fmt.Sprintf("Run `exarch login %s --account %s` again.", p.Name, account.Name), nil
}
