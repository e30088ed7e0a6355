// Package responses speaks OpenAI's Responses protocol, statelessly: nothing is
// stored at the provider, and reasoning travels with the conversation, encrypted.
package responses

import (
	"net/http"

	"github.com/exarch-go/exarch/internal/provider/wire"
)

// Protocol is the wire.Protocol for the Responses API.
type Protocol struct {
	// Plan marks a ChatGPT plan, which wants tools in a namespace and takes no caps.
	Plan bool
}

// Header sets the key.
func (Protocol) Header(h http.Header, key string) { wire.Bearer(h, key) }

// An itemLabel is what a text or a call keeps of its item, as its part's Native. Other items are kept whole.
type itemLabel struct {
	ID        string `json:"id,omitempty"`
	Phase     string `json:"phase,omitempty"`
	Namespace string `json:"namespace,omitempty"`
}
