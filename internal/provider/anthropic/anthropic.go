// Package anthropic speaks the Anthropic Messages protocol.
package anthropic

import "net/http"

// Protocol is the wire.Protocol for the Messages API.
type Protocol struct{}

// Header sets the version of the API, and the key.
func (Protocol) Header(h http.Header, key string) {
	h.Set("Anthropic-Version", "2023-06-01")
	if key != "" {
		h.Set("X-Api-Key", key)
	}
}

// redactedThinking is the type of a block of reasoning that only the provider can read. Its part has this Name.
const redactedThinking = "redacted_thinking"
