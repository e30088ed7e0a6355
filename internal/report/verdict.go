package report

import (
	"fmt"

	"github.com/exarch-go/exarch/event"
)

// These are the words for verify commands, and for what they come to.

// Verb says what a run of a command of the user's is for.
func Verb(v event.Verify) string {
	if v.Check {
		return "check"
	}
	switch v.Extra {
	case event.Again:
		return "verify again"
	case event.Baseline:
		return "before the change"
	case event.AsWritten:
		return "the tests as they were"
	case event.OldCode:
		return "new tests on the old code"
	case event.Rival:
		return "another attempt's tests"
	}
	return "verify"
}

// Outcome says how a run ended, in a few words.
func Outcome(verdict *event.Verdict) string {
	switch {
	case verdict.Status == 0:
		return "passed"
	case verdict.Tests != nil && verdict.Tests.Failed > 0:
		return Count(verdict.Tests.Failed, "test") + " failed"
	}
	return "failed"
}

// Comparison is one line for an extra run. It names the command, since it may end in the middle of other work.
func Comparison(verdict *event.Verdict) string {
	return fmt.Sprintf("%s: %s · %s", Verb(verdict.Verify), verdict.Command, Outcome(verdict))
}

// Status words the status of a verification.
func Status(status string) string {
	switch status {
	case event.NoNewFailures:
		return "verification found no new failures"
	case event.NeedsReview:
		return "verification needs review"
	}
	return "verification " + status
}
