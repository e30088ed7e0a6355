package tui

import (
	"slices"
	"sync"

	"github.com/exarch-go/exarch"
)

// A redactor takes secrets out of the text that does not come from a session: the prompts that are
// kept, the output of the user's shell, and the interface's own errors. It is safe for concurrent use.
//
// Each session has a Setup of its own, which needs a moment to find the project's secrets. The earlier
// ones are still asked, so that nothing that was known is forgotten when the user changes sessions.
type redactor struct {
	mu     sync.Mutex
	setups []*exarch.Setup
}

func (r *redactor) learnFrom(setup *exarch.Setup) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.setups = append(r.setups, setup)
}

func (r *redactor) redact(text string) string {
	r.mu.Lock()
	setups := r.setups
	r.mu.Unlock()

	// The newest knows the most, and so is the least likely to take out only a part of a secret.
	for _, setup := range slices.Backward(setups) {
		text = setup.Redact(text)
	}
	return text
}
