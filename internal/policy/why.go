package policy

import (
	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/sandbox/world"
)

// Why is the grant's decision on an effect, explained for the user.
type Why struct {
	Effect  world.Effect `json:"effect"`
	Verdict string       `json:"verdict"`
	Reason  string       `json:"reason"`
	Rule    string       `json:"rule,omitempty"`
	Layer   string       `json:"layer,omitempty"`
	Remedy  string       `json:"remedy,omitempty"`
}

// Why explains what would become of an effect.
func (a *Authority) Why(effect world.Effect) (Why, error) {
	request, decision, err := a.World.Judge(effect)
	if err != nil {
		return Why{}, err
	}
	why := Why{Effect: effect, Reason: decision.Reason(request), Rule: decision.Rule, Layer: decision.Layer}
	if a.World.HasYes(request, decision) {
		decision.Verdict = grant.Allow
		why.Reason += ", and has it: see `exarch policy list`"
	}
	why.Verdict = decision.Verdict.String()
	why.Remedy = a.World.Remedy(request, decision)
	return why, nil
}
