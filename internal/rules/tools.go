package rules

import (
	"slices"
	"strings"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/claude"
	"github.com/exarch-go/exarch/sandbox/world"
)

func use(tool, subject string) world.Effect {
	return world.Effect{Kind: world.Tool, Target: claude.Rule{Tool: tool, Specifier: subject}.String()}
}

// Fetching is the effect of using `fetch` on a host.
func Fetching(host string) world.Effect { return use("WebFetch", host) }

// Searching is the effect of letting the provider search the web.
func Searching() world.Effect { return use("WebSearch", "") }

// Delegating is the effect of starting a sub-agent. Its kind may be empty.
func Delegating(kind string) world.Effect { return use("Agent", kind) }

// UsingSkill is the effect of the model's reading a skill.
func UsingSkill(name string) world.Effect { return use("Skill", name) }

// matcher returns the test of whether a rule forbids a request that is not about a file.
// In doubt, it does: a command is matched in each of its forms.
func matcher(r grant.Request, home string) func(claude.Rule) bool {
	if r.Kind != grant.Exec && r.Kind != grant.Outside {
		return func(rule claude.Rule) bool { return names(rule, r) }
	}
	var lines []string
	if r.ByShell {
		lines = forms(r.Args)
	}
	return func(rule claude.Rule) bool {
		if len(lines) == 0 || rule.Kind() != claude.Running {
			return false
		}
		pattern := rule.Command()
		fits := func(line string) bool { return fitsCommand(pattern, line, home) }
		return slices.ContainsFunc(lines, fits) || matchPipeline(pattern, r, home) != nil
	}
}

// names reports whether a rule is about the MCP tool, or the function of the shell's, that a request is for.
func names(rule claude.Rule, r grant.Request) bool {
	switch r.Kind {
	case grant.Call:
		server, tool, _ := strings.Cut(r.Target, "/")
		wantedServer, wantedTool := rule.MCP()
		isMCP := rule.Kind() == claude.Calling && !isSkillsTool(r)
		return isMCP && fitsName(wantedServer, server) && fitsName(wantedTool, tool)
	case grant.Tool:
		used, err := claude.ParseRule(r.Target)
		if err != nil || used.Kind() != rule.Kind() {
			return false
		}
		if rule.Kind() == claude.Fetching {
			return grant.MatchesStars(rule.Domain(), used.Domain())
		}
		return rule.Specifier == "" || slices.ContainsFunc(strings.Split(rule.Specifier, ","), func(name string) bool {
			name = strings.TrimSuffix(strings.TrimSuffix(name, ":*"), " *") // the arguments are not judged
			return fitsName(strings.Trim(name, " /"), used.Specifier)
		})
	}
	return false
}

func isSkillsTool(r grant.Request) bool { return strings.HasPrefix(r.Target, "skill:") }

// fitsName ignores case and punctuation, which each agent mends in a name in its own way.
func fitsName(pattern, name string) bool {
	plain := strings.NewReplacer("-", "_", ".", "_", " ", "_")
	return grant.MatchesStars(plain.Replace(strings.ToLower(pattern)), plain.Replace(strings.ToLower(name)))
}
