package route

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/exarch-go/exarch/internal/provider"
	"github.com/exarch-go/exarch/internal/provider/anthropic"
	"github.com/exarch-go/exarch/internal/provider/catalog"
	"github.com/exarch-go/exarch/internal/provider/gemini"
	"github.com/exarch-go/exarch/internal/provider/ollama"
	"github.com/exarch-go/exarch/internal/provider/responses"
	"github.com/exarch-go/exarch/internal/provider/wire"
)

// What is assumed of a model that is not listed.
const (
	assumedWindow = 128_000
	assumedOutput = 16_384
)

// localIdle is long because a machine with no GPU is silent while it reads a prompt.
const localIdle = 30 * time.Minute

// protocol returns the adapter of that name for one of the provider's models, or nil.
func (p *Provider) protocol(name, id string) wire.Protocol {
	switch name {
	case catalog.Completions:
		dialect := p.Chat
		// These two want their reasoning back wherever they are sold, but a broker sees to that itself.
		dialect.AlwaysReasoning = !dialect.Broker && !dialect.Strict && (strings.HasPrefix(id, "deepseek-") || strings.HasPrefix(id, "kimi-"))
		if e, ok := byMaker(id); ok && e.Provider == "openai" {
			dialect.CapField = "max_completion_tokens"
		}
		return dialect
	case catalog.Responses:
		return responses.Protocol{Plan: p.Plan}
	case catalog.Anthropic:
		return anthropic.Protocol{}
	case catalog.Gemini:
		return gemini.Protocol{}
	case catalog.Ollama:
		return ollama.Protocol{}
	}
	return nil
}

// connect makes a client that knows its provider but no model yet.
func (r *Router) connect(p *Provider) (*wire.Client, error) {
	endpoint, err := p.Endpoint()
	if err != nil {
		return nil, err
	}
	c := &wire.Client{
		Info:          provider.Model{Provider: p.Name},
		Protocol:      p.protocol(p.Protocol, ""),
		Endpoint:      endpoint,
		HTTP:          r.http,
		Header:        http.Header{"User-Agent": {"exarch/" + cmp.Or(r.options.Version, "dev")}},
		SessionHeader: p.SessionHeader,
		ShortIDs:      p.ShortIDs,
		Uncapped:      p.Plan,
		Redactor:      r.options.Env.Redactor(),
		MaxTokens:     r.options.Flags.MaxTokens,
		Effort:        r.effort,
	}
	if p.IsLocal() {
		c.Idle = localIdle
	}
	c.Key, c.KeyHint, err = r.credential(p)
	return c, err
}

func (r *Router) client(ctx context.Context, ch choice) (*wire.Client, error) {
	if !r.allowed(ch) {
		return nil, fmt.Errorf("%s is not local: %w", ch.Name, errNotLocal)
	}
	c, err := r.connect(ch.Provider)
	if err == nil && ch.id == "" {
		ch.id, err = r.usualModel(ctx, ch.Provider)
	}
	if err != nil {
		return nil, err
	}
	name := ch.Name + "/" + ch.id
	if known := r.clients[name]; known != nil {
		return known, nil
	}
	entry := r.lookUp(ch)
	c.Info = entry.Model
	c.Protocol = ch.protocol(entry.Protocol, ch.id)
	if ch.Protocol == catalog.Ollama {
		// If the server cannot say, the first request will tell what is wrong.
		var tools bool
		c.Info, tools, _ = ollama.Describe(ctx, c)
		if !tools {
			return nil, fmt.Errorf("%s cannot call tools, so it cannot act; choose a model that `ollama show` says can", name)
		}
	}
	c.Info, err = r.override(c.Info, entry.Protocol)
	if err != nil {
		return nil, err
	}
	r.clients[name] = c
	return c, nil
}

// lookUp returns what the catalogue knows of a model, or a guess.
func (r *Router) lookUp(ch choice) catalog.Entry {
	e, listed := catalog.Find(cmp.Or(ch.Like, ch.Name), ch.id)
	if !listed && ch.Declared {
		// A gateway most likely charges the maker's prices, and a limit that holds is the safer mistake.
		e, listed = byMaker(ch.id)
		e.Searches = false
	}
	if !listed {
		// Reasoning is asked of an unknown model only if the user chose an effort.
		e.Model = provider.Model{
			Window:    assumedWindow,
			MaxOutput: assumedOutput,
			Images:    true,
			Reasons:   r.effort != provider.EffortAuto,
			Efforts:   1<<provider.EffortLow | 1<<provider.EffortMedium | 1<<provider.EffortHigh,
		}
	}
	if ch.Plan || ch.Protocol == catalog.Ollama && ch.KeyVar == "" {
		e.Price = &provider.Price{}
	}
	e.Provider, e.ID, e.Protocol = ch.Name, ch.id, cmp.Or(e.Protocol, ch.Protocol)
	return e
}

// override applies what config says of a model.
func (r *Router) override(m provider.Model, protocol string) (provider.Model, error) {
	o := r.options.Config.Models[m.Name()]
	m.Window, m.MaxOutput = cmp.Or(o.Window, m.Window), cmp.Or(o.MaxOutput, m.MaxOutput)
	m.MaxOutput = min(m.MaxOutput, m.Window)
	m.Images, m.Reasons = *cmp.Or(o.Images, &m.Images), *cmp.Or(o.Reasons, &m.Reasons)
	if cmp.Or(o.Input, o.Output, o.CacheRead, o.CacheWrite) == nil {
		return m, nil
	}
	if m.Price == nil && (o.Input == nil || o.Output == nil) {
		return m, errors.New("config.ral gives " + m.Name() + " half a price; set both `input` and `output`")
	}
	// Cache prices that are not given keep their proportion to the input price.
	old := cmp.Or(m.Price, &provider.Price{})
	read := 1.0
	write := 1.0
	if old.Input > 0 {
		read, write = old.CacheRead/old.Input, old.CacheWrite/old.Input
	} else if protocol == catalog.Anthropic {
		read, write = 0.1, 1.25
	}
	input := *cmp.Or(o.Input, &old.Input)
	m.Price = &provider.Price{Input: input, Output: *cmp.Or(o.Output, &old.Output), Search: old.Search,
		CacheRead: *cmp.Or(o.CacheRead, new(input*read)), CacheWrite: *cmp.Or(o.CacheWrite, new(input*write))}
	return m, nil
}
