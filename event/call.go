package event

// These events say what the model's programs did.

// Call is recorded before a program of the model's starts.
type Call struct {
	ID          string `json:"id" redact:"no"`
	Command     string `json:"command"`
	Description string `json:"description,omitempty"`
}

func (*Call) typeName() string { return "call" }

// Result answers one of the calls in a Reply.
type Result struct {
	ID string `json:"id" redact:"no"`
	// Text is what the model is sent.
	Text    string `json:"text"`
	Status  int    `json:"status"`
	Refused bool   `json:"refused,omitempty"` // nothing ran
	// Shell names a snapshot in the session's store, if the call changed the shell.
	Shell   string   `json:"shell,omitempty" redact:"no"`
	Workers []string `json:"workers,omitempty"` // the titles of those still running
	Images  []Part   `json:"images,omitempty"`
}

func (*Result) typeName() string { return "call_result" }

// Change says that a file of the project's was written, made or removed.
type Change struct {
	Path string `json:"path"` // from the project's root, with slashes
	Diff string `json:"diff,omitempty"`
	// Reverted says that the file is once more as the task found it.
	Reverted bool `json:"reverted,omitempty"`
}

func (*Change) typeName() string { return "change" }

// Decision is what the grant, the sandbox or the user decided about an effect.
type Decision struct {
	Outcome string `json:"outcome"`
	Effect  string `json:"effect"`
	Target  string `json:"target"`
	Message string `json:"message,omitempty"`
	Rule    string `json:"rule,omitempty"`
	Layer   string `json:"layer,omitempty"`

	// Subject and Detail are the parts of a denial's Message before and after the word "denied".
	Subject string `json:"subject,omitempty"`
	Detail  string `json:"detail,omitempty"`

	// Answer is set if the Outcome is Answered. Automatic says that --yes gave it, and not the user.
	Answer    Choice `json:"answer,omitempty"`
	Automatic bool   `json:"automatic,omitempty"`

	// Remedy tells the user how they could allow the effect. The model never sees it.
	Remedy string `json:"remedy,omitempty"`
	// Flag is the remedy as data, if the remedy is a flag.
	Flag Flag `json:"flag,omitzero"`
}

func (*Decision) typeName() string { return "decision" }

// The outcomes of a Decision.
const (
	Denied      = "denied"      // the effect did not happen
	Allowed     = "allowed"     // a connection was made, or a tool was called
	Answered    = "answered"    // the user was asked
	Listening   = "listening"   // a program opened a port
	Quarantined = "quarantined" // a change to a protected file was undone
)

// A Choice is an answer to a question about an effect. Any but ChoiceNo allows the effect, and says for how long.
type Choice string

// The answers that can be given.
const (
	ChoiceNo         Choice = "no"
	ChoiceOnce       Choice = "once"
	ChoiceSession    Choice = "session"
	ChoiceProject    Choice = "project"
	ChoiceEverywhere Choice = "everywhere"
)

// A Flag is an option of the command line, such as "--add-dir", and its value.
type Flag struct {
	Name  string `json:"name"`
	Value string `json:"value,omitempty"`
}
