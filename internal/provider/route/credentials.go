package route

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/exarch-go/exarch/internal/provider/login"
	"github.com/exarch-go/exarch/internal/secret"
)

// HasKey reports whether the provider's key is in the environment.
func (p *Provider) HasKey() bool { return p.key.IsSet() }

// needsCredential reports whether the provider takes a key or a sign-in.
func (p *Provider) needsCredential() bool { return p.KeyVar != "" || p.Plan }

// Account returns the stored account that a provider would use, or nil. A key in the environment comes first.
func (r *Router) Account(p *Provider) *login.Account {
	if p.HasKey() || !p.needsCredential() {
		return nil
	}
	accounts, _ := r.accounts()
	for _, account := range accounts {
		if account.Provider == p.Name && account.Active {
			return account
		}
	}
	return nil
}

// Ready reports whether a provider has a key or an account, or was declared to need none.
func (r *Router) Ready(p *Provider) bool {
	if !p.needsCredential() {
		return p.Declared
	}
	return p.HasKey() || r.Account(p) != nil
}

// A keyFunc is a value for wire.Client's Key.
type keyFunc = func(ctx context.Context, refused secret.Value) (secret.Value, error)

// credential returns the function that gives a provider's key, and what to tell the user if that key is refused.
func (r *Router) credential(p *Provider) (key keyFunc, hint string, err error) {
	if p.HasKey() {
		key = func(context.Context, secret.Value) (secret.Value, error) { return p.key, nil }
		return key, "Check the key in " + p.KeyVar + ".", nil
	}
	if !p.needsCredential() {
		return nil, "This server wants a key: name its variable with `key: 'VAR'` in config.ral.", nil
	}
	account := r.Account(p)
	if account == nil {
		return nil, "", r.missingCredential(p)
	}
	hint = fmt.Sprintf("Run `exarch login %s --account %s` again.", p.Name, account.Name)
	return r.accountKey(p, account), hint, nil
}

// accountKey returns the function that gives a stored account's key or token, and tells the redactor of each.
func (r *Router) accountKey(p *Provider, account *login.Account) keyFunc {
	var fetch keyFunc
	if p.Plan {
		fetch = r.logins.AccessToken(account)
	} else {
		readOnce := sync.OnceValues(func() (secret.Value, error) { return r.logins.Key(account) })
		fetch = func(context.Context, secret.Value) (secret.Value, error) { return readOnce() }
	}
	return func(ctx context.Context, refused secret.Value) (secret.Value, error) {
		key, err := fetch(ctx, refused)
		r.options.Env.Redactor().Add(p.Name+"-key", key.Reveal())
		return key, err
	}
}

// missingCredential says why a provider has no key or account, and how to give it one.
func (r *Router) missingCredential(p *Provider) error {
	if _, err := r.accounts(); err != nil {
		return err
	}
	if p.Plan {
		return errors.New("no ChatGPT account is in use; run `exarch login chatgpt`")
	}
	advice := fmt.Sprintf("%s needs a key: set %s, or run `exarch login %[1]s`", p.Name, p.KeyVar)
	if p.Declared {
		advice += "; if the server takes none, add key: `none to its entry in config.ral"
	}
	return errors.New(advice)
}
