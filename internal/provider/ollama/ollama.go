// Package ollama speaks Ollama's own protocol which, unlike its Chat Completions,
// can set the window and refuse to drop old messages.
package ollama

import (
	"encoding/json"
	"net/http"

	"github.com/exarch-go/exarch/internal/provider/wire"
)

// Protocol is the wire.Protocol for Ollama's chat API.
type Protocol struct{}

// Header sets the key, which only a hosted server needs.
func (Protocol) Header(h http.Header, key string) { wire.Bearer(h, key) }

// A message has the same form in requests and in replies.
type message struct {
	Role     string     `json:"role"`
	Content  string     `json:"content"`
	Thinking string     `json:"thinking,omitempty"`
	Images   [][]byte   `json:"images,omitempty"`
	Calls    []toolCall `json:"tool_calls,omitempty"`
	ToolName string     `json:"tool_name,omitempty"`
	CallID   string     `json:"tool_call_id,omitempty"`
}

type toolCall struct {
	ID       string `json:"id"`
	Function struct {
		Name      string          `json:"name"`
		Arguments json.RawMessage `json:"arguments"`
	} `json:"function"`
}
