package exarch

import (
	"context"
	"slices"
	"sync"

	"github.com/exarch-go/exarch/internal/provider"
	"github.com/exarch-go/exarch/internal/provider/route"
)

// ErrNoModel is the cause of a ModelError for a user who has set up no provider at all.
var ErrNoModel = route.ErrNoModel

// A Model is what is known of one model at one provider.
type Model struct {
	Provider string
	ID       string
	// Window is how many tokens the model can take in.
	Window int
	// Price is nil if it is unknown.
	Price *Price
	// Metered says that the price is known and not zero, so that spending limits can stop the model.
	Metered bool

	// Images says that the model is known to see images, Reasons that it thinks
	// before it answers, and Searches that its provider can search the web for it.
	Images   bool
	Reasons  bool
	Searches bool

	// Effort is how hard it is asked to think. Only Session.Model sets it.
	Effort string
}

// A Price is in dollars for a million tokens.
type Price struct {
	Input      float64
	Output     float64
	CacheRead  float64
	CacheWrite float64
	// DearerAbove, unless it is zero, is the number of tokens in a prompt above which higher prices hold.
	DearerAbove int
}

// Name returns "provider/model".
func (m Model) Name() string { return provider.Model{Provider: m.Provider, ID: m.ID}.Name() }

func modelOf(m provider.Model) Model {
	return Model{
		Provider: m.Provider,
		ID:       m.ID,
		Window:   m.Window,
		Price:    priceOf(m.Price),
		Metered:  m.Metered(),
		Images:   m.Listed && m.Images,
		Reasons:  m.Reasons,
		Searches: m.Searches,
	}
}

func priceOf(p *provider.Price) *Price {
	if p == nil {
		return nil
	}
	price := &Price{Input: p.Input, Output: p.Output, CacheRead: p.CacheRead, CacheWrite: p.CacheWrite}
	if p.Long != nil {
		price.DearerAbove = p.Above
	}
	return price
}

// Models lists a provider's models from the built-in catalogue. The provider is asked instead if the catalogue has
// none, or if live is set. If asking fails, the models that the config names are returned with the error.
func (p *Providers) Models(ctx context.Context, providerName string, live bool) ([]Model, error) {
	known, err := p.router.Provider(providerName)
	if err != nil {
		return nil, p.setup.redacted(err)
	}
	listed, err := p.router.Models(ctx, known, live)
	var models []Model
	for _, model := range listed {
		models = append(models, modelOf(model))
	}
	return models, p.setup.redacted(err)
}

// FindModel returns the model that "provider/model", or an id alone, stands for.
// For "" it returns the one that a session would start with.
func (p *Providers) FindModel(ctx context.Context, name string) (Model, error) {
	var client provider.Client
	var err error
	if name == "" {
		client, err = p.router.Main(ctx)
	} else {
		client, err = p.router.Named(ctx, name)
	}
	if err != nil {
		return Model{}, p.setup.redacted(err)
	}
	return modelOf(client.Model()), nil
}

// SaveModel makes "provider/model" the model of later sessions whose options and config choose none.
// If the config chooses another, which comes first, it returns that one's name.
func (p *Providers) SaveModel(name string) (overriddenBy string, err error) {
	if configured := p.router.Configured(); configured != name {
		overriddenBy = configured
	}
	return overriddenBy, p.setup.redacted(p.router.Save(name))
}

// Model describes the model of the agent that talks to the user.
func (s *Session) Model() Model {
	model := modelOf(s.inner.Models.Current())
	model.Effort = s.inner.Models.Router.Effort().String()
	return model
}

// Efforts lists the levels that Options.Effort and SetEffort take.
func Efforts() (levels []string) {
	for effort := provider.EffortAuto; effort <= provider.EffortMax; effort++ {
		levels = append(levels, effort.String())
	}
	return levels
}

// SetEffort changes how hard the models think, for the rest of this run.
func (s *Session) SetEffort(ctx context.Context, level string) error {
	return s.exclusively(ctx, func(ctx context.Context) error { return s.inner.Models.SetEffort(ctx, level) })
}

// SwitchModel has another model take over the conversation.
func (s *Session) SwitchModel(ctx context.Context, name string) error {
	return s.exclusively(ctx, func(ctx context.Context) error { return s.inner.Models.Switch(ctx, name) })
}

// UsableModels lists the models that SwitchModel could take, the present one first.
// A provider that has not answered when ctx ends is left out.
func (s *Session) UsableModels(ctx context.Context) []Model {
	providers := s.Providers()
	current := s.Model()
	all := providers.router.Providers()

	lists := make([][]Model, len(all))
	var asking sync.WaitGroup
	for i, known := range all {
		isFreeAndLocal := known.IsLocal() && known.KeyVar == ""
		isSetUp := providers.router.Ready(known) || known.Name == current.Provider
		if isFreeAndLocal || (isSetUp && !s.setup.inner.Model.Offline) {
			asking.Go(func() { lists[i], _ = providers.Models(ctx, known.Name, false) })
		}
	}
	asking.Wait()

	isCurrent := func(model Model) bool { return model.Name() == current.Name() }
	others := slices.DeleteFunc(slices.Concat(lists...), isCurrent)
	return slices.Insert(others, 0, current)
}
