package route

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/internal/provider"
	"github.com/exarch-go/exarch/internal/provider/catalog"
	"github.com/exarch-go/exarch/internal/provider/ollama"
	"github.com/exarch-go/exarch/internal/provider/wire"
	"github.com/exarch-go/exarch/internal/state"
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
		ids, err = r.served(ctx, p)
	}
	ids = append(ids, r.configured(p)...)
	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		e := r.lookUp(choice{p, id})
		if c, _ := r.connect(p); c != nil && p.Protocol == catalog.Ollama {
			c.Info = e.Model
			e.Model, _, _ = ollama.Describe(ctx, c)
		}
		m, bad := r.override(e.Model, e.Protocol)
		models = append(models, m)
		err = errors.Join(err, bad)
	}
	return models, err
}

// configured lists the ids of a provider's models that config describes.
func (r *Router) configured(p *Provider) (ids []string) {
	for _, name := range slices.Sorted(maps.Keys(r.options.Config.Models)) {
		if id, ok := strings.CutPrefix(name, p.Name+"/"); ok {
			ids = append(ids, id)
		}
	}
	return ids
}

// served asks a provider for its models, in its own order.
func (r *Router) served(ctx context.Context, p *Provider) ([]string, error) {
	c, err := r.connect(p)
	if err != nil {
		return nil, err
	}
	path := cmp.Or(map[string]string{
		catalog.Ollama:    "/api/tags",
		catalog.Anthropic: "/models?limit=1000",
		catalog.Gemini:    "/models?pageSize=1000",
	}[p.Protocol], "/models")
	var answer json.RawMessage
	if err := c.Ask(ctx, path, nil, &answer); err != nil {
		return nil, err
	}
	type model struct {
		ID, Slug, Name, Visibility string
		Remote                     string `json:"remote_host"`
	}
	var lists struct{ Data, Models []model }
	if json.Unmarshal(answer, &lists.Data) != nil {
		wire.Unmarshal(answer, &lists)
	}
	var ids []string
	for _, m := range append(lists.Data, lists.Models...) {
		id := cmp.Or(m.ID, m.Slug, strings.TrimPrefix(m.Name, "models/"))
		// Ollama lists its cloud's models too, and those are never chosen for the user.
		if id != "" && cmp.Or(m.Visibility, "list") == "list" && m.Remote == "" && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids, nil
}

// usualModel is the model that a provider's user gets without naming one.
func (r *Router) usualModel(ctx context.Context, p *Provider) (string, error) {
	if p.Main != "" {
		return p.Main, nil
	}
	if ids := r.configured(p); len(ids) == 1 {
		return ids[0], nil
	}
	ids, err := r.served(ctx, p)
	if err != nil {
		if p.Protocol == catalog.Ollama || p.Plan {
			return "", err
		}
		return "", fmt.Errorf("name a model with --model, since none could be listed: %w", err)
	}
	if p.Protocol != catalog.Ollama {
		if len(ids) == 0 {
			return "", fmt.Errorf("%s lists no model; name one with --model", p.Name)
		}
		return ids[0], nil
	}
	c, _ := r.connect(p)
	for _, c.Info.ID = range ids {
		if _, tools, _ := ollama.Describe(ctx, c); tools {
			return c.Info.ID, nil
		}
	}
	return "", errors.New("the Ollama server has no model that can call tools; fetch one with `ollama pull`")
}

const savedVersion = 1

type savedChoice struct {
	Version int    `json:"version"`
	Model   string `json:"model"`
}

func (r *Router) savedFile() state.File {
	return state.File{Path: filepath.Join(r.options.StateDir, "model.json"), Version: savedVersion}
}

// saved returns the model that the user last chose to keep, or "".
func (r *Router) saved() string {
	var choice savedChoice
	if err := r.savedFile().Read(&choice); err != nil || choice.Version != savedVersion {
		return ""
	}
	return choice.Model
}

// Save keeps "provider/model" as the choice of later sessions whose flags and config make none.
func (r *Router) Save(name string) error {
	return r.savedFile().Write(savedChoice{Version: savedVersion, Model: name})
}

// Configured is the model that config chooses, or "".
func (r *Router) Configured() string { return r.options.Config.Model }
