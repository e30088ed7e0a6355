package route

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/exarch-go/exarch/internal/provider"
	"github.com/exarch-go/exarch/internal/provider/catalog"
)

// A choice is a model at a provider. An empty id stands for the provider's default model.
type choice struct {
	*Provider
	id string
}

// localRole is the role whose model --offline uses, wherever it runs.
const localRole = "local"

var errNotLocal = errors.New("--offline allows only the local role, and models on this machine")

// ErrNoModel is for a user who has set up no provider.
var ErrNoModel = errors.New(firstRun)

const firstRun = `no model is set up yet. Do one of these:
  export ANTHROPIC_API_KEY=...   or another provider's key; ` + "`exarch providers`" + ` lists them
  exarch login anthropic         store a key, for any provider
  exarch login chatgpt           use a ChatGPT plan
  ollama serve                   run a model on this machine
  exarch demo                    see it work, with no model at all`

// chooseMain picks the session's model. Flags come first, then config or the saved choice, then the first provider
// that is ready, and last Ollama.
func (r *Router) chooseMain(ctx context.Context) (choice, error) {
	flags := r.options.Flags
	preferred := r.preferredChoice()
	if flags.Provider != "" {
		return r.chooseAtFlagProvider(preferred)
	}

	if preferred.Provider == nil || !r.isAllowed(preferred) {
		preferred = choice{Provider: r.firstReady()}
	}
	if flags.Model != "" {
		return r.resolve(flags.Model, preferred.Provider), nil
	}
	if preferred.Provider != nil {
		return preferred, nil
	}
	return r.chooseOllama(ctx)
}

// preferredChoice returns the model that config names or that the user saved, or the zero choice.
func (r *Router) preferredChoice() choice {
	flags := r.options.Flags
	name := r.options.Config.Model
	if flags.Offline && r.HasRole(localRole) {
		name = r.roles[localRole]
	}
	flagsDecide := flags.Provider != "" && flags.Model != ""
	if name == "" && !flagsDecide {
		name = r.Saved()
	}
	if name == "" {
		return choice{}
	}
	return r.resolve(name, nil)
}

// chooseAtFlagProvider picks a model of the provider that --provider names.
func (r *Router) chooseAtFlagProvider(preferred choice) (choice, error) {
	p, err := r.Provider(r.options.Flags.Provider)
	if err != nil {
		return choice{}, err
	}
	model := r.options.Flags.Model
	if model == "" && preferred.Provider == p {
		return preferred, nil
	}

	// --model may repeat the provider's name. But OpenRouter has models whose own ids start with "openrouter/".
	id, repeatsProvider := strings.CutPrefix(model, p.Name+"/")
	isBrokersOwn := p.Chat.Broker && !strings.Contains(id, "/")
	if repeatsProvider && !isBrokersOwn {
		model = id
	}
	return choice{Provider: p, id: model}, nil
}

// chooseOllama is the last resort. If Ollama has no model either, the error says what the user can do.
func (r *Router) chooseOllama(ctx context.Context) (choice, error) {
	ollama := findProvider(r.providers, "ollama")
	id, err := r.defaultModel(ctx, ollama)
	if err == nil {
		return choice{Provider: ollama, id: id}, nil
	}

	_, accountsErr := r.accounts()
	switch {
	case accountsErr != nil:
		return choice{}, accountsErr
	case !errors.Is(err, provider.ErrUnavailable):
		return choice{}, fmt.Errorf("no provider has a key, and %w", err)
	case r.options.Flags.Offline:
		return choice{}, errors.New("--offline needs a local model: start Ollama, " +
			"or name one with `roles: [local: 'provider/model']` in config.ral")
	}
	return choice{}, ErrNoModel
}

// firstReady returns the first provider that is ready and allowed, or nil.
func (r *Router) firstReady() *Provider {
	for _, p := range r.providers {
		if r.Ready(p) && r.isAllowed(choice{Provider: p}) {
			return p
		}
	}
	return nil
}

// isAllowed reports whether --offline, if it is set, permits a choice.
func (r *Router) isAllowed(c choice) bool {
	if !r.options.Flags.Offline || c.IsLocal() {
		return true
	}
	return r.HasRole(localRole) && r.resolve(r.roles[localRole], nil) == c
}

// resolve reads a model's name, which is "provider/model" or an id alone. The current provider may be nil.
func (r *Router) resolve(name string, current *Provider) choice {
	prefix, id, _ := strings.Cut(name, "/")
	if p := findProvider(r.providers, prefix); p != nil {
		return choice{Provider: p, id: id}
	}
	return choice{Provider: r.providerOf(name, current), id: name}
}

// providerOf guesses which provider is meant by a model's id alone.
func (r *Router) providerOf(id string, current *Provider) *Provider {
	if current != nil {
		mayServeAnything := current.Main == "" && !current.Plan
		if mayServeAnything || r.knowsModel(current, id) {
			return current
		}
	}
	for _, p := range r.providers {
		if r.Ready(p) && r.knowsModel(p, id) {
			return p
		}
	}
	if entry, ok := findAtMaker(id); ok {
		return findProvider(r.providers, entry.Provider)
	}

	// No provider is known to have the model, so it may be a new one.
	if current != nil {
		return current
	}
	for _, p := range r.providers {
		if r.Ready(p) && (!r.options.Flags.Offline || p.IsLocal()) {
			return p
		}
	}
	return findProvider(r.providers, "ollama")
}

// knowsModel reports whether the catalogue or config has the model at this provider.
func (r *Router) knowsModel(p *Provider, id string) bool {
	_, listed := p.findModel(id)
	_, configured := r.options.Config.Models[p.Name+"/"+id]
	return listed || configured
}

// findAtMaker finds a model among those of the three makers whose models others resell under the same id.
func findAtMaker(id string) (catalog.Entry, bool) {
	for _, maker := range []string{"anthropic", "openai", "gemini"} {
		if entry, ok := catalog.Find(maker, id); ok {
			return entry, true
		}
	}
	return catalog.Entry{}, false
}
