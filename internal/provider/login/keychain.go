package login

import (
	"errors"
	"runtime"

	"github.com/zalando/go-keyring"
)

// A Keychain holds secrets by name.
type Keychain interface {
	Get(name string) (string, error)
	Set(name, secret string) error
	Delete(name string) error
}

// SystemKeychain returns the platform's keychain, or nil where there is plainly none.
func SystemKeychain(getenv func(string) string) Keychain {
	desktop := runtime.GOOS == "darwin" || runtime.GOOS == "windows" || getenv("DBUS_SESSION_BUS_ADDRESS") != ""
	if !desktop || getenv("EXARCH_KEYCHAIN") == "off" {
		return nil
	}
	return systemKeychain{}
}

// keychainService is the name under which the keychain shows these secrets.
const keychainService = "exarch"

type systemKeychain struct{}

func (systemKeychain) Get(name string) (string, error) { return keyring.Get(keychainService, name) }
func (systemKeychain) Set(name, secret string) error {
	return keyring.Set(keychainService, name, secret)
}
func (systemKeychain) Delete(name string) error { return keyring.Delete(keychainService, name) }

// noKeychain stands in where there is no keychain. Everything asked of it fails.
type noKeychain struct{}

var errNoKeychain = errors.New("this session has no keychain")

func (noKeychain) Get(string) (string, error) { return "", errNoKeychain }
func (noKeychain) Set(string, string) error   { return errNoKeychain }
func (noKeychain) Delete(string) error        { return errNoKeychain }

func (s *Store) keychain() Keychain {
	if s.Keychain == nil {
		return noKeychain{}
	}
	return s.Keychain
}
