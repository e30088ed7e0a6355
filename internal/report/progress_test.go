package report

import (
	"strings"
	"testing"
	"time"

	"github.com/exarch-go/exarch/event"
)

func TestACallFromAnEarlierRunHasNoDuration(t *testing.T) {
	var out strings.Builder
	p := Progress{Out: &out, Detail: Steps}
	p.Apply(event.Event{Time: time.Now(), Data: &event.Result{Status: 130}})
	if got := out.String(); got != "· the last call was cut short\n" {
		t.Errorf("%q", got)
	}
}

func TestExtraRunsAreNoAlarm(t *testing.T) {
	var out strings.Builder
	p := Progress{Out: &out, Detail: Steps}
	first := event.Verify{Command: "make test"}
	baseline := event.Verify{Command: "make test", Extra: event.Baseline}
	asWritten := event.Verify{Command: "make test", Extra: event.AsWritten}
	for i, body := range []event.Body{
		&first,
		&event.Verdict{Verify: baseline, Status: 1, Output: "old noise", Tests: &event.Tests{Failed: 2}},
		&event.Verdict{Verify: first},
		&asWritten,
		&event.Verdict{Verify: asWritten, Status: 1, Output: "old noise"},
	} {
		p.Apply(event.Event{Time: time.Unix(int64(i), 0), Data: body})
	}
	const want = `◇ verify: make test
· before the change: make test · 2 tests failed
  ✓ passed in 2s
◇ the tests as they were: make test
  · failed in 1s
`
	if got := out.String(); got != want {
		t.Error(got)
	}
}

func TestTheResultAlwaysHasItsLists(t *testing.T) {
	var out strings.Builder
	end := event.End{Stop: event.StopNeedsReview, Verification: event.Verification{Status: event.NeedsReview}}
	if err := new(Result).WriteJSON(&out, end, 0); err != nil {
		t.Fatal(err)
	}
	const want = `"verification":{"status":"needs_review","commands":[],"fixed":[],"new_failures":[],` +
		`"already_failing":[],"flaky":[],"tests_changed":[],"new_tests":[]}`
	if !strings.Contains(out.String(), want) {
		t.Error(out.String())
	}
}
