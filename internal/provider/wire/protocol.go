// Package wire is what all protocols share. An adapter implements Protocol, which only writes requests and reads
// replies, and Client does the rest.
//
// Client.Stream encodes the conversation, reusing what earlier requests encoded (history.go). Each attempt then
// reserves its worst cost, sends the request and settles what was used (exchange.go, http.go). The adapter reads the
// response's events (stream.go) into a Draft (draft.go) of bounded size (limits.go). A failure is classified
// (fault.go), and then either retried (retry.go) or put into words for the user (explain.go).
package wire

import (
	"io"
	"net/http"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/provider"
)

// A Protocol is one way of talking to a model.
type Protocol interface {
	// Encode turns one message into values for the request's list of messages. The results of calls are returned
	// apart from the rest, because they must come first in a turn. The parts have been through Client.prepare, so
	// they need no checking.
	Encode(role event.Role, parts []event.Part) (results, rest []any)
	// Write makes the body of a request, and returns its path below the endpoint.
	Write(body *Body, call *Call) (path string)
	// Header sets the headers that the protocol needs. The key may be empty.
	Header(h http.Header, key string)
	// Decode reads a stream to its terminal event. The error is a *Fault if the
	// stream held one.
	Decode(stream io.Reader, reply *Draft) error
}

// A Call is a request with its messages encoded and its choices made.
type Call struct {
	Model  provider.Model
	System string
	Tools  []event.Tool
	Turns  []Turn
	// MaxTokens is 0 where the server may choose.
	MaxTokens int
	Effort    provider.Effort
	Search    bool
	CacheKey  string
}

// MaxSearches is how many web searches one request may make.
const MaxSearches = 5

// A Turn is one side's part of the conversation. It is never empty.
type Turn struct {
	Role event.Role
	// Each piece is one or more JSON values, joined by commas.
	Pieces [][]byte
	// Results is how many of the pieces, from the first, hold the results of calls.
	Results int
}

// Bearer sets the header that most protocols carry a key in.
func Bearer(h http.Header, key string) {
	if key != "" {
		h.Set("Authorization", "Bearer "+key)
	}
}

// EffortWord returns the name that most protocols give to the model's nearest effort, or "" if none is to be sent.
func (c *Call) EffortWord() string {
	return effortWords[c.Model.Nearest(c.Effort)]
}

var effortWords = [...]string{
	provider.EffortAuto:   "",
	provider.EffortZero:   "none",
	provider.EffortLow:    "low",
	provider.EffortMedium: "medium",
	provider.EffortHigh:   "high",
	provider.EffortXHigh:  "xhigh",
	provider.EffortMax:    "max",
}

// ThinkingBudget returns the effort as a number of tokens, for models that take no level by name.
func (c *Call) ThinkingBudget() int {
	return thinkingBudgets[c.Effort]
}

var thinkingBudgets = [...]int{
	provider.EffortAuto:   0,
	provider.EffortZero:   0,
	provider.EffortLow:    2048,
	provider.EffortMedium: 8192,
	provider.EffortHigh:   16384,
	provider.EffortXHigh:  24576,
	provider.EffortMax:    32768,
}
