package claude

import (
	"fmt"
	"strings"
	"unicode"
)

// A Rule is one permission rule, or one entry in a list of tools: Tool, or Tool(Specifier).
type Rule struct {
	// Tool is a name such as Bash, Read or mcp__github__create_issue. It may have stars.
	Tool string
	// Specifier is empty for every use of the tool.
	Specifier string
}

// ParseRule reads a rule such as "Bash(npm run test:*)".
func ParseRule(text string) (Rule, error) {
	text = strings.TrimSpace(strings.ReplaceAll(text, "\u00a0", " "))
	tool, rest, hasSpecifier := strings.Cut(text, "(")
	specifier, isClosed := strings.CutSuffix(rest, ")")
	rule := Rule{Tool: strings.TrimSpace(tool), Specifier: strings.TrimSpace(specifier)}
	isForeign := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-*.:", r)
	}
	if rule.Tool == "" || strings.ContainsFunc(rule.Tool, isForeign) || hasSpecifier != isClosed {
		return Rule{}, fmt.Errorf("%.200q is not a rule; write one like Read(./.env) or Bash(git push *)", text)
	}
	if rule.Specifier == "*" && rule.Kind() != Reading && rule.Kind() != Editing {
		rule.Specifier = ""
	}
	return rule, nil
}

// String writes a rule as Claude Code does.
func (r Rule) String() string {
	if r.Specifier == "" {
		return r.Tool
	}
	return r.Tool + "(" + r.Specifier + ")"
}

// SplitRules splits a list at the commas and spaces that are outside parentheses.
func SplitRules(list string) []string {
	depth := 0
	return strings.FieldsFunc(list, func(r rune) bool {
		switch r {
		case '(':
			depth++
		case ')':
			depth = max(0, depth-1)
		}
		return depth == 0 && (r == ',' || unicode.IsSpace(r))
	})
}

// A Kind is what a tool does.
type Kind int

// The kinds of tool.
const (
	Other      Kind = iota // it has no counterpart here, or needs no authority
	Reading                // the specifier is a pattern of paths
	Editing                // likewise
	Running                // see [Rule.Command]
	Fetching               // see [Rule.Domain]
	Searching              // the web
	Calling                // see [Rule.MCP]
	Delegating             // the specifier names a kind of sub-agent
	UsingSkill             // the specifier names a skill
)

// Kind sorts a rule by its tool. It ignores case, so that a slip in a deny rule leaves nothing open.
func (r Rule) Kind() Kind {
	switch strings.ToLower(r.Tool) {
	case "read", "grep", "glob", "ls", "notebookread":
		return Reading
	case "edit", "write", "multiedit", "notebookedit":
		return Editing
	case "bash":
		return Running
	case "webfetch":
		return Fetching
	case "websearch":
		return Searching
	case "agent", "task":
		return Delegating
	case "skill", "slashcommand":
		return UsingSkill
	}
	if strings.HasPrefix(r.Tool, "mcp__") {
		return Calling
	}
	return Other
}

// Command returns the pattern of a Bash rule, in which a star is any text. The older ending ":*" becomes " *".
func (r Rule) Command() string {
	pattern := strings.NewReplacer(`\(`, "(", `\)`, ")").Replace(r.Specifier)
	if start, isPrefix := strings.CutSuffix(pattern, ":*"); isPrefix || pattern == "" {
		pattern = start + " *"
	}
	return strings.Join(strings.Fields(pattern), " ")
}

// Domain returns the pattern of hosts in a WebFetch rule, in lower case.
func (r Rule) Domain() string {
	domain := strings.TrimSpace(strings.TrimPrefix(r.Specifier, "domain:"))
	if _, rest, isURL := strings.Cut(domain, "://"); isURL {
		domain, _, _ = strings.Cut(rest, "/")
	}
	if domain == "" {
		return "*"
	}
	return strings.ToLower(strings.TrimSuffix(domain, "."))
}

// MCP returns the server and the tool that a rule names. Either may have stars, and a whole server's tool is "*".
func (r Rule) MCP() (server, tool string) {
	server, tool, _ = strings.Cut(strings.TrimPrefix(r.Tool, "mcp__"), "__")
	if tool == "" {
		tool = "*"
	}
	return server, tool
}
