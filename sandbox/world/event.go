package world

// An Event is something that the user, or the record, should hear of.
// Message and Remedy are for people to read. Code should use the other fields.
type Event struct {
	Kind   EventKind `json:"kind"`
	Effect Effect    `json:"effect,omitzero"`
	// Agent is the name of the agent whose world this happened in, if it has one.
	Agent   string `json:"agent,omitempty"`
	Message string `json:"message"`
	Rule    string `json:"rule,omitempty"`
	Layer   string `json:"layer,omitempty"`

	// Subject and Detail are the parts of a Denied event's Message before and after the word "denied",
	// such as "reading '/a'" and " by active grant: …".
	Subject string `json:"subject,omitempty"`
	Detail  string `json:"detail,omitempty"`

	// Answer is the answer in an Answered event. Automatic says that --yes gave it, and not the user.
	Answer    Answer `json:"answer,omitempty"`
	Automatic bool   `json:"automatic,omitempty"`

	// Remedy says how to allow what was refused. It is for the user, never the model.
	Remedy string `json:"remedy,omitempty"`
	// Flag is set when the remedy is to start exarch with a flag.
	Flag Flag `json:"flag,omitzero"`
}

// A Flag is a command-line flag that would allow what was refused.
type Flag struct {
	Name  string `json:"name"`            // such as "--add-dir"
	Value string `json:"value,omitempty"` // empty if it takes none, or if the user has to write a file for it
}

// EventKind says what an event is about.
type EventKind string

// The kinds of event.
const (
	Denied      EventKind = "denied"      // an effect was refused
	Allowed     EventKind = "allowed"     // a connection, or a call to a tool, was allowed
	Answered    EventKind = "answered"    // a question was answered
	Listening   EventKind = "listening"   // a program opened a port
	Quarantined EventKind = "quarantined" // a change to a protected file was undone
	Notice      EventKind = "notice"      // anything else that the user should know
)
