package testrun

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// An Outcome says how a test ended.
type Outcome string

// A test that was expected to fail, and did, counts as skipped: it shows nothing to work.
const (
	Passed  Outcome = "passed"
	Failed  Outcome = "failed"
	Skipped Outcome = "skipped"
)

// A Test is one test's result. Its texts come from the project's programs, and are neither redacted nor screened.
type Test struct {
	// Name is unique in its Report, and is the same from run to run and in a copy of the project at another path.
	Name   string
	Runner string
	// File is relative to the project's root, with slashes. It is empty if it is unknown or outside the project.
	File    string
	Outcome Outcome
	Failure string // the first lines of what the runner said of a failure
}

// A Reason says why a run may not show all that is wrong.
type Reason string

// The reasons for a Gap.
const (
	// NoResults means that no known runner reported.
	NoResults Reason = "no_results"
	// NotBuilt means that some code did not compile.
	NotBuilt Reason = "not_built"
	// NotLoaded means that a file of tests could not be imported or collected.
	NotLoaded Reason = "not_loaded"
	// EndedEarly means that a runner crashed, exited or gave up before it had run every test.
	EndedEarly Reason = "ended_early"
	// Unexplained means that something failed outside any test, or that the exit status contradicts the tests.
	Unexplained Reason = "unexplained"
	// Unreadable means that results were malformed, or past a limit.
	Unreadable Reason = "unreadable"
)

// A Gap is something that keeps a run from being complete.
type Gap struct {
	Reason Reason
	Where  string // a package, file or runner, if one is known; it is as stable as a test's name
	Detail string
}

// A Report is what one command showed about its tests. A test that is not in it is not known to have passed.
type Report struct {
	Runners []string // those that reported, sorted
	Tests   []Test   // sorted by name
	Gaps    []Gap

	// OmitsPasses says that some tests that did not fail may be missing from Tests, so that a test's absence
	// does not show it to be gone. Options.EveryTest avoids that for Go.
	OmitsPasses bool
	// PassedPackages counts the Go packages that passed without naming their tests.
	PassedPackages int
	// PassedUnnamed counts the tests that a runner said had passed, but did not name.
	PassedUnnamed int
}

// Unread returns the report of a command whose results were not read.
func Unread() *Report {
	report := new(Report)
	report.checkStatus(0)
	return report
}

// Complete reports whether each runner that was seen ran to its end, and the failures account for the exit status.
// It cannot tell of a later step that a script never reached, as in `pytest && npm test`.
func (r *Report) Complete() bool { return len(r.Gaps) == 0 }

// Names lists the tests that had an outcome.
func (r *Report) Names(outcome Outcome) (names []string) {
	for _, test := range r.Tests {
		if test.Outcome == outcome {
			names = append(names, test.Name)
		}
	}
	return names
}

// Find returns the test that has a name.
func (r *Report) Find(name string) (test Test, found bool) {
	compare := func(test Test, name string) int { return strings.Compare(test.Name, name) }
	i, found := slices.BinarySearchFunc(r.Tests, name, compare)
	if !found {
		return Test{}, false
	}
	return r.Tests[i], true
}

func (r *Report) addRunner(runner string) {
	if !slices.Contains(r.Runners, runner) {
		r.Runners = append(r.Runners, runner)
	}
}

func (r *Report) addGap(reason Reason, where, detail string) {
	r.Gaps = append(r.Gaps, Gap{Reason: reason, Where: where, Detail: firstLines(detail)})
}

func (r *Report) addTest(test Test) {
	if test.Outcome != Failed {
		test.Failure = ""
	}
	test.Failure = firstLines(test.Failure)
	r.addRunner(test.Runner)
	r.Tests = append(r.Tests, test)
}

// checkStatus adds the gaps that only the command's exit status can show.
func (r *Report) checkStatus(status int) {
	anyFailed := slices.ContainsFunc(r.Tests, func(test Test) bool { return test.Outcome == Failed })
	switch {
	case !r.Complete():
	case len(r.Runners) == 0:
		r.addGap(NoResults, "", "no known test runner reported")
	case status != 0 && !anyFailed:
		r.addGap(Unexplained, "", "the command failed, though no test did")
	case status == 0 && anyFailed:
		r.addGap(Unexplained, "", "the command succeeded, though a test failed")
	}
}

// settleNames takes the project's path out of the names, numbers those that repeat, and sorts everything.
func (r *Report) settleNames(project *project) {
	taken := make(map[string]bool, len(r.Tests))
	repeats := map[string]int{}
	for i := range r.Tests {
		plain := strings.Join(strings.Fields(project.withoutRoot(r.Tests[i].Name)), " ")
		name := plain
		for taken[name] {
			repeats[plain]++
			name = plain + " #" + strconv.Itoa(repeats[plain]+1)
		}
		taken[name] = true
		r.Tests[i].Name = name
	}
	slices.Sort(r.Runners)
	slices.SortFunc(r.Tests, func(a, b Test) int { return strings.Compare(a.Name, b.Name) })
	slices.SortStableFunc(r.Gaps, func(a, b Gap) int {
		return cmp.Or(cmp.Compare(a.Reason, b.Reason), cmp.Compare(a.Where, b.Where))
	})
}
