package agent

// This file holds the root agent's result to the form that the user has asked for.

import (
	"errors"
	"fmt"
	"strings"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/ral"
	"github.com/exarch-go/exarch/ral/diag"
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
	if err := t.takeProseAsAnswer(); err != nil {
		return false, err
	}
	mismatch := t.mismatch()
	if mismatch == nil {
		t.mismatches = 0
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

// takeProseAsAnswer records closing words that are only JSON, perhaps in a fence, as the answer.
func (t *task) takeProseAsAnswer() error {
	text := strings.TrimSpace(t.prose)
	if fenced, hasFence := strings.CutPrefix(text, "```"); hasFence {
		_, text, _ = strings.Cut(strings.TrimSuffix(fenced, "```"), "\n")
	}
	answer, err := ral.DecodeJSON(text)
	if err != nil {
		return nil
	}
	return recordAnswer(t.journal, answer)
}

// mismatch checks the answer as the user would get it, which is after redaction.
func (t *task) mismatch() error {
	if !t.journal.now().answered {
		return errors.New("it is not a JSON value")
	}
	var end event.End
	if err := putAnswer(t.journal, &end); err != nil {
		return err
	}
	return t.opts.CheckResult(end.Value)
}
