package verdict

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/runner"
	"github.com/exarch-go/exarch/internal/testrun"
	"github.com/exarch-go/exarch/sandbox/world"
)

// A run is what one run of one command showed.
type run struct {
	*testrun.Report
	Status  int
	command string
	at      time.Time
	verdict *event.Verdict // nil for one that was remembered

	// wasStopped says that it ran out of time, or that the command could not be started.
	wasStopped bool
	wasSealed  bool
	// handicap says why its results may be the fault of the copy that it ran in.
	handicap string
}

func newRun(judged *runner.Judged) *run {
	status := judged.Verdict.Status
	return &run{
		Report:     judged.Report,
		Status:     status,
		command:    judged.Verdict.Command,
		at:         time.Now(),
		verdict:    judged.Verdict,
		wasStopped: judged.Stopped || world.DidNotStart(status),
	}
}

// gapWords finish a sentence about the place of a gap.
var gapWords = map[testrun.Reason]string{
	testrun.NotBuilt:    "does not build",
	testrun.NotLoaded:   "does not load",
	testrun.EndedEarly:  "ends early",
	testrun.Unexplained: "fails outside any test",
	testrun.Unreadable:  "has results that cannot be read",
}

// otherFaults names what is wrong beside the tests that fail. With no known runner, that is the command itself.
func (r *run) otherFaults() (faults []string) {
	for _, gap := range r.Gaps {
		switch {
		case gap.Reason == testrun.NoResults && r.Status != 0:
			faults = append(faults, r.command)
		case gap.Reason == testrun.NoResults:
		case gap.Reason == testrun.Unexplained && r.Status == 0 && gap.Where == "":
			// The command hides the failure of some tests, which have their own names.
		default:
			faults = append(faults, fmt.Sprintf("%s (%s)", cmp.Or(gap.Where, r.command), gapWords[gap.Reason]))
		}
	}
	return slices.Compact(faults)
}

func (r *run) failingTests() []string { return r.Names(testrun.Failed) }

// faults names all that is wrong.
func (r *run) faults() []string { return slices.Concat(r.failingTests(), r.otherFaults()) }

func (r *run) isClean() bool { return r.Status == 0 && len(r.faults()) == 0 }

func (r *run) hasGap(reasons ...testrun.Reason) bool {
	return slices.ContainsFunc(r.Gaps, func(gap testrun.Gap) bool { return slices.Contains(reasons, gap.Reason) })
}

// isBroken reports whether some tests could not even start.
func (r *run) isBroken() bool { return r.wasStopped || r.hasGap(testrun.NotBuilt, testrun.NotLoaded) }

// isCutShort reports whether the command failed, and may have failed more tests than it names.
func (r *run) isCutShort() bool {
	return r.Status != 0 && (r.isBroken() || r.hasGap(testrun.EndedEarly, testrun.Unreadable))
}

// outcome is "" for a test that the run does not name.
func (r *run) outcome(name string) testrun.Outcome {
	test, _ := r.Find(name)
	return test.Outcome
}

// ranAny reports whether any test passed or failed.
func (r *run) ranAny() bool {
	ran := func(test testrun.Test) bool { return test.Outcome != testrun.Skipped }
	return r.PassedUnnamed+r.PassedPackages > 0 || slices.ContainsFunc(r.Tests, ran)
}

func (r *run) skipsAny() bool { return len(r.Names(testrun.Skipped)) > 0 }

// foundNoTests reports whether a runner failed for want of any test, as pytest and Jest do.
func (r *run) foundNoTests() bool {
	return r.Status != 0 && len(r.Runners) > 0 && len(r.Tests) == 0 && !r.ranAny() && !r.isCutShort()
}
