package hook

import (
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/internal/claude"
)

// A condition is a hook's `if`. The zero value always holds.
type condition struct{ rule claude.Rule }

func parseCondition(text string) (condition, error) {
	if text == "" {
		return condition{}, nil
	}
	rule, err := claude.ParseRule(text)
	return condition{rule: rule}, err
}

// holds reports whether a use is one that the rule names.
func (c condition) holds(use Use, project, home string) bool {
	rule := c.rule
	switch {
	case rule.Tool == "":
		return true
	case rule.Kind() != claude.Rule{Tool: use.Tool}.Kind():
		return false
	}
	switch rule.Kind() {
	case claude.Running:
		return runsCommand(use.argv, rule.Command())
	case claude.Reading, claude.Editing:
		return rule.Specifier == "" || matchesPath(rule.Specifier, use.file(), project, home)
	case claude.Fetching:
		address, err := url.Parse(use.Effect.Target)
		return err != nil || matchesStars(rule.Domain(), strings.ToLower(address.Hostname()))
	}
	server, tool := rule.MCP()
	return matchesStars("mcp__"+server+"__"+tool, use.Tool)
}

// runsCommand looks at a command under its program's bare name too, and at those in the text that it gives a shell.
func runsCommand(argv []string, pattern string) bool {
	if len(argv) == 0 {
		return false
	}
	for _, program := range []string{argv[0], filepath.Base(argv[0])} {
		line := strings.Join(append([]string{program}, argv[1:]...), " ")
		// The space lets "git push *" take a plain "git push".
		if matchesStars(pattern, line) || matchesStars(pattern, line+" ") {
			return true
		}
	}
	isShell := slices.Contains([]string{"sh", "bash", "dash", "zsh"}, filepath.Base(argv[0]))
	if !isShell || len(argv) < 3 || !strings.HasSuffix(argv[1], "c") {
		return false
	}
	isMatch := func(inner []string) bool { return runsCommand(inner, pattern) }
	return slices.ContainsFunc(commandsIn(argv[2], "", ""), isMatch)
}

// matchesStars matches a whole text with a pattern in which a star is any text.
func matchesStars(pattern, text string) bool {
	expression := strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*")
	matches, _ := regexp.MatchString("(?s)^"+expression+"$", text)
	return matches
}

// matchesPath reads a pattern as in .gitignore, but that // starts it at the root and ~/ at home.
func matchesPath(pattern, path, project, home string) bool {
	start := project
	if rest, ok := strings.CutPrefix(pattern, "//"); ok {
		start = "/"
		pattern = rest
	} else if rest, ok := strings.CutPrefix(pattern, "~/"); ok {
		start = home
		pattern = rest
	} else if !strings.Contains(strings.TrimSuffix(pattern, "/"), "/") {
		pattern = "**/" + pattern
	}
	wildcards := strings.NewReplacer(`\*\*/`, "(.*/)?", `\*\*`, ".*", `\*`, "[^/]*", `\?`, "[^/]")
	expression := wildcards.Replace(regexp.QuoteMeta(filepath.ToSlash(filepath.Join(start, pattern))))
	matches, _ := regexp.MatchString("(?s)^"+expression+"(/|$)", filepath.ToSlash(path))
	return matches
}
