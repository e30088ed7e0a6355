package exarch

import (
	"context"

	"github.com/exarch-go/exarch/internal/provider/route"
)

// Providers is the providers that the user can reach, their models, and the accounts that are stored for them.
// It is safe for concurrent use.
type Providers struct {
	setup  *Setup
	router *route.Router
}

// Providers returns the providers that the user's own config and options give. It needs no trust.
func (s *Setup) Providers(ctx context.Context) (*Providers, error) {
	_, router, err := s.inner.UserSettings(ctx)
	if err != nil {
		return nil, s.redacted(err)
	}
	return &Providers{setup: s, router: router}, nil
}

// Providers returns the session's providers.
func (s *Session) Providers() *Providers {
	return &Providers{setup: s.setup, router: s.inner.Models.Router}
}

// A Provider is a service that has models, as this user has it set up.
type Provider struct {
	Name     string
	Protocol string
	// Address is where requests go, without any password. It is empty if the one configured is not http or https.
	Address string
	// Declared says that the user's config names the provider.
	Declared bool

	// Access says how requests are authorised now, or what the provider still needs.
	Access Access
	// KeyVar is the environment variable for its key. It is empty if the provider takes none.
	KeyVar string
	// SignsIn says that the user signs in through a browser, and pays with their plan.
	SignsIn bool
	// Account names the stored account that is used, if Access is HasAccount.
	Account string
	// Ready says that it has a key or an account, or was declared to need none.
	Ready bool

	// UsualModel is the id of the model that its user gets by default, and CheapModel that of a good worker.
	// Either may be empty.
	UsualModel string
	CheapModel string
}

// Access says how a provider's requests are authorised, or why they cannot be yet.
type Access int

// The kinds of Access.
const (
	// NeedsKey is mended by Providers.SaveKey, or by setting the provider's KeyVar.
	NeedsKey Access = iota
	// NeedsSignIn is mended by Providers.BeginSignIn.
	NeedsSignIn
	// NeedsNothing is for a provider that takes no key, such as one on this machine.
	NeedsNothing
	// HasKey says that the key is in the environment, which comes before any stored account.
	HasKey
	// HasAccount says that a stored key or sign-in is used.
	HasAccount
)

// List returns the providers that exarch knows, and then those that the config adds.
func (p *Providers) List() (list []Provider) {
	for _, known := range p.router.Providers() {
		list = append(list, p.describe(known))
	}
	return list
}

// Find returns the provider that has this name.
func (p *Providers) Find(name string) (Provider, error) {
	known, err := p.router.Provider(name)
	if err != nil {
		return Provider{}, p.setup.redacted(err)
	}
	return p.describe(known), nil
}

func (p *Providers) describe(known *route.Provider) Provider {
	described := Provider{
		Name:       known.Name,
		Protocol:   known.Protocol,
		Declared:   known.Declared,
		KeyVar:     known.KeyVar,
		SignsIn:    known.Plan,
		Ready:      p.router.Ready(known),
		UsualModel: known.Main,
		CheapModel: known.Cheap,
	}
	if endpoint, err := known.Endpoint(); err == nil {
		described.Address = endpoint.Scheme + "://" + endpoint.Host + endpoint.Path
	}

	account := p.router.Account(known)
	switch {
	case known.HasKey():
		described.Access = HasKey
	case account != nil:
		described.Access = HasAccount
		described.Account = account.Name
	case known.Plan:
		described.Access = NeedsSignIn
	case known.KeyVar == "":
		described.Access = NeedsNothing
	}
	return described
}
