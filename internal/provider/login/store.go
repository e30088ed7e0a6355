// Package login keeps what `exarch login` was given: API keys, and ChatGPT
// sign-ins with their tokens. The list of accounts is a private file. Each
// account's secret is in the system keychain, or in that file if there is none.
package login

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/exarch-go/exarch/internal/secret"
	"github.com/exarch-go/exarch/internal/state"
)

const storeVersion = 1

// A Store is the user's accounts. Several processes may share it.
type Store struct {
	Dir string
	// Keychain is where new secrets go, or nil for the file.
	Keychain Keychain
}

// An Account is one key or sign-in.
type Account struct {
	Provider string `json:"provider"`
	Name     string `json:"name"`
	Active   bool   `json:"active,omitempty"` // the one that its provider uses
	Place    Place  `json:"place,omitempty"`

	// A ChatGPT account's registration, which outlives signing out.
	Issuer   string `json:"issuer,omitempty"`
	ClientID string `json:"client_id,omitempty"`
	Subject  string `json:"subject,omitempty"`
	Plan     bool   `json:"plan,omitempty"` // whether the user allowed the use of their plan
}

// Place says where an account's secret is.
type Place string

// The places for a secret. An account that is signed out has none.
const (
	SignedOut  Place = ""
	InKeychain Place = "keychain"
	InFile     Place = "file"
)

// secretName returns the name under which the account's secret is stored.
func (a *Account) secretName() string { return a.Provider + "/" + a.Name }

// contents is what the file of accounts holds.
type contents struct {
	Version  int               `json:"version"`
	HostID   string            `json:"host_id,omitempty"`
	Accounts []*Account        `json:"accounts"`
	Secrets  map[string]string `json:"secrets,omitempty"`
}

// find returns a provider's account of that name or, for "", the active one.
func (c *contents) find(provider, name string) *Account {
	for _, a := range c.Accounts {
		matches := a.Name == name || (name == "" && a.Active)
		if a.Provider == provider && matches {
			return a
		}
	}
	return nil
}

// activate makes an account the only active one of its provider.
func (c *contents) activate(account *Account) {
	for _, a := range c.Accounts {
		if a.Provider == account.Provider {
			a.Active = a == account
		}
	}
}

// Path returns the file of accounts.
func (s *Store) Path() string { return filepath.Join(s.Dir, "accounts.json") }

func (s *Store) file() state.File {
	return state.File{
		Path:     s.Path(),
		LockPath: filepath.Join(s.Dir, "accounts.lock"),
		Version:  storeVersion,
		Remedy:   "move it away and run `exarch login` again",
		Editable: true,
		Secret:   true,
	}
}

func emptyContents() *contents { return &contents{Version: storeVersion, Secrets: map[string]string{}} }

func (c *contents) isValid() bool {
	return c.Version == storeVersion && c.Secrets != nil && !slices.Contains(c.Accounts, nil)
}

func (s *Store) read() (*contents, error) {
	c := emptyContents()
	if err := s.file().Read(c); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if !c.isValid() {
		return nil, s.file().Damaged()
	}
	return c, nil
}

// update runs change with other processes kept out, and saves what it did, even if it then failed.
func (s *Store) update(ctx context.Context, change func(*contents) error) error {
	c := emptyContents()
	var changeErr error
	err := s.file().Update(ctx, c, func() error {
		if !c.isValid() {
			return s.file().Damaged()
		}
		changeErr = change(c)
		return nil
	})
	return errors.Join(changeErr, err)
}

// putSecret stores an account's secret in the keychain. If that is locked, absent or too small, it uses the file.
func (s *Store) putSecret(c *contents, a *Account, text string) {
	if err := s.keychain().Set(a.secretName(), text); err == nil {
		a.Place = InKeychain
		delete(c.Secrets, a.secretName())
		return
	}
	s.deleteSecret(c, a)
	a.Place = InFile
	c.Secrets[a.secretName()] = text
}

// deleteSecret signs an account out. The error says that the keychain may still hold the secret.
func (s *Store) deleteSecret(c *contents, a *Account) (err error) {
	if a.Place == InKeychain {
		err = s.keychain().Delete(a.secretName())
	}
	a.Place = SignedOut
	delete(c.Secrets, a.secretName())
	return err
}

func (s *Store) getSecret(c *contents, a *Account) (string, error) {
	if a.Place != InKeychain {
		return c.Secrets[a.secretName()], nil
	}
	text, err := s.keychain().Get(a.secretName())
	if err != nil {
		advice := fmt.Sprintf("unlock it, or run `exarch login %s` again", a.Provider)
		return "", fmt.Errorf("cannot read %s from the keychain: %w; %s", a.secretName(), err, advice)
	}
	return text, nil
}

// Accounts lists the accounts, without touching the keychain.
func (s *Store) Accounts() ([]*Account, error) {
	c, err := s.read()
	if err != nil {
		return nil, err
	}
	return c.Accounts, nil
}

// SaveKey stores an API key, and makes it the one that its provider uses.
func (s *Store) SaveKey(ctx context.Context, provider, name string, key secret.Value) (a *Account, err error) {
	err = s.update(ctx, func(c *contents) error {
		a = c.find(provider, name)
		if a == nil {
			a = &Account{Provider: provider, Name: name}
			c.Accounts = append(c.Accounts, a)
		}
		s.putSecret(c, a, key.Reveal())
		c.activate(a)
		return nil
	})
	return a, err
}

// Key returns a stored API key.
func (s *Store) Key(a *Account) (secret.Value, error) {
	c, err := s.read()
	if err != nil {
		return secret.Value{}, err
	}
	a = c.find(a.Provider, a.Name)
	if a == nil {
		return secret.Value{}, errors.New("the stored key has been removed; run `exarch login`")
	}
	text, err := s.getSecret(c, a)
	return secret.New(text), err
}

// Use makes an account the one that its provider uses.
func (s *Store) Use(ctx context.Context, provider, name string) error {
	return s.update(ctx, func(c *contents) error {
		a := c.find(provider, name)
		if a == nil {
			return noAccount(provider, name)
		}
		c.activate(a)
		return nil
	})
}

func noAccount(provider, name string) error {
	if name == "" {
		return fmt.Errorf("nothing is stored for %s; `exarch accounts` lists what is", provider)
	}
	return fmt.Errorf("%s has no account named %q; `exarch accounts` lists them", provider, name)
}

// Logout forgets an account's secret: the active account's, if name is "". A
// sign-in is revoked too. leftover says what could not be done beyond this file.
func (s *Store) Logout(ctx context.Context, provider, name string) (a *Account, leftover, err error) {
	err = s.update(ctx, func(c *contents) error {
		a = c.find(provider, name)
		if a == nil {
			return noAccount(provider, name)
		}
		if a.ClientID != "" && a.Place != SignedOut {
			leftover = s.revoke(ctx, c, a)
		}
		if err := s.deleteSecret(c, a); err != nil {
			advice := fmt.Errorf("remove %s from the keychain yourself: %w", a.secretName(), err)
			leftover = errors.Join(leftover, advice)
		}
		if a.ClientID == "" {
			c.Accounts = slices.DeleteFunc(c.Accounts, func(other *Account) bool { return other == a })
		}
		// No other account takes over: which one is billed is the user's choice.
		a.Active = false
		return nil
	})
	return a, leftover, err
}
