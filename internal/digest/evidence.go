package digest

import (
	"slices"

	"github.com/exarch-go/exarch/event"
)

// addVerification sums up the tasks' verifications. Each was compared with the files as its own task found them,
// so what one task broke, or changed in the tests, looks old to the next.
func (r *Report) addVerification(tasks []*task) {
	var sum event.Verification
	var broken []string
	var last *task
	wasDoubted, hasGap := false, false
	for _, t := range tasks {
		if !t.wasVerified() {
			if t.changedFiles() {
				last = nil
				hasGap = true
			}
			continue
		}
		v := t.end().Verification
		last = t
		broken = union(broken, v.NewFailures)
		sum.Fixed = union(sum.Fixed, v.Fixed)
		sum.Flaky = union(sum.Flaky, v.Flaky)
		sum.TestsChanged = union(sum.TestsChanged, v.TestsChanged)
		sum.TestsRemoved = union(sum.TestsRemoved, v.TestsRemoved)
		sum.TestFiles = union(sum.TestFiles, v.TestFiles)
		sum.Doubts = union(sum.Doubts, v.Doubts)
		sum.NewTests = append(sum.NewTests, v.NewTests...)
		wasDoubted = wasDoubted || v.Status == event.NeedsReview
		hasGap = hasGap || (v.Status == event.Failed && !v.Compared)
	}

	sum.Status = event.Skipped
	r.Runs = []Run{}
	if last != nil {
		r.Runs = append(r.Runs, last.runs...)
		conclude(&sum, last.end().Verification, broken)
	} else {
		sum.Fixed = nil
	}
	if hasGap && sum.Status == event.NoNewFailures {
		sum.Doubts = append(sum.Doubts, "What already failed may have been broken by an earlier task.")
		wasDoubted = true
	}
	if wasDoubted && (sum.Status == event.Passed || sum.Status == event.NoNewFailures) {
		sum.Status = event.NeedsReview
	}
	r.Verification = sum.WithLists()
}

// conclude takes the last verification into the sum. broken are the tests that any task newly failed.
func conclude(sum *event.Verification, last event.Verification, broken []string) {
	sum.Status = last.Status
	sum.Commands = last.Commands
	sum.Unaffected = last.Unaffected
	sum.Compared = last.Compared

	failing := union(last.NewFailures, last.AlreadyFailing)
	sum.AlreadyFailing = without(last.AlreadyFailing, broken)
	sum.NewFailures = without(failing, sum.AlreadyFailing)
	sum.Fixed = without(sum.Fixed, union(broken, failing))
	if len(sum.NewFailures) > 0 {
		sum.Status = event.Failed
	}
}

// union keeps the order of its lists.
func union(first, second []string) []string { return slices.Concat(first, without(second, first)) }

// without returns each name of a list once, but for those that are left out.
func without(names, leftOut []string) (rest []string) {
	seen := map[string]bool{}
	for _, name := range leftOut {
		seen[name] = true
	}
	for _, name := range names {
		if !seen[name] {
			seen[name] = true
			rest = append(rest, name)
		}
	}
	return rest
}
