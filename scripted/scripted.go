// Package scripted is a model that says what it is told to, for testing programs that embed exarch. It is a real HTTP
// server on loopback, so everything but the model runs as it does in use, with no key and at no cost.
//
// Write the model's side of the conversation as a [Script], and serve it with [Start]:
//
//	server := scripted.Start(scripted.Turns(
//		scripted.Turn{Calls: []scripted.Call{scripted.Ral("echo hello")}},
//		scripted.Turn{Text: "It printed hello."},
//	))
//	defer server.Close()
//
// [Server.Config] returns the configuration that makes it a session's model. After the run, [Server.Requests] shows
// what the model was sent. A [Turn] can also be a failure: an error, a cut stream, silence or a full window.
//
// The server speaks every protocol that exarch does, and refuses what the real servers refuse: unknown fields, calls
// without results, altered or foreign reasoning, and the like. [Server.Rejections] gives its reasons. It shares no
// code with exarch's adapters, so that it can find their mistakes.
package scripted

import (
	"net/http"
	"strings"
	"sync"

	"github.com/exarch-go/exarch/event"
)

// A Turn is the model's answer to one request. A turn with calls asks for their results, and one without them ends the
// model's work.
type Turn struct {
	Thinking string // the model's reasoning, which comes first
	Text     string
	Calls    []Call
	// Usage is the count of tokens to report. If it is zero, every four bytes count as a token.
	Usage event.Usage
	// Length ends the reply as if it had reached its output cap.
	Length bool

	// Cut closes the stream just before its terminal event.
	Cut bool
	// Hang falls silent before the terminal event, until the client gives up.
	Hang bool
	// Error is the message of an error that is sent in place of the terminal event.
	Error string
	// Code is that error's code. If it is empty, the error is an overload, which clients retry.
	Code string
	// Overflow answers that the prompt is too long, in the protocol's own words.
	Overflow bool
	// Status and Body, if either is set, are the whole response.
	Status int
	Body   string
	// Header is added to the response.
	Header http.Header
}

// A Call is the model's call of a tool. [Ral] makes the usual one.
type Call struct {
	ID        string // the server makes one up if this is empty
	Name      string
	Arguments string // JSON, which is sent as it is, even if malformed
}

// Ral returns a call of exarch's one tool, which runs a ral program.
func Ral(command string) Call {
	return Call{Name: "ral", Arguments: encode(object{"command": command})}
}

// A Request is what the model was asked.
type Request struct {
	// Protocol is "anthropic", "completions", "responses", "gemini" or "ollama".
	Protocol string
	Model    string
	System   string   // the system prompt
	Tools    []string // the names of the tools on offer
	// Messages is the conversation so far. It has one entry for each of the protocol's own messages, except that a
	// reply's reasoning, text and calls are always one.
	Messages  []*event.Message
	MaxTokens int // the output cap, or 0
	// Header and Body are the HTTP request as it arrived.
	Header http.Header
	Body   []byte

	path   string
	prefix string // a digest of the conversation so far, to which Anthropic binds reasoning
}

// Last returns all the text that the model has been sent since its last turn, the results of its calls included.
func (r Request) Last() string {
	var texts []string
	for _, m := range r.Messages {
		if m.Role == event.Assistant {
			texts = nil
			continue
		}
		for _, p := range m.Parts {
			texts = append(texts, p.Text)
		}
	}
	return strings.Join(texts, "\n")
}

// A Script answers requests. Write your own to answer by what was asked, or use [Turns] for a fixed list.
// Sub-agents make their requests side by side, so it may be called from several goroutines.
type Script func(Request) Turn

// Turns returns a script that answers with each turn in order, and after the last with an error.
func Turns(turns ...Turn) Script {
	var mu sync.Mutex
	return func(Request) Turn {
		mu.Lock()
		defer mu.Unlock()
		if len(turns) == 0 {
			return Turn{Status: http.StatusBadRequest, Body: `{"error":{"message":"the script has no more turns"}}`}
		}
		next := turns[0]
		turns = turns[1:]
		return next
	}
}
