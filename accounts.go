package exarch

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"

	"github.com/exarch-go/exarch/internal/provider/login"
	"github.com/exarch-go/exarch/internal/secret"
)

// ChatGPT is the provider that Providers.BeginSignIn signs in to.
const ChatGPT = login.ChatGPT

var (
	// ErrNotAKey is for text that Providers.SaveKey will not store.
	ErrNotAKey = errors.New("that is not a key, which is one word of ASCII; nothing was stored")
	// ErrPlanDeclined is for a sign-in in which the user did not let exarch use their plan.
	ErrPlanDeclined = errors.New("the use of your plan was not allowed")
)

// An Account is a stored key or sign-in. It holds no secret.
type Account struct {
	Provider string
	Name     string
	// InUse says that this is the account that its provider uses.
	InUse bool
	// PlanDeclined says that the user signed in, but did not let exarch use their plan.
	PlanDeclined bool

	// The secret is in the system keychain or else in File. With neither, the user has signed out.
	InKeychain bool
	File       string
}

func (p *Providers) accountOf(stored *login.Account) Account {
	account := Account{
		Provider:     stored.Provider,
		Name:         stored.Name,
		InUse:        stored.Active,
		PlanDeclined: stored.ClientID != "" && !stored.Plan,
		InKeychain:   stored.Place == login.InKeychain,
	}
	if stored.Place == login.InFile {
		account.File = p.router.Logins().Path()
	}
	return account
}

// Accounts lists the stored accounts, without touching the keychain.
func (p *Providers) Accounts() ([]Account, error) {
	stored, err := p.router.Logins().Accounts()
	var accounts []Account
	for _, one := range stored {
		accounts = append(accounts, p.accountOf(one))
	}
	return accounts, p.setup.redacted(err)
}

// SaveKey stores a provider's key, for sessions that are opened from now on. accountName may be empty.
func (p *Providers) SaveKey(ctx context.Context, providerName, accountName, key string) (Account, error) {
	key = strings.TrimSpace(key)
	if !secret.IsKey(key) {
		return Account{}, ErrNotAKey
	}
	stored, err := p.router.Logins().SaveKey(ctx, providerName, cmp.Or(accountName, "default"), secret.New(key))
	if err != nil {
		return Account{}, p.setup.redacted(err)
	}
	return p.accountOf(stored), nil
}

// UseAccount makes a stored account the one that its provider uses.
func (p *Providers) UseAccount(ctx context.Context, providerName, accountName string) error {
	return p.setup.redacted(p.router.Logins().Use(ctx, providerName, accountName))
}

// Logout forgets an account's secret, and revokes a sign-in. An empty accountName is the account in use.
// If the keychain or the provider could not be reached, leftover says what the user must still do.
func (p *Providers) Logout(ctx context.Context, providerName, accountName string) (_ Account, leftover, err error) {
	stored, leftover, err := p.router.Logins().Logout(ctx, providerName, accountName)
	if err != nil {
		return Account{}, nil, p.setup.redacted(err)
	}
	return p.accountOf(stored), p.setup.redacted(leftover), nil
}

// A SignIn is a sign-in with ChatGPT that waits for the user's browser.
type SignIn struct {
	// URL is the address for the user to open.
	URL string

	providers *Providers
	inner     *login.SignIn
}

// BeginSignIn starts to sign in with ChatGPT. If accountName is empty, the account is new and is named
// by its email address. The caller shows the URL, calls Finish, and must call Close.
func (p *Providers) BeginSignIn(ctx context.Context, accountName string) (*SignIn, error) {
	issuer := strings.TrimSuffix(p.setup.Getenv("EXARCH_CHATGPT_ISSUER"), "/")
	inner, err := p.router.Logins().BeginSignIn(ctx, cmp.Or(issuer, login.Issuer), accountName)
	if err != nil {
		return nil, p.setup.redacted(err)
	}
	return &SignIn{URL: inner.URL, providers: p, inner: inner}, nil
}

// Return takes the address that a browser on another machine ended at, which the user has pasted.
func (s *SignIn) Return(address string) error { return s.inner.Return(address) }

// Finish waits for the browser or for Return, and stores the account.
// With ErrPlanDeclined, the account is stored and returned, but is not in use.
func (s *SignIn) Finish(ctx context.Context) (Account, error) {
	stored, err := s.inner.Finish(ctx)
	if err != nil {
		return Account{}, s.providers.setup.redacted(err)
	}
	account := s.providers.accountOf(stored)
	if account.PlanDeclined {
		return account, ErrPlanDeclined
	}
	return account, nil
}

// Close stops waiting for the browser.
func (s *SignIn) Close() { s.inner.Close() }

// OpenBrowser tries to open an address in the user's browser. It may fail unnoticed, so show the address too.
func OpenBrowser(address string) { login.OpenBrowser(os.Getenv("BROWSER"), address) }
