package event

import "encoding/json"

// These events open, judge and close a task.

// Task opens the work on one request of the user's. End closes it.
type Task struct {
	// Checkpoint is what undo calls the task. It is empty if changes to files are not tracked.
	Checkpoint string `json:"checkpoint,omitempty" redact:"no"`
}

func (*Task) typeName() string { return "task" }

// Verify is recorded before a command of the user's judges the work.
type Verify struct {
	Command string `json:"command"`
	// Check marks a quick command that runs after an edit. It gives advice, and cannot fail the task.
	Check bool `json:"check,omitempty"`
}

func (*Verify) typeName() string { return "verify" }

// Verdict says how the command of the last Verify ended.
type Verdict struct {
	Verify
	Status int    `json:"status"`
	Output string `json:"output,omitempty"` // of a failure
	// Final says that this settles the verification: the command failed, or it was the last.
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

// End closes a task.
type End struct {
	Stop   Stop   `json:"stop_reason"`
	Result string `json:"result"`
	// Value is the root agent's Answer as JSON, if it gave one. Result is then its text form.
	Value json.RawMessage `json:"value,omitempty"`
	Error string          `json:"error,omitempty"`
	// Limit says which spending limit was reached, if Stop is StopSpend.
	Limit Scope `json:"limit,omitempty"`
	// Plan says that Result is a plan, and that nothing can be written until the user accepts it.
	Plan         bool         `json:"plan,omitempty"`
	Verification Verification `json:"verification,omitzero"` // of the root's task
}

func (*End) typeName() string { return "end" }

// Stop says why a task ended.
type Stop string

// The ways in which a task can end.
const (
	StopDone        Stop = "end_turn"
	StopUnverified  Stop = "verification_failed"
	StopTurns       Stop = "max_turns"
	StopSpend       Stop = "max_cost"
	StopLoop        Stop = "loop"    // the model repeated a failing call
	StopRefused     Stop = "refusal" // the provider declined
	StopInterrupted Stop = "interrupted"
	StopCancelled   Stop = "cancelled" // by its parent
	StopError       Stop = "error"
)

// A Scope is what a spending limit applies to.
type Scope string

// The scopes of spending limits.
const (
	ScopeAgent   Scope = "agent" // a sub-agent that was given a budget
	ScopeTask    Scope = "task"
	ScopeSession Scope = "session"
	ScopeDay     Scope = "day"
)

// Verification is exarch's verdict on the files as a task left them.
type Verification struct {
	Status   string   `json:"status"`
	Commands []string `json:"commands"`
}

// The statuses of a Verification.
const (
	Passed  = "passed"
	Failed  = "failed"
	Skipped = "skipped"
)
