package hook

import (
	"net/url"
	"strings"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/claude"
	"github.com/exarch-go/exarch/internal/rules"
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
	request := grant.Request{Kind: use.Effect.Kind, Target: use.Effect.Target}
	switch rule.Kind() {
	case claude.Running:
		request = grant.Request{Kind: grant.Exec, Args: use.argv, ByShell: true}
	case claude.Fetching:
		address, err := url.Parse(use.Effect.Target)
		if err != nil {
			return true
		}
		request = grant.Request{Kind: grant.Tool, Target: rules.Fetching(address.Hostname()).Target}
	case claude.Calling:
		request.Target = strings.Replace(strings.TrimPrefix(use.Tool, "mcp__"), "__", "/", 1)
		request.Kind = grant.Call
	}
	return rules.Names(rule, request, project, home)
}
