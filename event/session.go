package event

import "github.com/exarch-go/exarch/grant"

// These events describe a session and the agents in it.

// Session is the first event of a record.
type Session struct {
	Format  int    `json:"format"`
	ID      string `json:"id" redact:"no"`
	Version string `json:"version"` // of exarch
	Project string `json:"project" redact:"no"`
	// Purpose is PurposeReview or PurposeTask, or is empty for an ordinary session.
	Purpose string `json:"purpose,omitempty"`
	// A branch starts with a copy of the first Copied events of the session From, this one included.
	From   string `json:"from,omitempty" redact:"no"`
	Copied int    `json:"copied,omitempty"`
}

func (*Session) typeName() string { return "session" }

// PurposeTask is the Purpose of a background task's session.
const PurposeTask = "task"

// Run says that a process has opened the session, and with which settings.
type Run struct {
	Session string `json:"session" redact:"no"`
	Project string `json:"project" redact:"no"` // the session's, or a worktree of it
	Version string `json:"version"`
	// Revision says which optional fields this run's events have. Readers fill in those of earlier revisions.
	Revision int    `json:"revision,omitempty"`
	Dir      string `json:"dir" redact:"no"`
	Model    string `json:"model" redact:"no"`
	Trust    string `json:"trust"`
	Profile  string `json:"profile"`
	// Verify is the verify commands, for reading. VerifyID names the exact ones in the session's private store.
	Verify   []string `json:"verify,omitempty"`
	VerifyID string   `json:"verify_id,omitempty" redact:"no"`
	// VerifyRequired is how many of the first of them came from --verify.
	VerifyRequired int `json:"verify_required,omitempty"`

	Layers  []Layer `json:"layers,omitempty" redact:"no"` // of the grant, outermost first
	Offline bool    `json:"offline,omitempty"`
}

func (*Run) typeName() string { return "run" }

// A Layer is one part of a grant.
type Layer struct {
	Name string     `json:"name,omitempty"`
	Spec grant.Spec `json:"spec"`
	Dir  string     `json:"dir,omitempty"`  // what `cwd means in Spec
	Base bool       `json:"base,omitempty"` // the user's flags may add to it
}

// Sandbox says what enforces a run's grant. It comes before the run's first Call,
// but the first Request does not wait for it.
type Sandbox struct {
	Kind    string   `json:"kind"`
	Summary string   `json:"summary"`
	Gaps    []string `json:"gaps,omitempty"` // what it does not enforce
}

func (*Sandbox) typeName() string { return "sandbox" }

// Spawn starts a sub-agent, and is its first event.
type Spawn struct {
	Inherit bool     `json:"inherit,omitempty"` // it has its parent's conversation
	Model   string   `json:"model" redact:"no"`
	Worker  bool     `json:"worker,omitempty"` // it may start no children
	Search  bool     `json:"search,omitempty"`
	Budget  *float64 `json:"budget_usd,omitempty"`
	Tree    string   `json:"tree,omitempty" redact:"no"` // its own copy of the project
	Bare    bool     `json:"bare,omitempty"`             // that has no ignored files
	Shell   string   `json:"shell" redact:"no"`          // a snapshot in the session's store
	Lent    bool     `json:"lent,omitempty"`             // its parent passed on pushing or running outside
	// Its grant is its parent's, narrowed by the grant blocks that it was started in, and then by Layers.
	Blocks []Layer `json:"blocks,omitempty" redact:"no"`
	Layers []Layer `json:"layers,omitempty" redact:"no"`
	// Kind names the definition that it was started from, which may give it Tools and a limit on its Turns.
	Kind  string `json:"kind,omitempty"`
	Tools *Tools `json:"tools,omitempty"`
	Turns int    `json:"turns,omitempty"`
}

func (*Spawn) typeName() string { return "spawn" }

// Answer is the value that an agent gave with exarch-agents `reply.
type Answer struct {
	Value   string `json:"value" redact:"no"` // its id in the session's store
	Preview string `json:"preview"`
}

func (*Answer) typeName() string { return "answer" }

// Plan turns plan mode on or off.
type Plan struct {
	On bool `json:"on"`
}

func (*Plan) typeName() string { return "plan" }

// Rewind takes back the events whose Seq is To or more. What they cost still counts.
type Rewind struct {
	To int `json:"to"`
}

func (*Rewind) typeName() string { return "rewind" }

// Notice is a message for the user, which the model never sees.
type Notice struct {
	Text    string `json:"text"`
	Warning bool   `json:"warning,omitempty"`
}

func (*Notice) typeName() string { return "notice" }
