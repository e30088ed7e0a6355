package event

import "cmp"

// These events make up an agent's conversation with its model.

// Epoch starts an agent's context, or edits it. Every other event only adds to the context's end.
type Epoch struct {
	Reason string `json:"reason"`
	// System and Tools hold from here on. If they are empty, the earlier ones stay.
	System string `json:"system,omitempty"`
	Tools  []Tool `json:"tools,omitempty"`

	// The new context is the prompts whose Seq is in Carry, then Summary, then the old
	// context's messages from Keep[0] up to Keep[1].
	Carry   []int  `json:"carry,omitempty"`
	Summary string `json:"summary,omitempty"`
	Keep    [2]int `json:"keep,omitzero"`

	// Words is Summary as a person reads it, without the tags that tell the model who speaks.
	Words string `json:"words,omitempty"`
}

func (*Epoch) typeName() string { return "epoch" }

// The reasons for an Epoch.
const (
	EpochStart      = "start"
	EpochCompaction = "compaction"
	EpochClear      = "clear"   // the user wants a fresh start
	EpochUnbound    = "unbound" // the provider refused its own earlier reasoning
	EpochModel      = "model"   // another model takes over
	EpochImages     = "images"  // the provider refused an image, and the new context has none
)

// Prompt is a message to the model. It joins the conversation at the next Request.
type Prompt struct {
	From string `json:"from"`
	// Text is exactly what the model is sent.
	Text string `json:"text"`
	// Words is what was said, if Text also has attachments or tags. Use Said to read it.
	Words       string       `json:"words,omitempty"`
	Attachments []Attachment `json:"attachments,omitempty"`
	Images      []Part       `json:"images,omitempty"`
	// Tools come with a command of the user's, and hold until their next message.
	Tools *Tools `json:"tools,omitempty"`
}

// Tools narrow what an agent may do. The entries are rules as Claude Code writes them, such as Bash(git add *).
type Tools struct {
	// Of names what has the lists.
	Of string `json:"of"`
	// Only, unless it is empty, is all that the agent may use. With Asks, the user is asked about the rest.
	Only  []string `json:"only,omitempty"`
	Asks  bool     `json:"asks,omitempty"`
	Never []string `json:"never,omitempty"`
}

func (*Prompt) typeName() string { return "prompt" }

// Said returns the message as a person reads it, without attachments or tags.
func (p *Prompt) Said() string {
	if len(p.Attachments) > 0 {
		return p.Words
	}
	return cmp.Or(p.Words, p.Text)
}

// The sources of a Prompt.
const (
	FromUser         = "user"
	FromParent       = "parent"
	FromChild        = "child"
	FromNudge        = "nudge"        // exarch asks the model to do better
	FromVerification = "verification" // a verify command failed
	FromNews         = "news"         // such as a worker that has finished
)

// An Attachment names something that the user sent along with their words. Its content is in the prompt's Text.
type Attachment struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
}

// The kinds of Attachment.
const (
	AttachedFile  = "file"
	AttachedSkill = "skill"
	AttachedInput = "stdin"
)

// Request is recorded before a model is asked.
type Request struct {
	Model   string `json:"model" redact:"no"`
	Purpose string `json:"purpose,omitempty"` // empty for a turn of the conversation
}

func (*Request) typeName() string { return "request" }

// Draft is the next piece of a reply that the model is still writing. Drafts are
// not recorded: the Reply that follows has the whole text.
type Draft struct {
	Text string `json:"text,omitempty"`
	// Reasoning says that Text is the model's thinking, and not its answer.
	Reasoning bool `json:"reasoning,omitempty"`
	// CallBytes, in a Draft with no Text, says that the model has written this much more of a call.
	CallBytes int `json:"call_bytes,omitempty"`
	// Restart says that the request failed and is being made again, so the pieces so far are void.
	Restart bool `json:"restart,omitempty"`
}

func (*Draft) typeName() string { return "draft" }

// Charge is what one attempt at a request cost, whether or not it was answered.
type Charge struct {
	Usage Usage    `json:"usage"`
	Cost  *float64 `json:"cost_usd"` // nil if the price is unknown
}

func (*Charge) typeName() string { return "charge" }

// Reply is the model's turn. It is stored unaltered, because providers sign what
// their models wrote. Readers are given a copy with any secret redacted.
type Reply struct {
	Message *Message `json:"message" redact:"no"`
	Stop    Finish   `json:"stop"`
}

func (*Reply) typeName() string { return "reply" }
