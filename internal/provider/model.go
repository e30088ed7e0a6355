package provider

import "github.com/exarch-go/exarch/event"

// A Model is what is known of one model at one provider.
type Model struct {
	Provider string
	ID       string
	// Listed is false for a model that the catalogue lacks. The fields below are then guesses, unless the user's
	// config sets them.
	Listed bool
	// Window and MaxOutput are in tokens.
	Window    int
	MaxOutput int
	Price     *Price // nil when unknown
	Images    bool   // it reads images
	Reasons   bool   // it can think before it answers
	Searches  bool   // the provider can search the web for it
	// Efforts holds the levels that the model takes by name. EffortSet makes such a set.
	Efforts uint8
}

// EffortSet returns the value of Model.Efforts for these levels: one bit for each.
func EffortSet(levels ...Effort) uint8 {
	var set uint8
	for _, level := range levels {
		set |= 1 << level
	}
	return set
}

// Name returns "provider/model".
func (m Model) Name() string { return m.Provider + "/" + m.ID }

// Nearest returns the model's level that is closest to the wanted one, or the higher of two that are as close. It
// returns EffortAuto if the model takes no level by name.
func (m Model) Nearest(wanted Effort) Effort {
	if wanted == EffortAuto {
		return EffortAuto
	}
	for distance := range EffortMax {
		if higher := wanted + distance; m.takes(higher) {
			return higher
		}
		if lower := wanted - distance; m.takes(lower) {
			return lower
		}
	}
	return EffortAuto
}

func (m Model) takes(level Effort) bool {
	return level > EffortAuto && level <= EffortMax && m.Efforts&EffortSet(level) != 0
}

// Metered reports whether spend limits can stop this model: its price is known, and not zero.
func (m Model) Metered() bool { return m.Price != nil && m.Price.Input+m.Price.Output > 0 }

// TokensPerPrice is the number of tokens that a Price is quoted for.
const TokensPerPrice = 1e6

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
	return tokens/TokensPerPrice + float64(u.Searches)*p.Search
}
