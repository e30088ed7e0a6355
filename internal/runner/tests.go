package runner

import (
	"fmt"
	"slices"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/testrun"
)

// How many names of failing tests are recorded, and how many characters of each.
const (
	maxFailingNames = 100
	maxNameLength   = 300
)

// prepareTests sets a verify command up to report each test's result. It returns nil for a check, or if it cannot:
// the command's exit status is the verdict either way.
func (r *Runner) prepareTests(command event.Verify, env []string) *testrun.Run {
	hasScratch := grant.Getenv(env, "EXARCH_SCRATCH") == r.world.TempDir()
	if command.Check || !hasScratch {
		return nil
	}
	tests, err := testrun.Prepare(testrun.Options{
		Command:  command.Command,
		Root:     r.root,
		Scratch:  r.world.TempDir(),
		Env:      env,
		Defaults: r.world.ImageEnv(),
	})
	if err != nil {
		// If this fails, so does the verdict's own event.
		r.owner.Record(&event.Notice{Text: fmt.Sprintf("Failing tests will not be named: %v.", err), Warning: true})
	}
	return tests
}

// sumUp returns what the record keeps of a report. It is nil if no runner was seen.
func (r *Runner) sumUp(report *testrun.Report) *event.Tests {
	if len(report.Gaps) == 1 && report.Gaps[0].Reason == testrun.NoResults {
		return nil
	}
	failing := report.Names(testrun.Failed)
	tests := &event.Tests{
		Runners:        report.Runners,
		Passed:         len(report.Names(testrun.Passed)) + report.PassedUnnamed,
		Failed:         len(failing),
		Skipped:        len(report.Names(testrun.Skipped)),
		PassedPackages: report.PassedPackages,
	}
	for _, name := range failing[:min(len(failing), maxFailingNames)] {
		redacted := r.opts.Log.Gate().Text(name) // before it is cut short
		tests.Failing = append(tests.Failing, fmt.Sprintf("%.*s", maxNameLength, redacted))
	}
	for _, gap := range report.Gaps {
		tests.Incomplete = append(tests.Incomplete, string(gap.Reason))
	}
	tests.Incomplete = slices.Compact(tests.Incomplete)
	return tests
}
