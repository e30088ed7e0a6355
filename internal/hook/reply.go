package hook

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/exarch-go/exarch/internal/phrase"
	"github.com/exarch-go/exarch/ral/diag"
)

// statusBlocks is the exit status by which a hook says no.
const statusBlocks = 2

// A reply is what one hook answered.
type reply struct {
	hook Hook
	// failure says why there is no answer.
	failure error

	blocks bool
	asks   bool
	reason string // for either of those
	// halts says that the hook wants the task to end.
	halts      bool
	haltReason string

	context string         // for the model
	message string         // for the user
	updated map[string]any // the tool's input, as the hook would have it
}

// decision is the JSON that a hook may print.
type decision struct {
	Continue          *bool  `json:"continue"`
	StopReason        string `json:"stopReason"`
	SystemMessage     string `json:"systemMessage"`
	Decision          string `json:"decision"`
	Reason            string `json:"reason"`
	AdditionalContext string `json:"additionalContext"`
	// Scripts often put these at the top, where they were meant just as well.
	permission
	Specific struct {
		permission
		AdditionalContext string                             `json:"additionalContext"`
		UpdatedInput      map[string]any                     `json:"updatedInput"`
		Decision          struct{ Behavior, Message string } `json:"decision"`
	} `json:"hookSpecificOutput"`
}

type permission struct {
	Permission       string `json:"permissionDecision"`
	PermissionReason string `json:"permissionDecisionReason"`
}

// readReply makes sense of how a hook ended, and of what it printed.
func readReply(h Hook, status int, stdout, stderr string) reply {
	stdout = strings.TrimSpace(stdout)
	stderr = strings.TrimSpace(stderr)
	r := reply{hook: h}
	printed, err := findDecision(stdout)
	if printed != nil {
		err = r.take(printed)
		stdout = ""
	}
	switch {
	case status == statusBlocks:
		r.blocks = true
		r.reason = cmp.Or(stderr, r.reason, stdout)
	case r.blocks || r.halts:
		r.reason = cmp.Or(r.reason, stderr)
	case status != 0:
		return reply{hook: h, failure: exitFailure(status, cmp.Or(stderr, stdout))}
	case err != nil:
		return reply{hook: h, failure: err}
	case printed == nil && (h.Event == SessionStart || h.Event == UserPromptSubmit):
		r.context = stdout
	}
	return r
}

func exitFailure(status int, output string) error {
	if output == "" {
		return fmt.Errorf("it exited with status %d", status)
	}
	// The end of a traceback names the cause.
	const lastLines = 10
	lines := strings.Split(output, "\n")
	lines = lines[max(0, len(lines)-lastLines):]
	return fmt.Errorf("it exited with status %d: %s", status, strings.Join(lines, "\n"))
}

// findDecision returns nil for plain text. Lines that come before the JSON, as from a version manager, are passed over.
// Broken JSON is an error if it was meant as a decision, since that may have been to block.
func findDecision(stdout string) (*decision, error) {
	start := strings.Index("\n"+stdout, "\n{")
	if start < 0 {
		return nil, nil
	}
	text := stdout[start:]
	decides := phrase.Mentions(text,
		`"decision"`, `"permissionDecision"`, `"hookSpecificOutput"`, `"continue"`,
		`'decision'`, `'permissionDecision'`)
	if start > 0 && !decides {
		return nil, nil
	}
	var d decision
	err := json.Unmarshal([]byte(text), &d)
	switch {
	case err == nil:
		return &d, nil
	case !decides:
		return nil, nil
	}
	const shown = 200
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return nil, fmt.Errorf("the field `%s` of the JSON that it printed cannot be a %s", wrong.Field, wrong.Value)
	}
	return nil, fmt.Errorf("it printed JSON that is not valid (%w): %s", err, diag.Clip(text, shown))
}

// take fills in a reply from a hook's JSON. An `allow` changes nothing: only the grant and the user allow.
func (r *reply) take(d *decision) error {
	r.halts = d.Continue != nil && !*d.Continue
	r.haltReason = d.StopReason
	r.message = d.SystemMessage
	r.context = cmp.Or(d.Specific.AdditionalContext, d.AdditionalContext)
	r.updated = d.Specific.UpdatedInput
	r.reason = cmp.Or(d.Specific.PermissionReason, d.Specific.Decision.Message, d.PermissionReason, d.Reason)
	for _, word := range []string{d.Specific.Permission, d.Specific.Decision.Behavior, d.Permission, d.Decision} {
		switch strings.ToLower(word) {
		case "deny", "block":
			r.blocks = true
		case "ask", "defer":
			r.asks = true
		case "", "allow", "approve", "continue":
		default:
			return fmt.Errorf("its decision %q is none of allow, ask, deny and block", word)
		}
	}
	return nil
}

// objection says why a hook stands in the way of what it guards, or is "".
func (r reply) objection() string {
	switch {
	case r.failure != nil && r.hook.Event.Guards() && !r.hook.FailOpen:
		return fmt.Sprintf("%s failed, and a guard that fails blocks: %v", r.hook, r.failure)
	case r.blocks:
		return r.says(r.reason)
	case r.halts:
		return r.says(r.haltReason)
	}
	return ""
}

// says puts the hook's name before its words.
func (r reply) says(words string) string {
	return fmt.Sprintf("%s says: %s", r.hook, cmp.Or(words, "no, and gives no reason"))
}
