package digest

import (
	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/namelist"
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
		broken = namelist.Union(broken, v.NewFailures)
		sum.Fixed = namelist.Union(sum.Fixed, v.Fixed)
		sum.Flaky = namelist.Union(sum.Flaky, v.Flaky)
		sum.TestsChanged = namelist.Union(sum.TestsChanged, v.TestsChanged)
		sum.TestsRemoved = namelist.Union(sum.TestsRemoved, v.TestsRemoved)
		sum.TestFiles = namelist.Union(sum.TestFiles, v.TestFiles)
		sum.Doubts = namelist.Union(sum.Doubts, v.Doubts)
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

	failing := namelist.Union(last.NewFailures, last.AlreadyFailing)
	sum.AlreadyFailing = namelist.Without(last.AlreadyFailing, broken)
	sum.NewFailures = namelist.Without(failing, sum.AlreadyFailing)
	sum.Fixed = namelist.Without(sum.Fixed, namelist.Union(broken, failing))
	if len(sum.NewFailures) > 0 {
		sum.Status = event.Failed
	}
}
