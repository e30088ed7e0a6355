package runner

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/ready"
	"github.com/exarch-go/exarch/internal/testrun"
)

// How many names of failing tests are recorded, and how many characters of each.
const (
	maxFailingNames = 100
	maxNameLength   = 300
)

// prepareTests sets a verify command up to report each test's result. It returns nil for a check, or if it cannot:
// the command is then judged as a whole.
func (r *Runner) prepareTests(command event.Verify, place *ready.Stage) *testrun.Run {
	hasScratch := grant.Getenv(place.Env, "EXARCH_SCRATCH") == place.World.TempDir()
	if command.Check || !hasScratch {
		return nil
	}
	tests, err := testrun.Prepare(testrun.Options{
		Command:   command.Command,
		Root:      place.Root,
		HostRoot:  place.HostRoot,
		Scratch:   place.World.TempDir(),
		Env:       place.Env,
		Defaults:  place.World.ImageEnv(),
		EveryTest: mayRunScripts(place),
	})
	if err != nil {
		// If this fails, so does the verdict's own event.
		r.owner.Record(&event.Notice{Text: fmt.Sprintf("Failing tests will not be named: %v.", err), Warning: true})
	}
	return tests
}

// mayRunScripts reports whether the grant lets a command run the scripts that stand in for go and cargo.
func mayRunScripts(place *ready.Stage) bool {
	script := filepath.Join(place.World.TempDir(), "script")
	return place.World.Stack().Verdict(grant.Exec, script) == grant.Allow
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
		redacted := r.Redact(name) // before it is cut short
		tests.Failing = append(tests.Failing, fmt.Sprintf("%.*s", maxNameLength, redacted))
	}
	for _, gap := range report.Gaps {
		tests.Incomplete = append(tests.Incomplete, string(gap.Reason))
	}
	tests.Incomplete = slices.Compact(tests.Incomplete)
	return tests
}
