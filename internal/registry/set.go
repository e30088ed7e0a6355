package registry

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/proxyenv"
)

// A User is whose settings are read. Nothing that it leads to may be an agent's work, but what ReadAny returns.
type User struct {
	Frame grant.Frame
	// Names are those of all the user's variables, and Getenv reads them, be they withheld from programs or not.
	Names  []string
	Getenv func(name string) string
	// IsOwn reports whether a path exists, and no agent could have chosen it or written there.
	IsOwn func(path string) bool
	// ReadAny returns the text of a small file, or nothing.
	ReadAny func(path string) string
	// LookPath finds one of the user's own programs, and Ask returns what one prints when run outside the project.
	LookPath func(name string) string
	Ask      func(name string, args ...string) string
	// GoSetting returns what `go env` would.
	GoSetting func(name string) string
	// Certificates lists more files of authorities that the user trusts.
	Certificates func() []string
	// Hide, if set, has a secret redacted wherever it may turn up.
	Hide func(name, value string)
	// Memory is a file, out of agents' reach, in which to keep what the programs said. It may be empty.
	Memory string
}

// A Set is one user's registries. It looks at nothing until it is asked, and is safe for concurrent use.
type Set struct {
	user User
	// written are those in the user's files and variables, which are quick to read and have all the credentials.
	written func() *reader
	// recalled and asked are those that only the user's programs know, as they were lately and as they are.
	recalled, asked func() []*registry
	authorities     func() proxyenv.Authorities
	downloads       sync.Map // where each Cargo index keeps its crates, by its address
}

// NewSet returns the registries of a user.
func NewSet(user User) *Set {
	s := &Set{user: user}
	s.written = sync.OnceValue(s.readSettings)
	s.recalled = sync.OnceValue(s.recall)
	s.asked = sync.OnceValue(s.askPrograms)
	s.authorities = sync.OnceValue(s.readAuthorities)
	return s
}

func (s *Set) readSettings() *reader {
	r := &reader{User: s.user}
	r.npm()
	r.yarn()
	r.pip()
	r.uv()
	r.golang()
	r.cargo()
	r.maven()
	r.gradle()
	r.gems()
	for _, found := range r.found {
		found.credential.hideWith(r.Hide)
	}
	return r
}

// Has reports whether a host:port is a registry's. It runs the user's programs only if it must.
func (s *Set) Has(destination string) bool {
	isThere := func(r *registry) bool { return r.destination == destination }
	if strings.HasPrefix(destination, "localhost:") { // no program's default, and a database should not wait for them
		return slices.ContainsFunc(s.written().found, isThere)
	}
	return s.has(isThere)
}

// IsOnlyGos reports whether a host:port is a registry's for Go alone, as far as is known yet.
func (s *Set) IsOnlyGos(destination string) bool {
	isOthers := func(r *registry) bool { return r.destination == destination && r.kind != golang }
	isGos := func(r *registry) bool { return r.destination == destination && r.kind == golang }
	return s.has(isGos) && !slices.ContainsFunc(s.written().found, isOthers)
}

func (s *Set) has(match func(*registry) bool) bool {
	return slices.ContainsFunc(s.written().found, match) ||
		slices.ContainsFunc(s.recalled(), match) ||
		slices.ContainsFunc(s.asked(), match)
}

// Hosts lists the host:port of every registry, sorted.
func (s *Set) Hosts() []string {
	var hosts []string
	for _, r := range slices.Concat(s.written().found, s.asked()) {
		hosts = append(hosts, r.destination)
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

// A reader collects what one pass over settings finds.
type reader struct {
	User
	found       []*registry
	authorities []string // files of certificates that the settings name
	inline      []string // certificates that are written in them
	bundles     []string // variables that override a setting which names authorities
	needed      []string // variables with credentials, without which a tool would stop
}

// add keeps a registry, unless it is nil.
func (r *reader) add(registries ...*registry) {
	for _, found := range registries {
		if found != nil {
			r.found = append(r.found, found)
		}
	}
}

// read returns the text of one of the user's own files, or nothing.
func (r *reader) read(path string) string {
	if !r.IsOwn(path) {
		return ""
	}
	return r.ReadAny(path)
}

// trust notes a file of certificates that a setting names, and the variables that override the setting.
func (r *reader) trust(path string, variables ...string) {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		path = r.home(rest)
	}
	if path != "" {
		r.authorities = append(r.authorities, path)
		r.bundles = append(r.bundles, variables...)
	}
}

func (r *reader) home(path string) string { return filepath.Join(r.Frame.Home, path) }

func (r *reader) config(path string) string { return filepath.Join(r.Frame.Anchor("xdg-config"), path) }

// setting returns the value of a variable, or else a default.
func (r *reader) setting(name, otherwise string) string { return cmp.Or(r.Getenv(name), otherwise) }

// short spells a path as the user would.
func (r *reader) short(path string) string {
	if rest, ok := strings.CutPrefix(path, r.Frame.Home+string(filepath.Separator)); ok {
		return "~/" + rest
	}
	return path
}
