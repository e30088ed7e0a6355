package registry

import (
	"regexp"
	"strings"
	"sync"

	"github.com/exarch-go/exarch/internal/phrase"
)

// isSecretName reports whether a property or a header, by its name, holds a credential.
func isSecretName(name string) bool {
	name = strings.ToLower(name)
	return phrase.Mentions(name, "passw", "passphrase", "token", "secret", "credential", "authorization", "apikey") ||
		hasSuffix(name, "key", "pass", "pwd", "auth", ".pat", "_pat", ".login", "headervalue")
}

var userInAddress = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(//)[^/\s]*@`) })

// A Guess reports whether a setting looks like a credential, by more than this package knows.
type Guess func(name, value string) bool

// withoutSecret returns a property's value, or as much of it as is no credential.
func (guess Guess) withoutSecret(name, value string) string {
	isSwitch := value == "" || value == "true" || value == "false"
	if isSwitch {
		return value
	}
	value = userInAddress().ReplaceAllString(value, "$1")
	holdsOne := phrase.Mentions(strings.ToLower(value), "password=", "token=", "secret=", "private key")
	if holdsOne || isSecretName(name) || guess(name, value) {
		return Placeholder
	}
	return value
}
