package provider

import "github.com/exarch-go/exarch/event"

// A Model is what is known of one model at one provider.
type Model struct {
	Provider string
	ID       string
	// Listed is false for a model that the catalogue lacks: what follows is then
	// a guess, but for what the user's config says.
	Listed bool
	// Window and MaxOutput are in tokens.
	Window    int
	MaxOutput int
	Price     *Price // nil when unknown
	Images    bool
	Reasons   bool
	Searches  bool // the provider can search the web for it
	// Efforts has bit 1<<e set for each level e that the model takes by name.
	Efforts uint8
}

// Name is "provider/model".
func (m Model) Name() string { return m.Provider + "/" + m.ID }

// Nearest returns the model's closest level to e, the higher of two, and
// EffortAuto if it takes none by name.
func (m Model) Nearest(e Effort) Effort {
	if e == EffortAuto {
		return e
	}
	for step := range EffortMax {
		for _, level := range []Effort{e + step, e - step} {
			if level > EffortAuto && level <= EffortMax && m.Efforts&(1<<level) != 0 {
				return level
			}
		}
	}
	return EffortAuto
}

// A Price is in dollars for a million tokens.
type Price struct {
	Input, Output, CacheRead, CacheWrite float64
	// Search is in dollars for one web search.
	Search float64
	// A request with more than Above tokens of prompt is priced by Long, if set.
	Above int
	Long  *Price
}

// For returns the price that holds for a prompt of this many tokens.
func (p *Price) For(prompt int) *Price {
	for p.Long != nil && prompt > p.Above {
		p = p.Long
	}
	return p
}

// Cost is the price of some usage, in dollars.
func (p *Price) Cost(u event.Usage) float64 {
	rate := p.For(u.Prompt())
	tokens := float64(u.Input)*rate.Input + float64(u.Output)*rate.Output +
		float64(u.CacheRead)*rate.CacheRead + float64(u.CacheWrite)*rate.CacheWrite
	return tokens/1e6 + float64(u.Searches)*p.Search
}

// Metered reports whether spend limits can stop this model: its price is known, and not zero.
func (m Model) Metered() bool { return m.Price != nil && m.Price.Input+m.Price.Output > 0 }
