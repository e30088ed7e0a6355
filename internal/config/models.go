package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/internal/provider/route"
	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/value"
)

const endpointSchema = "[endpoint: String, key?: `none | String, " +
	"protocol?: 'completions' | 'responses' | 'anthropic' | 'gemini' | 'ollama']"

// models reads the providers, and what is said about each model.
func (d *document) models() route.Config {
	c := route.Config{
		Providers: map[string]route.Endpoint{},
		Models:    map[string]route.Override{},
	}
	for name, v := range d.top.table("models").All() {
		c.Models[name] = d.override(name, tableOf(v))
	}
	for key, v := range d.top.All() {
		if !slices.Contains(userKeys(), key) {
			c.Providers[key] = d.endpoint(key, tableOf(v))
		}
	}
	return c
}

// override reads what the config says about one model.
func (d *document) override(name string, t table) route.Override {
	for key, v := range t.All() {
		if _, isFlag := v.(value.Bool); !isFlag && value.AsFloat(v) < 0 {
			d.mistake([]string{"models", name, key}, "%s cannot be negative", key)
		}
	}
	price := func(key string) *float64 { return (*float64)(optional[value.Float](t, key)) }
	flag := func(key string) *bool { return (*bool)(optional[value.Bool](t, key)) }
	return route.Override{
		Window:     t.integer("window"),
		MaxOutput:  t.integer("max-output"),
		Input:      price("input"),
		Output:     price("output"),
		CacheRead:  price("cache-read"),
		CacheWrite: price("cache-write"),
		Images:     flag("images"),
		Reasons:    flag("reasons"),
	}
}

// endpoint reads a key that is not a setting, which can only declare a provider.
func (d *document) endpoint(name string, t table) route.Endpoint {
	if optional[value.String](t, "endpoint") == nil {
		d.unknownSetting(name)
		return route.Endpoint{}
	}
	d.conform([]string{name}, endpointSchema, t.Map)
	endpoint := route.Endpoint{
		URL:      t.text("endpoint"),
		Protocol: t.text("protocol"),
		KeyVar:   t.text("key"),
		NoKey:    optional[*value.Variant](t, "key") != nil,
	}
	if parseWebAddress(endpoint.URL) == nil {
		d.mistake([]string{name, "endpoint"}, "an endpoint is an address that starts with http:// or https://")
	}
	isVariable := value.IsName(endpoint.KeyVar) && !strings.Contains(endpoint.KeyVar, "-")
	if endpoint.KeyVar != "" && !isVariable && d.err == nil {
		// This error shows no excerpt, because the line may well hold the key itself.
		d.err = fmt.Errorf("%s: the key of provider %s must be the name of an environment variable, "+
			"such as 'MY_API_KEY', never the key itself", FileName, name)
	}
	return endpoint
}

func (d *document) unknownSetting(name string) {
	advice := "to declare a provider, give it an endpoint: [endpoint: 'http://127.0.0.1:8000/v1']"
	if near := diag.Nearest(name, slices.Values(userKeys())); near != "" {
		advice = fmt.Sprintf("did you mean `%s`?", near)
	}
	d.mistake([]string{name}, "there is no setting `%s`; %s", name, advice)
}
