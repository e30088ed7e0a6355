// Package event has the types of everything that happens in a session.
package event

import (
	"encoding/json"
	"reflect"
	"time"

	"github.com/exarch-go/exarch/grant"
)

// Root names the agent that talks to the user. It is also the session as a whole.
const Root = ""

// An Event is one line.
type Event struct {
	Seq   int       `json:"seq"` // from 1
	Type  string    `json:"type"`
	Time  time.Time `json:"time"`
	Agent string    `json:"agent,omitempty"`
	Data  Body      `json:"data"`
}

// A Body is a pointer to one of the types below.
type Body interface{ Type() string }

// Session is the first event.
type Session struct {
	Format  int    `json:"format"`
	ID      string `json:"id"`
	Version string `json:"version"` // of exarch
	Project string `json:"project"`
	// A branch starts with a copy of the first Copied events of the session From, this one included.
	From   string `json:"from,omitempty"`
	Copied int    `json:"copied,omitempty"`
}

// Run says that a process has taken up the session, and on what terms.
type Run struct {
	Session string   `json:"session"`
	Project string   `json:"project"` // the session's, or a worktree of it
	Version string   `json:"version"`
	Dir     string   `json:"dir"`
	Model   string   `json:"model"`
	Trust   string   `json:"trust"`
	Profile string   `json:"profile"`
	Verify  []string `json:"verify,omitempty"`
	Layers  []Layer  `json:"layers,omitempty"` // of the grant, outermost first
	Offline bool     `json:"offline,omitempty"`
}

// Sandbox says what enforces a run's grant. It comes before the run's first Call,
// but the first Request does not wait for it.
type Sandbox struct {
	Kind    string   `json:"kind"`
	Summary string   `json:"summary"`
	Gaps    []string `json:"gaps,omitempty"` // what it does not enforce
}

// A Layer is one part of a grant.
type Layer struct {
	Name string     `json:"name,omitempty"`
	Spec grant.Spec `json:"spec"`
	Dir  string     `json:"dir,omitempty"`  // what `cwd means in it
	Base bool       `json:"base,omitempty"` // the user's flags may add to it
}

// Spawn starts a child, and is its first event.
type Spawn struct {
	Inherit bool     `json:"inherit,omitempty"` // it has its parent's conversation
	Model   string   `json:"model"`
	Worker  bool     `json:"worker,omitempty"` // it may start no children
	Search  bool     `json:"search,omitempty"`
	Budget  *float64 `json:"budget_usd,omitempty"`
	Tree    string   `json:"tree,omitempty"` // its own copy of the project
	Shell   string   `json:"shell"`          // a snapshot in the Store
	// Its grant is its parent's, under the grant blocks that it was started in, and then under Layers.
	Blocks []Layer `json:"blocks,omitempty"`
	Layers []Layer `json:"layers,omitempty"`
}

// Answer is the value that an agent gave as its reply.
type Answer struct {
	Value   string `json:"value"` // in the Store
	Preview string `json:"preview"`
}

// Plan turns plan mode on or off.
type Plan struct {
	On bool `json:"on"`
}

// Rewind takes back the events from To on, but for what they cost.
type Rewind struct {
	To int `json:"to"`
}

// Epoch starts an agent's context, or edits it. No other event does anything
// to the context but add to its end.
type Epoch struct {
	Reason string `json:"reason"`
	System string `json:"system,omitempty"` // empty keeps the last, as does nil Tools
	Tools  []Tool `json:"tools,omitempty"`

	// The new context is the Carry prompts, then Summary, then the old context's
	// messages from Keep[0] up to Keep[1].
	Carry   []int  `json:"carry,omitempty"` // by Seq
	Summary string `json:"summary,omitempty"`
	Keep    [2]int `json:"keep,omitzero"`
}

// Reasons for an Epoch.
const (
	EpochStart      = "start"
	EpochCompaction = "compaction"
	EpochClear      = "clear"   // the user wants a fresh start
	EpochUnbound    = "unbound" // the provider refused its own earlier reasoning
	EpochModel      = "model"   // another model takes over
	EpochImages     = "images"  // the provider refused an image, and the new context has none
)

// Task opens the work on one request of the user's. End closes it.
type Task struct {
	Checkpoint string `json:"checkpoint,omitempty"` // what undo calls it
}

// Prompt is a message to the model. It joins the conversation at the next Request.
type Prompt struct {
	From   string `json:"from"`
	Text   string `json:"text"`
	Images []Part `json:"images,omitempty"`
}

// Sources of a Prompt.
const (
	FromUser         = "user"
	FromParent       = "parent"
	FromChild        = "child"
	FromNudge        = "nudge"
	FromVerification = "verification"
	FromNews         = "news" // such as a worker that has finished
)

// Request is written before a model is asked.
type Request struct {
	Model   string `json:"model"`
	Purpose string `json:"purpose,omitempty"` // empty for a turn of the conversation
}

// Charge is what one attempt at a request cost, whether or not it was answered.
type Charge struct {
	Usage Usage    `json:"usage"`
	Cost  *float64 `json:"cost_usd"` // nil if the price is unknown
}

// Reply is the model's turn, unaltered.
type Reply struct {
	Message *Message `json:"message"`
	Stop    Finish   `json:"stop"`
}

// Call is written before a program of the model's starts.
type Call struct {
	ID          string `json:"id"`
	Command     string `json:"command"`
	Description string `json:"description,omitempty"`
}

// Result answers a call in a Reply, with the text that the model is sent.
type Result struct {
	ID      string   `json:"id"`
	Text    string   `json:"text"`
	Status  int      `json:"status"`
	Refused bool     `json:"refused,omitempty"` // nothing ran
	Shell   string   `json:"shell,omitempty"`   // a snapshot in the Store, if the shell has changed
	Workers []string `json:"workers,omitempty"` // the titles of those still running

	Images []Part `json:"images,omitempty"`
}

// Decision is the word of the grant, the sandbox or the user on an effect.
type Decision struct {
	Outcome string `json:"outcome"`
	Effect  string `json:"effect"`
	Target  string `json:"target"`
	Message string `json:"message,omitempty"`
	Rule    string `json:"rule,omitempty"`
	Layer   string `json:"layer,omitempty"`
	Remedy  string `json:"remedy,omitempty"` // how the user could allow it; never for the model
}

// Denied is the Outcome of an effect that did not happen.
const Denied = "denied"

// Change says that a file of the project's was written, made or removed.
type Change struct {
	Path string `json:"path"` // from the project's root
	Diff string `json:"diff,omitempty"`
	// Reverted says that the file is once more as the task found it.
	Reverted bool `json:"reverted,omitempty"`
}

// Verify is written before a command of the user's judges the work.
type Verify struct {
	Command string `json:"command"`
	Check   bool   `json:"check,omitempty"` // advice after an edit, with no say in the task's end
}

// Verdict is how the last Verify ended.
type Verdict struct {
	Verify
	Status int    `json:"status"`
	Output string `json:"output,omitempty"` // of a failure
}

// Notice is for the user alone.
type Notice struct {
	Text    string `json:"text"`
	Warning bool   `json:"warning,omitempty"`
}

// End closes a task.
type End struct {
	Stop   Stop   `json:"stop_reason"`
	Result string `json:"result"`
	// Value is the root agent's Answer, if it gave one. Result is then its text form.
	Value        json.RawMessage `json:"value,omitempty"`
	Error        string          `json:"error,omitempty"`
	Verification Verification    `json:"verification,omitzero"` // of the root's task
}

// Stop says why a task ended.
type Stop string

const (
	StopDone        Stop = "end_turn"
	StopUnverified  Stop = "verification_failed"
	StopTurns       Stop = "max_turns"
	StopSpend       Stop = "max_cost"
	StopLoop        Stop = "loop"
	StopRefused     Stop = "refusal"
	StopInterrupted Stop = "interrupted"
	StopCancelled   Stop = "cancelled" // by its parent
	StopError       Stop = "error"
)

// Verification is the host's verdict on the files as a task left them.
type Verification struct {
	Status   string   `json:"status"`
	Commands []string `json:"commands"`
}

// Statuses of a Verification.
const (
	Passed  = "passed"
	Failed  = "failed"
	Skipped = "skipped"
)

// Unknown is an event that a later version added. Folds pass over it.
type Unknown map[string]any

func (*Session) Type() string  { return "session" }
func (*Run) Type() string      { return "run" }
func (*Epoch) Type() string    { return "epoch" }
func (*Task) Type() string     { return "task" }
func (*Prompt) Type() string   { return "prompt" }
func (*Request) Type() string  { return "request" }
func (*Charge) Type() string   { return "charge" }
func (*Reply) Type() string    { return "reply" }
func (*Call) Type() string     { return "call" }
func (*Result) Type() string   { return "call_result" }
func (*Decision) Type() string { return "decision" }
func (*Change) Type() string   { return "change" }
func (*Verify) Type() string   { return "verify" }
func (*Verdict) Type() string  { return "verdict" }
func (*Notice) Type() string   { return "notice" }
func (*End) Type() string      { return "end" }
func (*Sandbox) Type() string  { return "sandbox" }
func (*Spawn) Type() string    { return "spawn" }
func (*Answer) Type() string   { return "answer" }
func (*Plan) Type() string     { return "plan" }
func (*Rewind) Type() string   { return "rewind" }
func (*Unknown) Type() string  { return "unknown" }

// NewBody returns an empty body of the named type.
func NewBody(kind string) Body {
	for _, zero := range []Body{(*Session)(nil), (*Run)(nil), (*Epoch)(nil), (*Task)(nil), (*Prompt)(nil),
		(*Request)(nil), (*Charge)(nil), (*Reply)(nil), (*Call)(nil), (*Result)(nil), (*Decision)(nil),
		(*Change)(nil), (*Todo)(nil), (*Verify)(nil), (*Verdict)(nil), (*Notice)(nil), (*End)(nil),
		(*Sandbox)(nil), (*Spawn)(nil), (*Answer)(nil), (*Plan)(nil), (*Rewind)(nil)} {
		if zero.Type() == kind {
			return reflect.New(reflect.TypeOf(zero).Elem()).Interface().(Body)
		}
	}
	return new(Unknown)
}
