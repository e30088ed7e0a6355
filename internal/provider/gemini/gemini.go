// Package gemini speaks Google's generateContent protocol.
package gemini

import "net/http"

// Protocol is the wire.Protocol for the Gemini API.
type Protocol struct{}

// Header sets the key.
func (Protocol) Header(h http.Header, key string) {
	if key != "" {
		h.Set("X-Goog-Api-Key", key)
	}
}
