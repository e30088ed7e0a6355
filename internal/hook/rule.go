package hook

import (
	"encoding/json"
	"fmt"
	"strings"
)

// A rule is a guard that gives one answer to whatever its condition matches. Its command only prints that answer,
// so messages name it by the condition.

const ruleAnswerStart = `{"permissionDecision": `

// Rule returns the guard for some commands. The decision is deny or ask.
func Rule(condition, decision, reason string) Hook {
	quoted, _ := json.Marshal(reason) // a string always encodes
	answer := fmt.Sprintf(`%s%q, "permissionDecisionReason": %s}`, ruleAnswerStart, decision, quoted)
	return Hook{Event: PreToolUse, Matcher: toolBash, If: condition, Command: "printf", Args: []string{"%s", answer}}
}

// IsRule reports whether the hook is one that Rule could have made.
func (h Hook) IsRule() bool {
	printsAnswer := h.Command == "printf" && len(h.Args) == 2 && strings.HasPrefix(h.Args[1], ruleAnswerStart)
	return printsAnswer && h.If != ""
}
