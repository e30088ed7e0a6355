package config

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/internal/provider/route"
	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/value"
)

const endpointSchema = "[endpoint: String, key?: `none | String, " +
	"protocol?: 'completions' | 'responses' | 'anthropic' | 'gemini' | 'ollama']"

func (d *document) models() route.Config {
	c := route.Config{
		Model:     text(d.top, "model"),
		Roles:     d.roles(),
		Providers: map[string]route.Endpoint{},
		Models:    map[string]route.Override{},
	}
	for name, v := range d.table("models").All() {
		c.Models[name] = d.override(name, v.(*value.Map))
	}
	for key, v := range d.top.All() {
		if !slices.Contains(userKeys(), key) {
			c.Providers[key] = d.endpoint(key, v)
		}
	}
	return c
}

func (d *document) roles() map[string]string {
	roles := map[string]string{}
	for name := range d.table("roles").All() {
		roles[name] = text(d.table("roles"), name)
	}
	return roles
}

func (d *document) override(name string, m *value.Map) route.Override {
	for key, v := range m.All() {
		if _, flag := v.(value.Bool); !flag && value.AsFloat(v) < 0 {
			d.mistake([]string{"models", name, key}, "%s cannot be negative", key)
		}
	}
	price := func(key string) *float64 { return (*float64)(optional[value.Float](m, key)) }
	flag := func(key string) *bool { return (*bool)(optional[value.Bool](m, key)) }
	return route.Override{
		Window:     int(value.Field[value.Int](m, "window")),
		MaxOutput:  int(value.Field[value.Int](m, "max-output")),
		Input:      price("input"),
		Output:     price("output"),
		CacheRead:  price("cache-read"),
		CacheWrite: price("cache-write"),
		Images:     flag("images"),
		Reasons:    flag("reasons"),
	}
}

// endpoint reads a key that is not a setting, which can only declare a provider.
func (d *document) endpoint(name string, v value.Value) route.Endpoint {
	m, _ := v.(*value.Map)
	if m == nil || optional[value.String](m, "endpoint") == nil {
		if near := diag.Nearest(name, slices.Values(userKeys())); near != "" {
			d.mistake([]string{name}, "there is no setting `%s`; did you mean `%s`?", name, near)
		}
		d.mistake([]string{name}, "there is no setting `%s`; to declare a provider, give it an endpoint: [endpoint: 'http://127.0.0.1:8000/v1']", name)
		return route.Endpoint{}
	}
	if _, mismatch := ral.MustSchema(endpointSchema).Conform(m); mismatch != nil {
		d.mistake(append([]string{name}, mismatch.Path...), "%s", strings.TrimSuffix(mismatch.Problem+"; "+mismatch.Help, "; "))
	}
	e := route.Endpoint{URL: text(m, "endpoint"), Protocol: text(m, "protocol"), KeyVar: text(m, "key")}
	e.NoKey = optional[*value.Variant](m, "key") != nil
	if u, err := url.Parse(e.URL); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		d.mistake([]string{name, "endpoint"}, "an endpoint is an address that starts with http:// or https://")
	}
	if e.KeyVar != "" && (!value.IsName(e.KeyVar) || strings.Contains(e.KeyVar, "-")) && d.err == nil {
		// No excerpt: the line may well hold the key itself.
		d.err = fmt.Errorf("%s: the key of provider %s must be the name of an environment variable, such as 'MY_API_KEY', never the key itself", FileName, name)
	}
	return e
}

func text(m *value.Map, key string) string { return string(value.Field[value.String](m, key)) }

func optional[T value.Value](m *value.Map, key string) *T {
	v, _ := m.Get(key)
	if t, ok := v.(T); ok {
		return &t
	}
	return nil
}
