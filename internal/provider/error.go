package provider

import (
	"errors"
	"fmt"
)

// The kinds of failure that a caller can act on, for errors.Is.
var (
	// ErrOverflow asks the caller to shorten the conversation and try again.
	ErrOverflow = errors.New("the conversation does not fit the model's window")
	// ErrBoundReasoning asks the caller to pass every message through Unbound and try again.
	ErrBoundReasoning = errors.New("stored reasoning was refused")
	// ErrImage asks the caller to leave out the images and try again.
	ErrImage = errors.New("an image was refused")
	// ErrAuth is a key or login that is missing, wrong or expired.
	ErrAuth = errors.New("not authorised")
	// ErrQuota is an account with no credit or allowance left.
	ErrQuota = errors.New("the quota is spent")
	// ErrUnavailable is a temporary fault that outlasted the retries.
	ErrUnavailable = errors.New("the provider is unavailable")
)

// An Error is a request that failed. Its text is for the user and holds no key.
type Error struct {
	Provider string
	Kind     error  // one of the kinds above, or nil
	Status   int    // of HTTP; 0 for a fault in the connection or the stream
	Code     string // the provider's own
	Message  string
	Hint     string // what to do next
}

// Error returns the failure on one line, and the hint, if there is one, on a second.
func (e *Error) Error() string {
	text := e.Provider + ": " + e.Message
	if e.Status != 0 {
		text += fmt.Sprintf(" (HTTP %d)", e.Status)
	}
	if e.Hint != "" {
		text += "\n" + e.Hint
	}
	return text
}

// Unwrap returns the kind of failure, so that errors.Is can test for it.
func (e *Error) Unwrap() error { return e.Kind }
