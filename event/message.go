package event

import (
	"encoding/json"
	"slices"
	"strings"
	"sync/atomic"
)

// A Message is one turn, or one piece of a turn, of a conversation. It is plain
// data that survives a trip through JSON, and must not change once it has been
// sent: its encoding for the wire is made once and kept with it.
//
// The results of a turn's calls may come in one user message or in several, but
// before any message that does not start with a result.
type Message struct {
	Role  Role   `json:"role"`
	Parts []Part `json:"parts"`
	// Origin is the "provider/model" that wrote an assistant message. Reasoning,
	// Signature and Native are sent back to that model and to no other.
	Origin string `json:"origin,omitempty"`
	// Tokens is the size of the conversation up to and including this message,
	// as Origin counted it, or 0.
	Tokens int `json:"tokens,omitempty"`

	encoding atomic.Value
}

// Role says who wrote a message.
type Role string

// The writers of messages.
const (
	User      Role = "user"
	Assistant Role = "assistant"
)

// A Part is one block of a message. Kind says which fields count.
type Part struct {
	Kind PartKind `json:"kind"`
	// Text is the content of a Text, Reasoning or Result part.
	Text string `json:"text,omitempty"`

	// ID and Name are those of a Call, and its Result repeats both. The Name of
	// Reasoning is the field that it came in, where a protocol has several.
	ID   string `json:"id,omitempty"`
	Name string `json:"name,omitempty"`
	// Arguments is a Call's JSON text exactly as the model wrote it.
	Arguments string `json:"arguments,omitempty"`
	IsError   bool   `json:"is_error,omitempty"`

	// MediaType and Data are an Image's. An image that a call produced is a part
	// of its own, after the Result.
	MediaType string `json:"media_type,omitempty"`
	Data      []byte `json:"data,omitempty"`

	// Signature and Native are the provider's own and are replayed unchanged.
	// Native is JSON text, kept as a string so that no encoder respaces it.
	Signature string `json:"signature,omitempty" redact:"no"`
	Native    string `json:"native,omitempty" redact:"no"`
}

// PartKind says what a Part holds.
type PartKind string

// The kinds of Part.
const (
	TextPart      PartKind = "text"
	ImagePart     PartKind = "image"
	ReasoningPart PartKind = "reasoning"
	CallPart      PartKind = "call"
	ResultPart    PartKind = "result"
	// OpaquePart is a block that only its provider understands, such as a web search.
	OpaquePart PartKind = "opaque"
)

// UserText makes a user message of one text.
func UserText(text string) *Message {
	return &Message{Role: User, Parts: []Part{{Kind: TextPart, Text: text}}}
}

// ResultOf makes the part that answers a call.
func ResultOf(call Part, text string, isError bool) Part {
	return Part{Kind: ResultPart, ID: call.ID, Name: call.Name, Text: text, IsError: isError}
}

// Complete reports whether a call's arguments are a whole JSON object. A call
// that was cut off must not run, but needs a result like any other.
func (p Part) Complete() bool {
	return strings.HasPrefix(strings.TrimSpace(p.Arguments), "{") && json.Valid([]byte(p.Arguments))
}

// Text joins the message's prose.
func (m *Message) Text() string { return m.Join(TextPart) }

// Join concatenates the text of the parts of one kind.
func (m *Message) Join(kind PartKind) string {
	var b strings.Builder
	for _, p := range m.Parts {
		if p.Kind == kind {
			b.WriteString(p.Text)
		}
	}
	return b.String()
}

// Calls lists the message's calls in order.
func (m *Message) Calls() []Part {
	var calls []Part
	for _, p := range m.Parts {
		if p.Kind == CallPart {
			calls = append(calls, p)
		}
	}
	return calls
}

// Unbound returns the message without what ties it to one model and one exact
// history: reasoning, signatures and the token count. Every message that is
// kept when the history is edited must pass through it.
func (m *Message) Unbound() *Message {
	if m.Role != Assistant {
		return m
	}
	plain := &Message{Role: m.Role}
	for _, p := range m.Parts {
		if p.Kind != ReasoningPart && p.Kind != OpaquePart {
			p.Signature = ""
			p.Native = ""
			plain.Parts = append(plain.Parts, p)
		}
	}
	return plain
}

// WithoutImages returns the message with a remark in the place of each image.
func (m *Message) WithoutImages() *Message {
	if !slices.ContainsFunc(m.Parts, func(p Part) bool { return p.Kind == ImagePart }) {
		return m
	}
	plain := &Message{Role: m.Role, Parts: slices.Clone(m.Parts)}
	for i, p := range plain.Parts {
		if p.Kind == ImagePart {
			plain.Parts[i] = Part{Kind: TextPart, Text: "(an image, left out because the provider refused one)"}
		}
	}
	return plain
}

// Encoding is where the code that sends the message keeps its bytes, so that they are made only once.
func (m *Message) Encoding() *atomic.Value { return &m.encoding }

// A Tool is something that the model may call.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Schema      json.RawMessage `json:"schema"` // JSON Schema of an object
}

// Finish says why a reply ended.
type Finish string

// The ways in which a reply can end.
const (
	FinishEnd   Finish = "end"
	FinishCalls Finish = "tool_calls"
	// FinishLength is a reply that was cut off. It may hold calls, whole or not.
	FinishLength Finish = "length"
	// FinishPause asks for the conversation to be sent again, this reply included.
	FinishPause Finish = "pause"
	// FinishRefused is a reply that the provider declined or gave up. Its message has no parts.
	FinishRefused Finish = "refused"
)

// Usage counts tokens. Input, CacheRead and CacheWrite do not overlap.
type Usage struct {
	Input      int `json:"input_tokens"`
	Output     int `json:"output_tokens"` // reasoning included
	CacheWrite int `json:"cache_creation_input_tokens"`
	CacheRead  int `json:"cache_read_input_tokens"`
	Reasoning  int `json:"reasoning_tokens,omitempty"`
	Searches   int `json:"web_searches,omitempty"`
}

// Prompt is the size of the whole prompt.
func (u Usage) Prompt() int { return u.Input + u.CacheRead + u.CacheWrite }

// Plus adds two counts.
func (u Usage) Plus(v Usage) Usage {
	return Usage{
		Input:      u.Input + v.Input,
		Output:     u.Output + v.Output,
		CacheWrite: u.CacheWrite + v.CacheWrite,
		CacheRead:  u.CacheRead + v.CacheRead,
		Reasoning:  u.Reasoning + v.Reasoning,
		Searches:   u.Searches + v.Searches,
	}
}
