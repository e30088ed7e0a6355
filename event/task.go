package event

import "encoding/json"

// These events open and close a task.

// Task opens the work on one request of the user's. End closes it.
type Task struct {
	// Checkpoint is what undo calls the task. It is empty if changes to files are not tracked.
	Checkpoint string `json:"checkpoint,omitempty" redact:"no"`
	// Continued says that the last task goes on, with no new request.
	Continued bool `json:"continued,omitempty"`
	// Extends says that its verdict is about the work of the tasks before it too, as in a background task.
	Extends bool `json:"extends,omitempty"`
}

func (*Task) typeName() string { return "task" }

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
	StopNeedsReview Stop = "needs_review" // the work is done, but its verification is not a plain pass
	StopTurns       Stop = "max_turns"
	StopSpend       Stop = "max_cost"
	StopLoop        Stop = "loop"    // the model repeated a failing call
	StopHook        Stop = "hook"    // a hook of the user's ended it, or was never satisfied
	StopRefused     Stop = "refusal" // the provider declined
	StopInterrupted Stop = "interrupted"
	StopCancelled   Stop = "cancelled" // by its parent
	StopError       Stop = "error"
)

// IsFinished reports whether the work was carried to its end, be it only to await a person's look.
func (s Stop) IsFinished() bool { return s == StopDone || s == StopNeedsReview }

// A Scope is what a spending limit applies to.
type Scope string

// The scopes of spending limits.
const (
	ScopeAgent   Scope = "agent" // a sub-agent that was given a budget
	ScopeTask    Scope = "task"
	ScopeSession Scope = "session"
	ScopeDay     Scope = "day"
)
