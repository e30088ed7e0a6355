package verdict

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/exarch-go/exarch/internal/testrun"
)

// parseRun reads words such as "+passes", "-fails", "~skipped" and "!gap". A gap or a failure makes the command fail,
// unless there is the word "0". The word "quiet" leaves passes unnamed.
func parseRun(text string) *run {
	if text == "" {
		return nil
	}
	r := &run{command: "cmd", Report: &testrun.Report{Runners: []string{"runner"}}}
	words := strings.Split(text, ",")
	for _, word := range words {
		outcome, isTest := map[byte]testrun.Outcome{'+': "passed", '-': "failed", '~': "skipped"}[word[0]]
		switch {
		case isTest:
			r.Tests = append(r.Tests, testrun.Test{Name: word[1:], Outcome: outcome})
		case word[0] == '!':
			r.Gaps = append(r.Gaps, testrun.Gap{Reason: testrun.Reason(word[1:])})
		case word == "quiet":
			r.OmitsPasses = true
			r.PassedUnnamed = 1
		}
		if (word[0] == '-' || word[0] == '!') && !slices.Contains(words, "0") {
			r.Status = 1
		}
	}
	slices.SortFunc(r.Tests, func(a, b testrun.Test) int { return strings.Compare(a.Name, b.Name) })
	return r
}

func TestWhatRunsShow(t *testing.T) {
	for _, c := range []struct{ name, before, now, again, asWritten, want string }{
		{"a name with a line number", "+doc (line 5)", "+doc (line 9)", "", "", "passed"},
		{"a name with an address", "+t[0x7f3a]", "+t[0x55e1]", "", "", "passed"},
		{"an old failure that has moved", "-a.py::t", "-b.py::t", "", "-a.py::t",
			`no_new_failures "already_failing":["b.py::t"]`},
		{"a parameter that was changed", "-t[12-6]", "+t[12-4]", "", "-t[12-6]",
			`needs_review "tests_changed":["t[12-6]"]`},
		{"a passing test that was removed", "+a,+b", "+a", "", "+a,+b", `passed "tests_removed":["b"]`},
		{"a test that the code silences", "+a,+b", "+a,~b", "", "", `needs_review "tests_changed":["b"]`},
		{"a test that was always skipped", "+a,~b", "+a", "", "+a,~b", "passed"},
		{"a skipped test that now fails", "~b", "-b", "-b", "", `failed "new_failures":["b"]`},
		{"a new case of a failing test", "-T,-T/a,+T/b", "-T,-T/a,-T/b", "-T,-T/a,-T/b", "",
			`failed "new_failures":["T/b"],"already_failing":["T","T/a"]`},
		{"two flaky tests", "+a,+b", "-a,+b", "+a,-b", "", `needs_review "flaky":["a","b"]`},
		{"a flaky test beside a broken one", "+a,+b", "-a,-b", "+a,-b", "",
			`failed "new_failures":["b"],"flaky":["a"]`},
		{"a second run that stops sooner", "+a,+b", "+a,-b", "-a,!ended_early", "",
			`failed "new_failures":["b"],"flaky":["a"]`},
		{"a runner that stops at an old failure", "-a,!ended_early", "-a,!ended_early", "", "",
			`needs_review "already_failing":["a","cmd (ends early)"],"doubts"`},
		{"a file that never loaded", "+a,!not_loaded", "+a,!not_loaded", "", "",
			`failed "already_failing":["cmd (does not load)"],"doubts"`},
		{"a runner that always exits early", "+a,!ended_early,0", "+a,!ended_early,0", "", "", "passed"},
		{"a runner that fails for want of tests", "+a", "!unexplained", "", "+a",
			`needs_review "tests_removed":["a"],"doubts"`},
		{"a new failure that the command hides", "+a", "-a,!unexplained,0", "-a,!unexplained,0", "",
			`failed "new_failures":["a"]`},
		{"a runner that names no passes", "-a,quiet", "quiet", "", "", `passed "fixed":["a"]`},
		{"a test that such a runner has lost", "-a,quiet", "quiet", "", "-a,quiet",
			`needs_review "tests_changed":["a"]`},
		{"old tests that no longer build", "+a", "+a", "", "!not_built",
			`needs_review "tests_changed":["a"],"doubts"`},
		{"a deleted test that never built", "+a,!not_built", "+a", "", "+a,!not_built",
			`needs_review "tests_changed":["a_test.go"],"doubts"`},
		{"a failure with no baseline", "", "-a", "-a", "", `failed "new_failures":["a"]`},
	} {
		t.Run(c.name, func(t *testing.T) {
			e := &evidence{now: parseRun(c.now), again: parseRun(c.again)}
			e.before = parseRun(c.before)
			e.asWritten = parseRun(c.asWritten)
			var f findings
			e.weighFailures(&f)
			e.weighTests(&f, &touchedTests{existing: []string{"a_test.go"}})

			encoded, _ := json.Marshal(f.Verification)
			lists := strings.Trim(strings.TrimPrefix(string(encoded), `{"status":"","commands":null`), ",}")
			if before, _, found := strings.Cut(lists, `"doubts"`); found {
				lists = before + `"doubts"`
			}
			if got := strings.TrimSpace(f.status() + " " + lists); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

func TestAMovedTestIsKnownUnderEachRunner(t *testing.T) {
	for from, to := range map[string]string{
		"example.com/m/a.TestHalf/of_12":      "example.com/m/b.TestHalf/of_12",
		"tests/a.py::Half::test_half[12-6]":   "tests/b.py::test_half[12-6]",
		"a.test.js > half > of twelve":        "b.test.js > half > of twelve",
		"half src/lib.rs tests::of_twelve":    "half tests/half.rs checks::of_twelve",
		"demo.HalfTest.ofTwelve":              "demo.math.HalvingTest.ofTwelve",
		"spec/a_spec.rb > half of twelve":     "spec/b_spec.rb > half of twelve",
		"example.com/m/a.ExampleHalf_rounded": "example.com/m/b.ExampleHalf_rounded",
	} {
		if got := followMoves(parseRun("+"+from), parseRun("+other,+"+to))[from]; got != to {
			t.Errorf("%s was followed to %q", from, got)
		}
	}
}
