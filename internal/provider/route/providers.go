package route

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/internal/provider/catalog"
	"github.com/exarch-go/exarch/internal/secret"
)

// A Provider is a preset or a declared provider, as this user has it set up.
type Provider struct {
	catalog.Preset
	Declared bool // in config

	key       secret.Value // from the environment
	urlSource string       // where URL came from, if not the preset
}

// listProviders returns the presets and then the providers that config declares, each with its key.
func listProviders(o Options) ([]*Provider, error) {
	var list []*Provider
	for _, preset := range catalog.Presets() {
		p := &Provider{Preset: preset}
		if moved := strings.TrimSpace(o.Env.Get(preset.URLVar)); moved != "" {
			p.URL = moved
			p.urlSource = preset.URLVar
		}
		o.Env.Key(p.KeyVar) // reading a key withholds it from programs, even if config names another variable
		list = append(list, p)
	}

	for _, name := range slices.Sorted(maps.Keys(o.Config.Providers)) {
		p := findProvider(list, name)
		if p == nil {
			p = newProvider(name)
			list = append(list, p)
		}
		if err := p.declare(o.Config.Providers[name]); err != nil {
			return nil, err
		}
	}

	for _, p := range list {
		p.key = o.Env.Key(p.KeyVar)
	}
	return list, nil
}

// findProvider returns nil if no provider has the name.
func findProvider(list []*Provider, name string) *Provider {
	for _, p := range list {
		if p.Name == name {
			return p
		}
	}
	return nil
}

// newProvider returns the defaults of a provider that has no preset.
func newProvider(name string) *Provider {
	underscored := strings.NewReplacer("-", "_", ".", "_").Replace(name)
	keyVar := strings.ToUpper(underscored) + "_API_KEY"
	return &Provider{Preset: catalog.Preset{Name: name, KeyVar: keyVar, Protocol: catalog.Completions}}
}

// declare applies the provider's entry in config.
func (p *Provider) declare(entry Endpoint) error {
	p.Declared = true
	p.URL = entry.URL
	p.urlSource = "the endpoint of " + p.Name + " in config.ral"
	p.Protocol = cmp.Or(entry.Protocol, p.Protocol)
	p.KeyVar = cmp.Or(entry.KeyVar, p.KeyVar)
	if entry.NoKey {
		p.KeyVar = ""
	}
	if p.protocol(p.Protocol, "") == nil {
		const known = "completions, responses, anthropic, gemini or ollama"
		return fmt.Errorf("%s has the unknown protocol %q; choose %s", p.Name, p.Protocol, known)
	}
	return nil
}

// findModel looks one of the provider's models up in the catalogue.
func (p *Provider) findModel(id string) (catalog.Entry, bool) {
	return catalog.Find(cmp.Or(p.Like, p.Name), id)
}

const ollamaPort = "11434"

// Endpoint returns the address that the protocol's paths are added to. It forgives the forms that people paste: with
// or without /v1, and with the path itself.
func (p *Provider) Endpoint() (*url.URL, error) {
	address := p.URL
	// OLLAMA_HOST may be only a host, or only a port.
	isBare := p.Protocol == catalog.Ollama && !strings.Contains(address, "://")
	if isBare {
		address = "http://" + address
	}
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") {
		// The address is not quoted, since it may hold a password.
		return nil, fmt.Errorf("%s is not an address that starts with http:// or https://", p.urlSource)
	}

	if isBare {
		host := u.Hostname()
		if host == "" || net.ParseIP(host).IsUnspecified() {
			host = "localhost"
		}
		u.Host = net.JoinHostPort(host, cmp.Or(u.Port(), ollamaPort))
	}
	u.Path = basePath(p.Protocol, u.Path)
	return u, nil
}

// basePath removes what an adapter adds itself from a pasted path, and adds the API's version if that is missing.
func basePath(protocol, path string) string {
	path = strings.TrimRight(path, "/")
	for _, adapterPath := range []string{"/chat/completions", "/responses", "/messages", "/api/chat"} {
		path = strings.TrimSuffix(path, adapterPath)
	}
	switch {
	case protocol == catalog.Ollama:
		path = strings.TrimSuffix(path, "/v1")
		return strings.TrimSuffix(path, "/api")
	case protocol == catalog.Gemini && path == "":
		return "/v1beta"
	case path == "", protocol == catalog.Anthropic && !strings.HasSuffix(path, "/v1"):
		return path + "/v1"
	}
	return path
}

// IsLocal reports whether the provider is on this machine.
func (p *Provider) IsLocal() bool {
	u, err := p.Endpoint()
	if err != nil {
		return false
	}
	return u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback()
}
