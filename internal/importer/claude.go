package importer

import (
	"slices"
	"strings"

	"github.com/exarch-go/exarch/grant"
)

// readClaudeState reads ~/.claude.json. That also has the user's sign-in, which no field here takes.
func (s *survey) readClaudeState(from source) error {
	var file struct {
		MCPServers object
		Projects   map[string]struct {
			MCPServers             object
			AllowedTools           []string
			DisabledMCPServers     []string
			DisabledMcpjsonServers []string
		}
	}
	if err := s.readJSON(from, &file); err != nil {
		return err
	}
	s.addServers(from, file.MCPServers, s.claudeServer)
	for _, path := range sortedKeys(file.Projects) {
		project := file.Projects[path]
		if real := grant.RealPath(path); real != "" && (real == s.Project || real == s.Config.InheritedFrom) {
			here := source{path: from.path, project: s.Project}
			s.declined = slices.Concat(s.declined, project.DisabledMCPServers, project.DisabledMcpjsonServers)
			s.addServers(here, project.MCPServers, s.claudeServer)
			s.addRules(here, project.AllowedTools)
		} else if len(project.MCPServers) > 0 {
			s.omit(from, "the servers of other projects", "run 'exarch import' in each")
		}
	}
	return nil
}

// readServerFile reads .mcp.json.
func (s *survey) readServerFile(from source) error {
	var file object
	if err := s.readJSON(from, &file); err != nil {
		return err
	}
	// An editor's file calls them servers, and a plugin's has them at the top.
	servers := file
	for _, key := range []string{"servers", "mcpServers"} {
		if file[key] != nil {
			servers = nil
			s.decode(from, "`"+key+"`", file[key], &servers)
		}
	}
	delete(servers, "$schema")
	s.addServers(from, servers, s.claudeServer)
	return nil
}

func (s *survey) readClaudeSettings(from source) error {
	var file object
	if err := s.readJSON(from, &file); err != nil {
		return err
	}
	take := func(key string, into any) bool { return s.decode(from, "`"+key+"`", file[key], into) }

	var declined []string
	take("disabledMcpjsonServers", &declined)
	s.declined = append(s.declined, declined...)
	var areHooksOff bool
	take("disableAllHooks", &areHooksOff)
	if areHooksOff {
		s.hooksOff = s.short(from.path)
	}
	var hooks object
	take("hooks", &hooks)
	if len(hooks) > 0 && s.hooksOff != "" {
		s.omit(from, "its hooks", s.hooksOff+" turns hooks off")
	} else {
		s.addHooks(from, hooks)
	}

	var permissions struct {
		Allow, AdditionalDirectories []string
		DefaultMode                  string
	}
	take("permissions", &permissions)
	s.addRules(from, permissions.Allow)
	for _, dir := range permissions.AdditionalDirectories {
		s.addDir(from, "the folder "+dir, dir, true)
	}
	if mode := permissions.DefaultMode; mode == "plan" || mode == "bypassPermissions" {
		s.omit(from, "the mode "+mode, "that is chosen for each run, with --plan, --yes or --base")
	}
	var sandbox struct {
		Network struct{ AllowedDomains []string }
	}
	take("sandbox", &sandbox)
	for _, host := range sandbox.Network.AllowedDomains {
		s.addHost(from, "the domain "+host, host)
	}

	var model string
	var env map[string]scalar
	take("model", &model)
	take("env", &env)
	s.addClaudeModel(from, model, env)
	s.omitOtherSettings(from, file, env)
	return nil
}

// omitOtherSettings names those that run code or give access. The rest are about Claude Code's own looks and habits.
func (s *survey) omitOtherSettings(from source, file object, env map[string]scalar) {
	const signIn = "exarch takes no other product's sign-in; use 'exarch login'"
	reasons := map[string]string{
		"apiKeyHelper":        signIn,
		"awsAuthRefresh":      signIn,
		"awsCredentialExport": signIn,
		"enabledPlugins":      "exarch has no plugins; copy the skills and hooks that you need",
		"fileSuggestion":      "exarch lists files itself",
		"statusLine":          "exarch draws its own",
		"mcpServers":          "Claude Code does not read servers from this file either; they go in .mcp.json",
	}
	for _, key := range sortedKeys(reasons) {
		if raw := file[key]; raw != nil && string(raw) != "{}" {
			s.omit(from, "`"+key+"`", reasons[key])
		}
	}
	isAboutModels := func(name string) bool {
		return name == "ANTHROPIC_BASE_URL" || name == "ANTHROPIC_MODEL"
	}
	if names := slices.DeleteFunc(sortedKeys(env), isAboutModels); len(names) > 0 {
		s.omit(from, "the variables "+strings.Join(names, ", "), "export those that you need in your shell")
	}
}
