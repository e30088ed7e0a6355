package session

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/internal/agentkind"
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

// extensions are the functions that a shell gets from outside exarch: MCP servers and skills.
type extensions struct {
	servers *mcp.Servers
	skills  *skill.Library

	// These are set once there is a grant, which has to know of the skills first.
	kinds   agentkind.Kinds
	env     []string
	confirm func(context.Context, world.Item) bool
}

// loadExtensions finds the servers and skills, and starts none. Only full trust lets the project's own skills in.
// request is for the grant of the shell that will use them.
func (s *Setup) loadExtensions(
	place Place, request authorityRequest, router *route.Router, level trust.Level,
) *extensions {
	settings := request.settings
	report := request.report
	s.addServers(settings, report)
	s.withholdKeys(settings)

	e := &extensions{servers: s.newServers(place, request)}
	skills := skill.Options{
		Dirs:    place.Dirs,
		Version: s.Version,
		Session: request.session,
		Dir:     place.Root(),
		Warn:    func(text string) { report.warnf("%s", text) },
		Secret:  func(skill, name string) (string, error) { return s.skillSecret(settings, router, skill, name) },
		Env:     func() []string { return e.env },
		Confirm: func(ctx context.Context, item world.Item) bool { return e.confirm(ctx, item) },
	}
	skills.NoSnippets = !request.forModel
	if level == trust.Full {
		skills.Project = place.Project
	}
	e.skills = skill.Load(skills)
	return e
}

// loadKinds reads the definitions of sub-agents. Only full trust lets the project's own in.
func (s *Session) loadKinds(ctx context.Context) {
	project := ""
	if s.trust == trust.Full {
		project = s.Place.Project
	}
	kinds, problems := agentkind.Find(ctx, s.Authority.World, project, s.Place.Claude)
	for _, problem := range problems {
		s.reporter().warnf("%v", problem)
	}
	s.extensions.kinds = kinds
}

// UserServers returns the user's MCP servers. It needs no trust, and starts none.
func (s *Setup) UserServers(ctx context.Context) (*mcp.Servers, []config.Server, error) {
	settings, _, err := s.UserSettings(ctx)
	if err != nil {
		return nil, nil, err
	}
	s.withholdKeys(settings)
	return s.newServers(s.Place, s.plainRequest(settings)), settings.MCP, nil
}

func (s *Setup) newServers(place Place, request authorityRequest) *mcp.Servers {
	return mcp.New(mcp.Options{
		Servers: request.settings.MCP,
		Dirs:    place.Dirs,
		Project: place.Root(),
		Env:     s.Env,
		Version: s.Version,
		Offline: s.Model.Offline || s.Authority.Offline,
		Warn:    func(text string) { request.report.warnf("%s", text) },
		Watch:   watchTool,
		Confine: func(server config.Server, argv []string) (mcp.Sandbox, error) {
			return s.confineServer(request, server, argv)
		},
	})
}

// addServers adds the servers that the front end brings. One of the same name in the user's config wins.
func (s *Setup) addServers(settings *config.Config, report reporter) {
	for _, server := range s.Servers {
		if problem := server.Problem(); problem != "" {
			report.warnf("the MCP server %q is left out: %s", server.Name, problem)
			continue
		}
		hasSameName := func(own config.Server) bool { return own.Name == server.Name }
		if !slices.ContainsFunc(settings.MCP, hasSameName) {
			settings.MCP = append(settings.MCP, server)
		}
	}
}

// withholdKeys marks the keys of servers and skills as secrets, so that whatever they are called, no program gets them.
func (s *Setup) withholdKeys(settings *config.Config) {
	for _, server := range settings.MCP {
		s.Env.Key(server.TokenVar)
		s.Env.Key(server.SecretVar)
		for _, name := range server.HeaderVars {
			s.Env.Key(name)
		}
		for _, pair := range server.Env {
			name, value, _ := strings.Cut(pair, "=")
			if secret.IsCredential(name, value) {
				s.Env.Redactor().Add(name, value)
			}
		}
	}
	for _, names := range settings.SkillSecrets {
		for _, name := range names {
			s.Env.Key(name)
		}
	}
}

// skillSecret returns a variable that a skill asks for, or says why it may not have it.
func (s *Setup) skillSecret(settings *config.Config, router *route.Router, skill, name string) (string, error) {
	usesKey := func(p *route.Provider) bool { return p.KeyVar == name }
	switch {
	case !slices.Contains(settings.SkillSecrets[skill], name):
		return "", fmt.Errorf("the user's config does not list it under skills: [:, %s: [secrets: […]]]", skill)
	case slices.ContainsFunc(router.Providers(), usesKey):
		return "", errors.New("it is a provider's key, which no skill is given")
	case s.Env.Get(name) == "":
		return "", errors.New("it is not set")
	}
	return s.Env.Get(name), nil
}

// widen lets the grant read the copies of skills, if any skill needs one.
func (e *extensions) widen(flags policy.Flags, place Place) policy.Flags {
	if e.skills.Copies() == "" {
		return flags
	}
	return withSkillCopies(flags, place)
}

func withSkillCopies(flags policy.Flags, place Place) policy.Flags {
	copies := skill.CopiesDir(place.Dirs)
	if err := os.MkdirAll(copies, 0o700); err == nil {
		flags.AddDirs = append(slices.Clip(flags.AddDirs), copies+":ro")
	}
	return flags
}

// isExtensionName reports whether define could add a function of this name.
func isExtensionName(name string) bool {
	switch name {
	case "skill", "skill-list", "mcp-servers", "mcp-resources", "mcp-read":
		return true
	}
	return strings.HasPrefix(name, "skill__") || strings.HasPrefix(name, "mcp__")
}

func (e *extensions) define(shell *ral.Shell) {
	e.servers.Define(shell)
	e.skills.Define(shell)
}

// prompt tells the model which servers, skills and kinds of sub-agent there are.
func (e *extensions) prompt() string {
	return e.servers.Prompt() + e.skills.Prompt() + e.kinds.Prompt()
}

func (e *extensions) close() error {
	e.skills.Close()
	return e.servers.Close()
}
