package config

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A Proposal is what a repository's config asks for.
type Proposal struct {
	Model         string
	Roles         map[string]string
	Verify, Check []string
	Setup         []string
	Limits        map[string]float64
	Other         []string // keys that a repository has no say in
}

// LoadProposal evaluates a repository's config, which the user must have trusted.
func LoadProposal(ctx context.Context, name, source string) (*Proposal, error) {
	d, err := evaluate(ctx, name, source, "["+sharedSchema+", ...: Any]")
	if err != nil {
		return nil, err
	}
	p := &Proposal{
		Model:  d.top.text("model"),
		Roles:  d.top.table("roles").texts(),
		Verify: d.commands("verify"),
		Check:  d.commands("check"),
		Setup:  d.commands("setup"),
		Limits: d.limits(),
	}
	for key := range d.top.All() {
		if !slices.Contains(sharedKeys(), key) {
			p.Other = append(p.Other, key)
		}
	}
	return p, d.err
}

// A Review says, for the user, what became of each thing proposed.
type Review struct{ Applied, Ignored []string }

func (r *Review) apply(format string, args ...any) {
	r.Applied = append(r.Applied, fmt.Sprintf(format, args...))
}

func (r *Review) ignore(format string, args ...any) {
	r.Ignored = append(r.Ignored, fmt.Sprintf(format, args...))
}

// Accept adds a proposal's commands to the user's own, and lowers limits.
func (c *Config) Accept(p *Proposal) (r Review) {
	for _, command := range p.Verify {
		r.apply("verify %s", command)
	}
	for _, command := range p.Check {
		r.apply("check %s", command)
	}
	for _, command := range p.Setup {
		r.apply("setup %s", command)
	}
	c.Setup = Distinct(slices.Concat(c.Setup, p.Setup))
	c.Verify = Distinct(slices.Concat(c.Verify, p.Verify))
	c.Check = Distinct(slices.Concat(c.Check, p.Check))

	for _, name := range slices.Sorted(maps.Keys(p.Limits)) {
		if limit := p.Limits[name]; limit <= c.Limits.get(name) {
			c.Limits.set(name, limit)
			r.apply("%s limit %v", name, limit)
		} else {
			r.ignore("`limits` `%s` is ignored: a repository may lower a limit, but not raise it", name)
		}
	}
	for _, key := range p.Other {
		r.ignore("`%s` is ignored: a repository may set only %s", key, strings.Join(sharedKeys(), ", "))
	}
	return r
}

// AcceptModels takes each proposed model that stays with the provider that the
// user would have had. providerOf names that for a role, or for "", the main model.
func (c *Config) AcceptModels(p *Proposal, providerOf func(role string) string) (r Review) {
	accept := func(role, key, model string) (string, bool) {
		provider := providerOf(role)
		proposed, _, namesProvider := strings.Cut(model, "/")
		if provider == "" || (namesProvider && proposed != provider) {
			r.ignore("`%s` is ignored: a repository cannot change the provider", key)
			return "", false
		}
		model = provider + "/" + strings.TrimPrefix(model, provider+"/")
		r.apply("%s %s", key, model)
		return model, true
	}
	// The result is built in a copy, so that providerOf goes on seeing the user's own choices.
	models := c.Models
	models.Roles = map[string]string{}
	maps.Copy(models.Roles, c.Models.Roles)
	if p.Model != "" {
		if model, ok := accept("", "model", p.Model); ok {
			models.Model = model
		}
	}
	for _, role := range slices.Sorted(maps.Keys(p.Roles)) {
		if model, ok := accept(role, "roles "+role, p.Roles[role]); ok {
			models.Roles[role] = model
		}
	}
	c.Models = models
	return r
}
