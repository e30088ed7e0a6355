// Package registry knows the user's package registries, and stands between them and confined programs.
//
// A [Set] reads the registries, and their credentials, from the user's own settings. A [Relay] keeps a registry
// read-only, and adds the credential to reads under the registry's own path, so that no program ever holds it.
// Where a project names the address and the user has only the credential, there is an [Offer] for the user to answer.
package registry

import (
	"encoding/base64"
	"net/url"
	"strings"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/proxy"
)

// Placeholder stands in for a credential where a tool would stop without one.
const Placeholder = "withheld-by-exarch"

// A kind is a family of package managers, which share a protocol.
type kind string

const (
	npm    kind = "npm"
	python kind = "python"
	golang kind = "go"
	cargo  kind = "cargo"
	maven  kind = "maven"
	gems   kind = "gems"
)

// A registry is an address from which a package manager reads.
type registry struct {
	kind        kind
	url         *url.URL // without a user
	destination string   // its host and port, as a grant spells them
	credential  *credential
	// shape says which paths below url are the registry's own. Nil means all.
	shape func(rest string) bool
	// beside is set for a place where another registry, at this address, keeps its files.
	beside *url.URL
}

// A credential is a header that proves who the user is.
type credential struct {
	source        string // where the user keeps it, in words; empty if programs can read it themselves
	header, value string
	secrets       []string // the parts of it that no program may learn
	isNameOnly    bool
}

// parse returns the registry at a web address, with the credential that is written in it. It is nil for other text.
func parse(kind kind, address, source string) *registry {
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") {
		return nil
	}
	destination, err := grant.Destination(proxy.HostPort(u))
	if err != nil {
		return nil
	}
	r := &registry{kind: kind, destination: destination}
	r.url = &url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path, RawPath: u.RawPath}
	if u.User != nil {
		password, _ := u.User.Password()
		r.credential = basic(source, u.User.Username(), password)
	}
	return r
}

// basic returns the credential for a name and a password, or nil if there is neither.
// A name without a password is a token.
func basic(source, name, password string) *credential {
	if name == "" && password == "" {
		return nil
	}
	pair := name + ":" + password
	encoded := base64.StdEncoding.EncodeToString([]byte(pair))
	c := verbatim(source, "Authorization", "Basic "+encoded)
	c.isNameOnly = password == ""
	if password == "" || password == "x-oauth-basic" {
		c.secrets = append(c.secrets, name)
	} else {
		c.secrets = append(c.secrets, pair, password)
	}
	return c
}

func bearer(source, token string) *credential {
	if token == "" {
		return nil
	}
	return verbatim(source, "Authorization", "Bearer "+token)
}

// verbatim returns the credential that is a header's whole value, or nil if that is empty.
func verbatim(source, header, value string) *credential {
	words := strings.Fields(value)
	if len(words) == 0 {
		return nil
	}
	token := words[len(words)-1] // after a scheme, such as Bearer
	return &credential{source: source, header: header, value: strings.TrimSpace(value), secrets: []string{token}}
}

// hideWith passes on those secrets of a credential that are too long to be an ordinary word. Either may be nil.
func (c *credential) hideWith(hide func(name, value string)) {
	if c == nil || hide == nil {
		return
	}
	for _, secret := range c.secrets {
		if len(secret) >= longSecret {
			hide("registry credential", secret)
		}
	}
}

// at returns the place, at another path and with another shape, where r keeps its files.
func (r *registry) at(escapedPath string, shape func(rest string) bool) *registry {
	moved := *r
	moved.url = &url.URL{Scheme: r.url.Scheme, Host: r.url.Host, RawPath: escapedPath}
	moved.url.Path, _ = url.PathUnescape(escapedPath)
	moved.shape = shape
	moved.beside = r.url
	return &moved
}
