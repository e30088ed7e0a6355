package record

import "github.com/exarch-go/exarch/event"

// The model is told that text between these tags is exarch's own. Log.Sanitize keeps other text from using them.
const (
	hostOpen  = "<exarch>"
	hostClose = "</exarch>"
)

// HostText marks words as exarch's own.
func HostText(words string) string { return hostOpen + words + hostClose }

// HostPrompt returns a prompt of exarch's own. Whatever words quotes from outside must be sanitized.
func HostPrompt(from, words string) *event.Prompt {
	return &event.Prompt{From: from, Text: HostText(words), Words: words}
}

// RelayedPrompt returns another agent's words, after an introduction of exarch's own. Both must be sanitized.
func RelayedPrompt(from, introduction, words string) *event.Prompt {
	return &event.Prompt{From: from, Text: HostText(introduction) + "\n" + words, Words: words}
}
