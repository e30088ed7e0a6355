package exarch

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/policy"
	"github.com/exarch-go/exarch/ral/value"
	"github.com/exarch-go/exarch/sandbox/world"
)

// DefaultProfile is the profile of an Authority that names none.
const DefaultProfile = policy.DefaultProfile

// Profiles lists the values of Authority.Base.
func Profiles() []string { return policy.Profiles() }

// Sandboxes lists the values of Authority.Sandbox.
func Sandboxes() []string { return policy.Sandboxes() }

// AskAbout lists the values of Authority.Ask.
func AskAbout() []string { return policy.AskAbout() }

// ProfileSource returns the ral source of one of the Profiles.
func ProfileSource(name string) (string, error) { return policy.ProfileSource(name) }

// DenyingGrant returns the source of a grant that shuts out some absolute paths, for a file in Authority.Restrict.
func DenyingGrant(paths ...string) string {
	var places []string
	for _, path := range paths {
		places = append(places, "`absolute "+value.Quote(path))
	}
	return "return [fs: [deny: [" + strings.Join(places, ", ") + "]]]\n"
}

// Policy is Session.Policy for the grant that a session would have once the project is trusted. It needs no trust.
func (s *Setup) Policy(ctx context.Context) (string, error) {
	authority, err := s.inner.UserAuthority(ctx)
	if err != nil {
		return "", s.redacted(err)
	}
	defer authority.Close()
	return s.Redact(authority.Show()), nil
}

// An Effect is something that a program does, such as reading a file. Its Kind prints as a word, such as "read".
type Effect = world.Effect

// A Ruling is what the grant says of one effect, and why.
type Ruling struct {
	Effect Effect `json:"effect"`
	// Verdict is "allow", "ask" or "deny".
	Verdict string `json:"verdict"`
	Reason  string `json:"reason"`
	// Rule is the rule that decides, and Layer the part of the grant that has it.
	Rule  string `json:"rule,omitempty"`
	Layer string `json:"layer,omitempty"`
	// Remedy says how the user could allow the effect.
	Remedy string `json:"remedy,omitempty"`
}

// Allowed reports whether the effect would happen with no question asked.
func (r Ruling) Allowed() bool { return r.Verdict == grant.Allow.String() }

// Judge says what the grant that Policy shows would do about an effect. kind is read, write, exec, connect or mcp.
// target is as a person would type it, so a path may be relative and a host may be a URL.
func (s *Setup) Judge(ctx context.Context, kind, target string) (Ruling, error) {
	effect, err := parseEffect(kind, target, s.inner.Place.Dir)
	if err != nil {
		return Ruling{}, err
	}
	authority, err := s.inner.UserAuthority(ctx)
	if err != nil {
		return Ruling{}, s.redacted(err)
	}
	defer authority.Close()

	why, err := authority.Why(effect)
	if err != nil {
		return Ruling{}, s.redacted(fmt.Errorf("%s: %w", target, err))
	}
	return Ruling(why), nil
}

func parseEffect(kind, target, dir string) (Effect, error) {
	switch kind {
	case "net", "host":
		kind = "connect"
	case "run":
		kind = "exec"
	}
	effect := Effect{Target: target}
	if err := effect.Kind.UnmarshalText([]byte(kind)); err != nil {
		return Effect{}, err
	}

	switch effect.Kind {
	case world.Read, world.Write, world.Chdir:
		if !filepath.IsAbs(target) {
			// Join would drop "link/..", which the kernel does not.
			effect.Target = dir + string(filepath.Separator) + target
		}
	case world.Connect, world.Fetch:
		effect.Target = hostAndPort(target)
	case world.Push:
		if !strings.HasPrefix(target, "refs/") {
			effect.Target = "refs/heads/" + target
		}
	}
	return effect, nil
}

// hostAndPort takes a host or a URL, and adds the usual port if it has none.
func hostAndPort(target string) string {
	port := "443"
	if address, err := url.Parse(target); err == nil && strings.Contains(target, "://") {
		target = address.Host
		if address.Scheme == "http" {
			port = "80"
		}
	}
	if _, _, err := net.SplitHostPort(target); err == nil {
		return target
	}
	return net.JoinHostPort(strings.Trim(target, "[]"), port)
}
