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
	"github.com/exarch-go/exarch/internal/provider/chat"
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
		return p.chatDialect(id)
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

// chatDialect adds what one model needs to its provider's form of Chat Completions.
func (p *Provider) chatDialect(id string) chat.Protocol {
	dialect := p.Chat
	// These two want their reasoning back wherever they are sold, but a broker sees to that itself.
	wantsReasoning := strings.HasPrefix(id, "deepseek-") || strings.HasPrefix(id, "kimi-")
	dialect.AlwaysReasoning = wantsReasoning && !dialect.Broker && !dialect.Strict
	if entry, ok := findAtMaker(id); ok && entry.Provider == "openai" {
		dialect.CapField = "max_completion_tokens"
	}
	return dialect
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
		Effort:        r.Effort(),
	}
	if p.IsLocal() {
		c.Idle = localIdle
	}
	c.Key, c.KeyHint, err = r.credential(p)
	return c, err
}

// client returns the client for a choice, and makes it on first use. The caller holds the lock.
func (r *Router) client(ctx context.Context, chosen choice) (*wire.Client, error) {
	if !r.isAllowed(chosen) {
		return nil, fmt.Errorf("%s is not local: %w", chosen.Name, errNotLocal)
	}
	c, err := r.connect(chosen.Provider)
	if err != nil {
		return nil, err
	}
	if chosen.id == "" {
		chosen.id, err = r.defaultModel(ctx, chosen.Provider)
		if err != nil {
			return nil, err
		}
	}
	name := chosen.Name + "/" + chosen.id
	if known := r.clients[name]; known != nil {
		return known, nil
	}

	entry := r.lookUp(chosen)
	c.Info = entry.Model
	c.Protocol = chosen.protocol(entry.Protocol, chosen.id)
	if chosen.Protocol == catalog.Ollama {
		// If the server cannot say, the first request will tell what is wrong.
		described, callsTools, _ := ollama.Describe(ctx, c)
		if !callsTools {
			const advice = "choose a model that `ollama show` says can"
			return nil, fmt.Errorf("%s cannot call tools, so it cannot act; %s", name, advice)
		}
		c.Info = described
	}
	c.Info, err = r.override(c.Info, entry.Protocol)
	if err != nil {
		return nil, err
	}
	r.clients[name] = c
	return c, nil
}

// lookUp returns what the catalogue knows of a model, or a guess.
func (r *Router) lookUp(chosen choice) catalog.Entry {
	entry, listed := chosen.findModel(chosen.id)
	if !listed && chosen.Declared {
		// A gateway most likely charges the maker's prices, and a limit that holds is the safer mistake.
		entry, listed = findAtMaker(chosen.id)
		entry.Searches = false
	}
	if !listed {
		// Reasoning is asked of an unknown model only if the user chose an effort.
		entry.Model = provider.Model{
			Window:    assumedWindow,
			MaxOutput: assumedOutput,
			Images:    true,
			Reasons:   r.Effort() != provider.EffortAuto,
			Efforts:   provider.EffortSet(provider.EffortLow, provider.EffortMedium, provider.EffortHigh),
		}
	}

	isOwnOllama := chosen.Protocol == catalog.Ollama && chosen.KeyVar == ""
	if chosen.Plan || isOwnOllama {
		entry.Price = &provider.Price{} // free
	}
	entry.Provider = chosen.Name
	entry.ID = chosen.id
	entry.Protocol = cmp.Or(entry.Protocol, chosen.Protocol)
	return entry
}

// override applies what config says of a model.
func (r *Router) override(m provider.Model, protocol string) (provider.Model, error) {
	o := r.options.Config.Models[m.Name()]
	m.Window = cmp.Or(o.Window, m.Window)
	m.MaxOutput = cmp.Or(o.MaxOutput, m.MaxOutput)
	m.MaxOutput = min(m.MaxOutput, m.Window)
	m.Images = valueOr(o.Images, m.Images)
	m.Reasons = valueOr(o.Reasons, m.Reasons)

	setsPrice := o.Input != nil || o.Output != nil || o.CacheRead != nil || o.CacheWrite != nil
	if !setsPrice {
		return m, nil
	}
	if m.Price == nil && (o.Input == nil || o.Output == nil) {
		return m, errors.New("config.ral gives " + m.Name() + " half a price; set both `input` and `output`")
	}
	m.Price = o.price(valueOr(m.Price, provider.Price{}), protocol)
	return m, nil
}

// What Anthropic charges for the use of its cache, as multiples of the input price.
const (
	anthropicReadRatio  = 0.1
	anthropicWriteRatio = 1.25
)

// price lays the override over a listed price. Cache prices that are not given keep their ratio to the input price.
func (o Override) price(listed provider.Price, protocol string) *provider.Price {
	readRatio := 1.0
	writeRatio := 1.0
	if listed.Input > 0 {
		readRatio = listed.CacheRead / listed.Input
		writeRatio = listed.CacheWrite / listed.Input
	} else if protocol == catalog.Anthropic {
		readRatio = anthropicReadRatio
		writeRatio = anthropicWriteRatio
	}

	input := valueOr(o.Input, listed.Input)
	return &provider.Price{
		Input:      input,
		Output:     valueOr(o.Output, listed.Output),
		CacheRead:  valueOr(o.CacheRead, input*readRatio),
		CacheWrite: valueOr(o.CacheWrite, input*writeRatio),
		Search:     listed.Search,
	}
}

func valueOr[T any](optional *T, fallback T) T {
	if optional == nil {
		return fallback
	}
	return *optional
}
