package session

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/internal/config"
	"github.com/exarch-go/exarch/internal/mcp"
	"github.com/exarch-go/exarch/internal/policy"
	"github.com/exarch-go/exarch/internal/provider/route"
	"github.com/exarch-go/exarch/internal/secret"
	"github.com/exarch-go/exarch/internal/skill"
	"github.com/exarch-go/exarch/internal/trust"
	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/sandbox/world"
)

// abilities are what a shell gets from outside exarch: MCP servers and skills.
type abilities struct {
	servers *mcp.Servers
	skills  *skill.Library

	// These are set once there is an authority, which has to know of the skills first.
	env     []string
	confirm func(context.Context, world.Item) bool
}

type abilityOptions struct {
	place   Place
	config  *config.Config
	router  *route.Router
	env     *secret.Env
	trust   trust.Level
	version string
	offline bool
	warn    func(string)
}

func newAbilities(o abilityOptions) *abilities {
	a, project := &abilities{}, ""
	if o.trust == trust.Full {
		project = o.place.Project
	}
	for _, server := range o.config.MCP {
		o.env.Key(server.TokenVar) // whatever it is called, no program gets it
		o.env.Key(server.SecretVar)
		for _, pair := range server.Env {
			if name, value, _ := strings.Cut(pair, "="); secret.IsCredential(name, value) {
				o.env.Redactor().Add(name, value)
			}
		}
	}
	for _, names := range o.config.SkillSecrets {
		for _, name := range names {
			o.env.Key(name)
		}
	}
	a.servers = mcp.New(mcp.Options{
		Servers: o.config.MCP,
		Dirs:    o.place.Dirs,
		Project: o.place.Root(),
		Env:     o.env,
		Version: o.version,
		Offline: o.offline,
		Warn:    o.warn,
	})
	a.skills = skill.Load(skill.Options{
		Dirs:    o.place.Dirs,
		Project: project,
		Version: o.version,
		Dir:     o.place.Root(),
		Warn:    o.warn,
		Secret:  o.secret,
		Env:     func() []string { return a.env },
		Confirm: func(ctx context.Context, item world.Item) bool { return a.confirm(ctx, item) },
	})
	return a
}

func (o abilityOptions) secret(skill, name string) (string, error) {
	switch {
	case !slices.Contains(o.config.SkillSecrets[skill], name):
		return "", fmt.Errorf("the user's config does not list it under skills: [:, %s: [secrets: […]]]", skill)
	case slices.ContainsFunc(o.router.Providers(), func(p *route.Provider) bool { return p.KeyVar == name }):
		return "", errors.New("it is a provider's key, which no skill is given")
	case o.env.Get(name) == "":
		return "", errors.New("it is not set")
	}
	return o.env.Get(name), nil
}

// widen lets the grant read the copies of skills.
func (a *abilities) widen(flags policy.Flags) policy.Flags {
	if copies := a.skills.Copies(); copies != "" && os.MkdirAll(copies, 0o700) == nil {
		flags.AddDirs = append(slices.Clip(flags.AddDirs), copies+":ro")
	}
	return flags
}

func (a *abilities) define(shell *ral.Shell) {
	a.servers.Define(shell)
	a.skills.Define(shell)
}

func (a *abilities) prompt() string { return a.servers.Prompt() + a.skills.Prompt() }

func (a *abilities) close() error {
	if a == nil {
		return nil
	}
	a.skills.Close()
	return a.servers.Close()
}

func (s *Session) addServers() {
	for _, server := range s.opts.Servers {
		if problem := server.Problem(); problem != "" {
			s.warnf("the MCP server %q is left out: %s", server.Name, problem)
		} else if !slices.ContainsFunc(s.config.MCP, func(own config.Server) bool { return own.Name == server.Name }) {
			s.config.MCP = append(s.config.MCP, server)
		}
	}
}

// Skills is the session's skills, for a front end to offer as commands.
func (s *Session) Skills() *skill.Library { return s.abilities.skills }

// UserServers returns the user's MCP servers. It needs no trust, and starts none.
func UserServers(ctx context.Context, place Place, env *secret.Env, version string) (*mcp.Servers, []config.Server, error) {
	s := &Session{opts: Options{Place: place, Env: env, Version: version}}
	if _, err := s.configure(ctx, trust.Decision{}); err != nil {
		return nil, nil, err
	}
	return mcp.New(mcp.Options{
		Servers: s.config.MCP,
		Dirs:    place.Dirs,
		Project: place.Root(),
		Env:     env,
		Version: version,
	}), s.config.MCP, nil
}
