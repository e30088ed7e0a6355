package tasks

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/phrase"
)

// Each attempt stores only how it has fared itself. Their order is worked out whenever they are listed, so it needs no
// process of its own, and follows when one is dropped or is asked for more.

// An Attempt places a task among the tries at the same thing.
type Attempt struct {
	// Group is the id of the first, and IDs are those of all.
	Group string   `json:"group"`
	IDs   []string `json:"ids"`
	// Number counts from 1 to Of.
	Number int `json:"number"`
	Of     int `json:"of"`
	// Rank is 1 for the best, and 0 until all have ended and been compared. Why gives the reason.
	Rank int    `json:"rank,omitempty"`
	Why  string `json:"why,omitempty"`

	// Lines is how many lines it has added and removed.
	Lines int `json:"lines"`
	// Passes and Fails name the others' new tests that build with its code.
	Passes []string `json:"passes,omitempty"`
	Fails  []string `json:"fails,omitempty"`
	// Untried says that it has not been run under the others' tests as it is now.
	Untried bool `json:"untried,omitempty"`
	// Comparing says that its host is going to do that, once the others have ended.
	Comparing bool `json:"comparing,omitempty"`
	// HasEnded says that its first work is over, and with that its share in the limit on spending.
	HasEnded bool `json:"has_ended,omitempty"`
}

// ChangeAttempt changes a copy of the attempt, since others may have the status as it was.
// It does nothing for a task that is none.
func (s *Status) ChangeAttempt(change func(*Attempt)) {
	if s.Attempt != nil {
		s.Attempt = new(*s.Attempt)
		change(s.Attempt)
	}
}

// IsComparing reports whether the task has ended, and is yet to be run under the other attempts' tests.
func (s Status) IsComparing() bool { return s.Attempt != nil && s.Attempt.Comparing }

// Attempts returns a task with the other attempts at the same thing that are still there, ranked if they can be.
func (s Store) Attempts(status Status) []Status {
	if status.Attempt == nil {
		return []Status{status}
	}
	var folders []Folder
	for _, id := range status.Attempt.IDs {
		folders = append(folders, s.Folder(id))
	}
	return statusesOf(folders)
}

// rankAttempts gives each attempt in a group that has come to rest its Rank and Why.
func rankAttempts(statuses []Status) {
	groups := map[string][]Status{}
	for _, status := range statuses {
		if status.Attempt != nil {
			groups[status.Attempt.Group] = append(groups[status.Attempt.Group], status)
		}
	}
	isUnsettled := func(s Status) bool { return s.State.IsActive() || s.IsComparing() }
	for _, group := range groups {
		if slices.ContainsFunc(group, isUnsettled) {
			continue
		}
		slices.SortStableFunc(group, compareAttempts)
		for i, status := range group {
			status.Attempt.Rank = i + 1
			status.Attempt.Why = reasonFor(status)
		}
	}
}

// compareAttempts puts the better first.
func compareAttempts(a, b Status) int {
	return cmp.Or(
		cmp.Compare(standingOf(a), standingOf(b)),
		cmp.Compare(faultsOf(*a.Attempt), faultsOf(*b.Attempt)),
		cmp.Compare(a.Attempt.Lines, b.Attempt.Lines),
		cmp.Compare(a.Attempt.Number, b.Attempt.Number),
	)
}

// faultsOf counts the others' tests that an attempt fails. Not having been tried is worse than failing none.
func faultsOf(attempt Attempt) float64 {
	if attempt.Untried {
		return 0.5
	}
	return float64(len(attempt.Fails))
}

// A standing is how an attempt has ended. They are declared from the best to the worst.
type standing int

const (
	passed standing = iota
	noNewFailures
	needsReview
	unverified
	changedNothing
	failed
	unfinished
)

func standingOf(s Status) standing {
	switch {
	case s.Stop == event.StopUnverified:
		return failed
	case !s.Stop.IsFinished():
		return unfinished
	case len(s.Files) == 0:
		return changedNothing
	case s.Verification.Status == event.Passed:
		return passed
	case s.Verification.Status == event.NoNewFailures:
		return noNewFailures
	case s.Verification.Status == event.NeedsReview:
		return needsReview
	}
	return unverified
}

// reasonFor gives the facts by which an attempt is ranked, in the order in which they count.
func reasonFor(s Status) string {
	a := s.Attempt
	facts := []string{[...]string{
		passed:         "passed",
		noNewFailures:  "no new failures",
		needsReview:    "needs review",
		unverified:     "not verified",
		changedNothing: "changed nothing",
		failed:         "failed",
		unfinished:     "did not finish",
	}[standingOf(s)]}
	if len(s.Files) == 0 {
		return facts[0]
	}

	tried := len(a.Passes) + len(a.Fails)
	switch {
	case len(a.Fails) > 0:
		facts = append(facts, fmt.Sprintf("fails %d of the others' %s (%s)",
			len(a.Fails), phrase.Count(tried, "new test"), a.Fails[0]))
	case tried > 0:
		facts = append(facts, "passes the others' "+phrase.Count(tried, "new test"))
	case a.Untried && standingOf(s) != unfinished:
		facts = append(facts, "not tried under the others' tests")
	}
	return strings.Join(append(facts, phrase.Count(a.Lines, "line")+" changed"), "; ")
}
