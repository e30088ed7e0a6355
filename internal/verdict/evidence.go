package verdict

import (
	"fmt"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/namelist"
	"github.com/exarch-go/exarch/internal/phrase"
	"github.com/exarch-go/exarch/internal/testrun"
)

// evidence is the runs of one command. Each but the first is nil if it was not made.
type evidence struct {
	isRequired bool

	now, again, before, asWritten, oldCode *run
}

// findings are what the evidence of all commands adds up to.
type findings struct {
	event.Verification
	// failure is the first run that fails the task.
	failure *run
	// isUnsure says that one of the doubts keeps the work from passing.
	isUnsure bool
}

func (f *findings) fail(r *run) {
	if f.failure == nil {
		f.failure = r
	}
}

// remark adds a doubt that changes no status.
func (f *findings) remark(format string, args ...any) {
	doubt := strings.Join(strings.Fields(fmt.Sprintf(format, args...)), " ")
	if !slices.Contains(f.Doubts, doubt) {
		f.Doubts = append(f.Doubts, doubt)
	}
}

func (f *findings) doubt(format string, args ...any) {
	f.remark(format, args...)
	f.isUnsure = true
}

// status is the worst that applies.
func (f *findings) status() string {
	switch {
	case f.failure != nil:
		return event.Failed
	case f.isUnsure || len(f.Flaky) > 0 || len(f.TestsChanged) > 0:
		return event.NeedsReview
	case len(f.AlreadyFailing) > 0:
		return event.NoNewFailures
	}
	return event.Passed
}

// passesWithChangedTests reports whether nothing is wrong, but perhaps that tests were changed.
func (f *findings) passesWithChangedTests() bool {
	return f.failure == nil && !f.isUnsure && len(f.Flaky) == 0 && len(f.AlreadyFailing) == 0
}

// soundBefore returns the baseline, unless its results may be its copy's fault.
func (e *evidence) soundBefore() *run {
	if e.before == nil || e.before.handicap != "" {
		return nil
	}
	return e.before
}

// lostItsTests reports whether no test ran, where some used to.
func (e *evidence) lostItsTests() bool {
	hadTests := e.before != nil && e.before.ranAny() || e.asWritten != nil && e.asWritten.ranAny()
	return hadTests && !e.now.ranAny() && (e.now.Status == 0 || e.now.foundNoTests())
}

// sortFaults splits a run's faults into those that the baseline has too, and the rest.
func (e *evidence) sortFaults(r *run) (old, fresh []string) {
	before := e.soundBefore()
	if before == nil {
		return nil, r.faults()
	}
	wasThere := before.otherFaults()
	pairs := followMoves(before, r)
	for _, name := range before.failingTests() {
		wasThere = append(wasThere, pairs[name])
	}
	fresh = namelist.Without(r.faults(), wasThere)
	return namelist.Without(r.faults(), fresh), fresh
}

// isWorthRepeating reports whether something newly fails that might pass on another try.
func (e *evidence) isWorthRepeating() bool {
	_, fresh := e.sortFaults(e.now)
	hasFailed := e.now.Status != 0 || len(e.now.failingTests()) > 0
	return hasFailed && len(fresh) > 0 && !e.now.isBroken() && !e.lostItsTests()
}

// weighFailures finds which of the faults are the task's.
func (e *evidence) weighFailures(f *findings) {
	now := e.now
	if e.isRequired && now.Status != 0 {
		f.fail(now)
	}
	if e.lostItsTests() {
		f.doubt("`%s` ran no test, though it used to.", now.command)
		return
	}

	old, fresh := e.sortFaults(now)
	if now.Status == 0 {
		// The command says that all is well. That it ends oddly is no failure, and is nothing if it always did.
		for _, fault := range namelist.Without(fresh, now.failingTests()) {
			f.doubt("%s, though `%s` succeeds.", fault, now.command)
		}
		old = namelist.Without(old, now.otherFaults())
		fresh = namelist.Without(fresh, now.otherFaults())
	}
	if e.again != nil {
		flaky := e.passedAgain(fresh)
		_, freshAgain := e.sortFaults(e.again)
		f.Flaky = slices.Concat(f.Flaky, flaky, namelist.Without(freshAgain, fresh, e.again.otherFaults()))
		fresh = namelist.Without(fresh, flaky)
	}
	f.AlreadyFailing = append(f.AlreadyFailing, old...)
	f.NewFailures = append(f.NewFailures, fresh...)
	if len(fresh) > 0 {
		f.fail(now)
	} else if len(old) > 0 {
		e.weighOldFailures(f)
	}
}

// passedAgain returns those of some faults that the second run shows to be gone.
func (e *evidence) passedAgain(faults []string) (passed []string) {
	pairs := pairUp(e.now, e.again, withoutNumbers)
	_, stillFresh := e.sortFaults(e.again)
	for _, fault := range faults {
		hasPassed := e.again.outcome(pairs[fault]) == testrun.Passed
		if hasPassed || (len(stillFresh) == 0 && !e.again.isCutShort()) {
			passed = append(passed, fault)
		}
	}
	return passed
}

// weighOldFailures asks whether new failures could be hiding behind the old.
func (e *evidence) weighOldFailures(f *findings) {
	now := e.now
	switch {
	case e.before.isBroken() || now.isBroken():
		f.fail(now)
		f.remark("Some of what `%s` tests could not be built or started before the task either, "+
			"so there is nothing to compare it with.", now.command)
	case now.isCutShort():
		f.doubt("`%s` stops at an old failure, so the tests after it did not run.", now.command)
	case len(now.otherFaults()) > 0:
		f.remark("`%s` names no test for its failure, so only its exit status was compared.", now.command)
	}
}

// weighTests finds the existing tests that the task has put out of action, and those that it has fixed.
func (e *evidence) weighTests(f *findings, touched *touchedTests) {
	if e.now.isCutShort() || (e.now.Status != 0 && len(e.now.Runners) == 0) {
		return // most tests did not get their turn
	}
	changed := slices.Concat(e.failingAsWritten(), e.lostExamples(touched))
	if e.before != nil {
		silenced, removed := e.noLongerRunning()
		changed = append(changed, namelist.Without(silenced, changed)...)
		f.TestsRemoved = append(f.TestsRemoved, removed...)
	}
	if e.asWritten != nil && e.asWritten.isCutShort() {
		changed = e.narrowTo(touched.existing, changed)
	}
	if len(changed) == 0 && e.isBrokenAsWritten() {
		changed = touched.suspects()
	}
	slices.Sort(changed)
	f.TestsChanged = append(f.TestsChanged, changed...)

	if before := e.soundBefore(); before != nil {
		f.Fixed = append(f.Fixed, namelist.Without(e.fixed(before), changed)...)
	}
	if len(changed) > 0 && e.asWritten != nil && e.asWritten.handicap != "" {
		f.remark("The tests as they were written do not pass, but %s.", e.asWritten.handicap)
	} else if len(changed) > 0 && e.asWritten != nil && e.asWritten.isBroken() {
		f.remark("The tests and settings as they were written do not build or load with the new code, " +
			"as happens when something that they use is renamed or moved.")
	}
	if e.before != nil && e.before.handicap != "" && e.now.skipsAny() {
		f.remark("`%s` skips some tests, and it is not known whether they ran before: %s.",
			e.now.command, e.before.handicap)
	}
}

// failingAsWritten returns the tests that fail as they were written, and not as they are.
func (e *evidence) failingAsWritten() (names []string) {
	if e.asWritten == nil {
		return nil
	}
	pairs := followMoves(e.asWritten, e.now)
	for _, name := range e.asWritten.failingTests() {
		if e.now.outcome(pairs[name]) != testrun.Failed {
			names = append(names, name)
		}
	}
	return names
}

// isBrokenAsWritten reports whether the old tests fail on the new code in a way that has no test's name.
func (e *evidence) isBrokenAsWritten() bool {
	if e.asWritten == nil || e.asWritten.foundNoTests() {
		return false
	}
	return len(namelist.Without(e.asWritten.otherFaults(), e.now.otherFaults())) > 0
}

// noLongerRunning goes through the tests that ran before. It returns those that have not been seen to pass as they
// were written, and those that have but are gone.
func (e *evidence) noLongerRunning() (silenced, removed []string) {
	namesNow := followMoves(e.before, e.now)
	witness := e.now
	if e.asWritten != nil {
		witness = e.asWritten
	}
	namesAsWritten := pairUp(e.before, witness, withoutNumbers)

	for _, test := range e.before.Tests {
		now := e.now.outcome(namesNow[test.Name])
		asWritten := witness.outcome(namesAsWritten[test.Name])
		isUnnamedPass := asWritten == "" && witness.OmitsPasses && !witness.isCutShort()
		switch {
		case test.Outcome == testrun.Skipped || now == testrun.Failed:
		case asWritten != testrun.Passed && !isUnnamedPass:
			silenced = append(silenced, test.Name)
		case now == testrun.Skipped || (now == "" && !e.now.OmitsPasses):
			removed = append(removed, test.Name)
		}
	}
	return silenced, removed
}

// lostExamples returns the tests in documentation that was changed, which cannot be run as they were written.
func (e *evidence) lostExamples(touched *touchedTests) (names []string) {
	if e.before == nil {
		return nil
	}
	for _, file := range touched.examples {
		for _, test := range e.before.Tests {
			isExample := test.File == file && test.Runner != "cargo" || strings.Contains(test.Name, file+" - ")
			if isExample && test.Outcome != testrun.Skipped {
				names = append(names, test.Name)
			}
		}
	}
	return names
}

// narrowTo is for when the old tests did not all get to run. It keeps those that failed or are in some files, if any.
func (e *evidence) narrowTo(files, names []string) []string {
	narrowed := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		if e.asWritten.outcome(name) == testrun.Failed || e.before == nil {
			return false
		}
		test, _ := e.before.Find(name)
		return !slices.Contains(files, test.File)
	})
	if len(narrowed) == 0 {
		return names
	}
	return narrowed
}

func (e *evidence) fixed(before *run) (names []string) {
	pairs := followMoves(before, e.now)
	for _, name := range before.failingTests() {
		outcome := e.now.outcome(pairs[name])
		if outcome == testrun.Passed || (outcome == "" && e.now.OmitsPasses) {
			names = append(names, name)
		}
	}
	if e.now.Status == 0 && len(before.Runners) == 0 && len(e.now.Runners) == 0 && !e.isBrokenAsWritten() {
		names = append(names, before.otherFaults()...)
	}
	return names
}

// newTests returns those that neither the baseline nor the run of the old tests knows.
func (e *evidence) newTests() (tests []testrun.Test) {
	known := map[string]bool{}
	isComparable := false
	for _, earlier := range []*run{e.before, e.asWritten} {
		if earlier == nil || earlier.OmitsPasses {
			continue
		}
		isComparable = isComparable || !earlier.isCutShort()
		for _, name := range followMoves(earlier, e.now) {
			known[name] = true
		}
	}
	for _, test := range e.now.Tests {
		if isComparable && !known[test.Name] {
			tests = append(tests, test)
		}
	}
	return tests
}

// weighNewTests says of each new test whether it could have caught the old code.
func (e *evidence) weighNewTests(f *findings) {
	var skipped []string
	for _, test := range e.newTests() {
		if test.Outcome == testrun.Skipped {
			skipped = append(skipped, test.Name)
			continue
		}
		f.NewTests = append(f.NewTests, event.NewTest{Name: test.Name, FailedBefore: e.failedBefore(test)})
	}
	if len(skipped) > 0 {
		f.remark("The task adds %s that did not run, such as %s.", phrase.Count(len(skipped), "test"), skipped[0])
	}
}

func (e *evidence) failedBefore(test testrun.Test) *bool {
	if e.oldCode == nil {
		return nil
	}
	keptItFromRunning := func(gap testrun.Gap) bool {
		isBroken := gap.Reason == testrun.NotBuilt || gap.Reason == testrun.NotLoaded
		isThere := gap.Where == test.File || gap.Where == test.Runner || strings.HasPrefix(test.Name, gap.Where)
		return isBroken && isThere
	}
	switch outcome := e.oldCode.outcome(test.Name); {
	case outcome == testrun.Passed:
		return new(false)
	case e.oldCode.handicap != "":
		return nil
	case outcome == testrun.Failed || slices.ContainsFunc(e.oldCode.Gaps, keptItFromRunning):
		return new(true)
	}
	return nil
}
