// Package chat speaks Chat Completions, with the differences between its servers as data.
package chat

import (
	"net/http"

	"github.com/exarch-go/exarch/internal/provider/wire"
)

// Protocol is the wire.Protocol for Chat Completions. Its zero value suits most servers.
type Protocol struct {
	// CapField names the field for the output cap, if that is not "max_tokens".
	CapField string
	// Thinking is how reasoning is asked for.
	Thinking Thinking
	// AlwaysReasoning sends reasoning_content in every assistant turn, even if there was none.
	AlwaysReasoning bool
	// Strict servers refuse stream_options, and a user's message straight after results.
	Strict bool
	// Broker marks OpenRouter, which reports the cost, searches the web, and caches Claude's prompts if asked.
	Broker bool
}

// Thinking is a way of asking for reasoning.
type Thinking int

// The ways of asking for reasoning, each with the fields that it sets.
const (
	ByEffort Thinking = iota // reasoning_effort
	ByObject                 // reasoning: {effort}
	BySwitch                 // thinking: {type}, and reasoning_effort
	ByBudget                 // enable_thinking and thinking_budget
)

// The fields that reasoning comes in. It goes back in the one that it came in.
const (
	reasoningContent = "reasoning_content"
	reasoningPlain   = "reasoning"
	reasoningChunk   = "thinking" // a chunk of the content
)

// Header sets the key.
func (Protocol) Header(h http.Header, key string) { wire.Bearer(h, key) }
