package agent

// This file holds the root agent's result to the form that the user has asked for.

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/value"
)

// mustFit reports whether the task's result is checked. A plan is for the user to read, and so is not.
func (t *task) mustFit() bool {
	return t.opts.CheckResult != nil && t.agent.isRoot() && !t.agent.Planning()
}

// resultFits sends a result that does not fit back to the model, until it has had its chances.
func (t *task) resultFits() (bool, error) {
	if !t.mustFit() {
		return true, nil
	}
	mismatch, err := t.checkLastReply()
	if err != nil {
		return false, err
	}
	if mismatch == nil {
		t.mismatches = 0
		t.hasResult = true
		return true, nil
	}

	const maxShown = 2000
	reason := diag.Clip(t.journal.log.Sanitize(mismatch.Error()), maxShown)
	t.mismatches++
	if t.mismatches > maxNudges {
		return false, fmt.Errorf("the model's result did not fit the schema, %d times in a row: %s",
			t.mismatches, reason)
	}
	return false, t.journal.nudge("Your result does not fit the JSON Schema: " + reason +
		"\nGive it again, whole, with exarch-agents `reply VALUE or as a message that is only its JSON.")
}

// checkLastReply says how the model's last reply fails to fit. That is its closing words if it has any, and otherwise
// the answer that its calls have just given. An earlier answer never stands in for it.
func (t *task) checkLastReply() (mismatch, err error) {
	if t.prose != "" {
		answer, mismatch := decodeProse(t.prose)
		if mismatch != nil {
			return mismatch, nil
		}
		if err := recordAnswer(t.journal, answer); err != nil {
			return nil, err
		}
	}
	// It is checked as the user would get it, which is after redaction.
	var end event.End
	if mismatch := putAnswer(t.journal, &end); mismatch != nil {
		return mismatch, nil
	}
	return t.opts.CheckResult(end.Value), nil
}

// decodeProse reads closing words that are only JSON, perhaps in a fence.
func decodeProse(prose string) (value.Value, error) {
	text := strings.TrimSpace(prose)
	if fenced, hasFence := strings.CutPrefix(text, "```"); hasFence {
		_, text, _ = strings.Cut(strings.TrimSuffix(fenced, "```"), "\n")
	}
	answer, err := ral.DecodeJSON(text)
	switch {
	case err == nil:
		return answer, nil
	case json.Valid([]byte(text)):
		return nil, fmt.Errorf("it is JSON that exarch cannot hold exactly: %w", err)
	case strings.HasPrefix(text, "{") || strings.HasPrefix(text, "["):
		return nil, fmt.Errorf("it is not a JSON value: %w", err)
	}
	return nil, errors.New("it is not a JSON value")
}
