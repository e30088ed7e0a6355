package event

// These events judge a task's work.

// Verify is recorded before a command of the user's judges the work.
type Verify struct {
	Command string `json:"command"`
	// Check marks a quick command that runs after an edit. It gives advice, and cannot fail the task.
	Check bool `json:"check,omitempty"`
	// Extra says what the run is for, if it is not the first run of the command on the project as it is.
	Extra Extra `json:"extra,omitempty"`
}

func (*Verify) typeName() string { return "verify" }

// An Extra is a run of a verify command that is made for comparison.
type Extra string

// The extra runs. All but the first are in a copy of the project.
const (
	Again     Extra = "again"      // to tell a flaky failure
	Baseline  Extra = "baseline"   // on the files as the task found them
	AsWritten Extra = "as_written" // the tests as the task found them, on the new code
	OldCode   Extra = "old_code"   // the new tests, on the code as the task found it
	Rival     Extra = "rival"      // the new tests of another attempt at the same task, on this one's code
)

// Verdict says how the command of a Verify ended.
type Verdict struct {
	Verify
	Status int    `json:"status"`
	Output string `json:"output,omitempty"` // of a failure
	// Final says that no other command has its first run after this one.
	Final bool `json:"final,omitempty"`
	// Tests is nil for a check, and for a command in which no known test runner reported.
	Tests *Tests `json:"tests,omitempty"`
}

func (*Verdict) typeName() string { return "verdict" }

// Tests sums up what a verify command's test runners reported.
type Tests struct {
	Runners []string `json:"runners,omitempty"`
	Passed  int      `json:"passed"`
	Failed  int      `json:"failed"`
	Skipped int      `json:"skipped"`
	// PassedPackages counts the Go packages that passed. Their tests are not in Passed, since go test names none.
	PassedPackages int `json:"passed_packages,omitempty"`
	// Failing names the tests that failed, or the first 100 of them.
	Failing []string `json:"failing,omitempty"`
	// Incomplete gives the reasons, such as "not_built", why more may be wrong than Failing shows.
	Incomplete []string `json:"incomplete,omitempty"`
}

// Verification is exarch's word on the files. It is recorded after each round of verify commands, and a task's End
// has the one that still holds. Its lists name tests, or whole commands where no test runner is known.
type Verification struct {
	Status   string   `json:"status"`
	Commands []string `json:"commands"`
	// Unaffected are the commands that did not run, since they test packages that the change cannot reach.
	Unaffected []string `json:"unaffected,omitzero"`

	// Compared says that the baseline is known: how the commands end on the files as the task found them.
	Compared       bool     `json:"compared,omitempty"`
	Fixed          []string `json:"fixed,omitzero"`
	NewFailures    []string `json:"new_failures,omitzero"`
	AlreadyFailing []string `json:"already_failing,omitzero"`
	// Flaky are the new failures that passed when they were run again.
	Flaky []string `json:"flaky,omitzero"`
	// TestsChanged are the existing tests that do not pass as they were written, and yet fail nothing, since they
	// were changed, removed or skipped or no longer run.
	TestsChanged []string `json:"tests_changed,omitzero"`
	// TestsRemoved are the existing tests that no longer run, but would pass.
	TestsRemoved []string  `json:"tests_removed,omitzero"`
	NewTests     []NewTest `json:"new_tests,omitzero"`
	// TestFiles are the existing tests, fixtures and runners' settings that the task changed.
	TestFiles []string `json:"test_files,omitzero"`
	// Doubts say, in sentences, what else kept the status from being Passed, or could not be compared.
	Doubts []string `json:"doubts,omitzero"`
}

func (*Verification) typeName() string { return "verification" }

// A NewTest is a test that a task added.
type NewTest struct {
	Name string `json:"name"`
	// FailedBefore says whether it fails on the code as the task found it. It is nil if that is not known.
	FailedBefore *bool `json:"failed_before"`
}

// The statuses of a Verification.
const (
	Passed = "passed"
	Failed = "failed"
	// NoNewFailures means that only tests which already failed still fail.
	NoNewFailures = "no_new_failures"
	// NeedsReview means that nothing newly fails, but that a person must look before it is called a pass.
	NeedsReview = "needs_review"
	// Skipped means that the commands have not run on the files as they are.
	Skipped = "skipped"
)
