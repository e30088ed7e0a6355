package route

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/internal/provider"
	"github.com/exarch-go/exarch/internal/provider/catalog"
	"github.com/exarch-go/exarch/internal/provider/ollama"
	"github.com/exarch-go/exarch/internal/provider/wire"
)

// Models lists a provider's models, as config leaves them. A provider that has
// none in the catalogue is asked for them, and so is any other if live is set.
// If asking fails, the models that config names come back with the error.
func (r *Router) Models(ctx context.Context, p *Provider, live bool) (models []provider.Model, err error) {
	var ids []string
	for _, e := range catalog.Models(p.Name) {
		ids = append(ids, e.ID)
	}
	if live || ids == nil {
		ids, err = r.servedIDs(ctx, p)
	}
	ids = append(ids, r.configuredIDs(p)...)
	slices.Sort(ids)

	for _, id := range slices.Compact(ids) {
		model, configErr := r.describe(ctx, p, id)
		models = append(models, model)
		err = errors.Join(err, configErr)
	}
	return models, err
}

// describe returns what the catalogue, an Ollama server and config say of one model.
func (r *Router) describe(ctx context.Context, p *Provider, id string) (provider.Model, error) {
	entry := r.lookUp(choice{Provider: p, id: id})
	if p.Protocol == catalog.Ollama {
		if c, _ := r.connect(p); c != nil {
			c.Info = entry.Model
			entry.Model, _, _ = ollama.Describe(ctx, c)
		}
	}
	return r.override(entry.Model, entry.Protocol)
}

// configuredIDs lists the ids of a provider's models that config describes.
func (r *Router) configuredIDs(p *Provider) (ids []string) {
	for _, name := range slices.Sorted(maps.Keys(r.options.Config.Models)) {
		if id, ok := strings.CutPrefix(name, p.Name+"/"); ok {
			ids = append(ids, id)
		}
	}
	return ids
}

// modelsPath returns where a protocol's servers list their models.
func modelsPath(protocol string) string {
	switch protocol {
	case catalog.Ollama:
		return "/api/tags"
	case catalog.Anthropic:
		return "/models?limit=1000"
	case catalog.Gemini:
		return "/models?pageSize=1000"
	}
	return "/models"
}

// A servedModel is an entry in a server's list of models, with the fields of every protocol.
type servedModel struct {
	ID, Slug, Name, Visibility string
	RemoteHost                 string `json:"remote_host"`
}

// isOffered leaves out hidden models, and those of Ollama's cloud, which must never be chosen for the user.
func (m servedModel) isOffered() bool {
	visible := m.Visibility == "" || m.Visibility == "list"
	return visible && m.RemoteHost == ""
}

// servedIDs asks a provider for its models, in its own order.
func (r *Router) servedIDs(ctx context.Context, p *Provider) ([]string, error) {
	c, err := r.connect(p)
	if err != nil {
		return nil, err
	}
	var answer json.RawMessage
	if err := c.Ask(ctx, modelsPath(p.Protocol), nil, &answer); err != nil {
		return nil, err
	}

	// The answer is a bare list, or an object with the list under one of two names.
	var lists struct{ Data, Models []servedModel }
	if err := json.Unmarshal(answer, &lists.Data); err != nil {
		wire.Unmarshal(answer, &lists)
	}
	var ids []string
	for _, m := range slices.Concat(lists.Data, lists.Models) {
		id := cmp.Or(m.ID, m.Slug, strings.TrimPrefix(m.Name, "models/"))
		if id != "" && m.isOffered() && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids, nil
}

// defaultModel returns the id of the model that a provider's user gets without naming one.
func (r *Router) defaultModel(ctx context.Context, p *Provider) (string, error) {
	if p.Main != "" {
		return p.Main, nil
	}
	if ids := r.configuredIDs(p); len(ids) == 1 {
		return ids[0], nil
	}

	ids, err := r.servedIDs(ctx, p)
	isOllama := p.Protocol == catalog.Ollama
	switch {
	case err != nil && (isOllama || p.Plan):
		return "", err
	case err != nil:
		return "", fmt.Errorf("name a model with --model, since none could be listed: %w", err)
	case isOllama:
		return r.firstToolCaller(ctx, p, ids)
	case len(ids) == 0:
		return "", fmt.Errorf("%s lists no model; name one with --model", p.Name)
	}
	return ids[0], nil
}

// firstToolCaller returns the first of an Ollama server's models that can call tools.
func (r *Router) firstToolCaller(ctx context.Context, p *Provider, ids []string) (string, error) {
	c, err := r.connect(p)
	if err != nil {
		return "", err
	}
	for _, id := range ids {
		c.Info.ID = id
		if _, callsTools, _ := ollama.Describe(ctx, c); callsTools {
			return id, nil
		}
	}
	return "", errors.New("the Ollama server has no model that can call tools; fetch one with `ollama pull`")
}
