// Package provider is the one interface to every model: a conversation goes in
// as plain data, and a reply streams out. The packages below it hold the wire
// protocols (anthropic, chat, responses, gemini, ollama), what they share
// (wire), the known providers and prices (catalog), and the choice among them
// (route).
package provider

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/budget"
)

// A Client talks to one model. It is safe for concurrent use.
type Client interface {
	Model() Model
	// Stream sends a request and waits for the whole reply, retrying what is
	// worth retrying. observe, which may be nil, hears of progress on the calling
	// goroutine. With an error there is no reply, and the conversation is as it
	// was. The error is ctx's cause, a *budget.LimitError or an *Error.
	Stream(ctx context.Context, req Request, observe func(Event)) (*Reply, error)
}

// A Request is a whole conversation, to be continued.
type Request struct {
	System   string
	Tools    []event.Tool
	Messages []*event.Message
	// MaxTokens and Effort replace the user's choice, when set.
	MaxTokens int
	Effort    Effort
	// Search offers the provider's own web search, where there is one.
	Search bool
	// CacheKey is the same for every request of a conversation.
	CacheKey string
	// Budget pays for each attempt. Nil sets no limit.
	Budget *budget.Account
}

// A Reply is the model's turn.
type Reply struct {
	Message *event.Message
	Stop    event.Finish
	StopRaw string      // the provider's own word
	Usage   event.Usage // of the attempt that succeeded
}

// An Event is news of a request in progress.
type Event struct {
	Kind EventKind
	Text string // Wrote, Thought: the next piece

	Err  error         // Retrying: what went wrong
	Wait time.Duration // Retrying: how long until the next attempt

	Usage  event.Usage // Charged
	Cost   float64     // Charged: dollars
	Priced bool        // Charged: whether Cost is known
}

// EventKind sorts events.
type EventKind int

const (
	Wrote EventKind = iota
	Thought
	// Retrying voids the pieces seen so far.
	Retrying
	// Charged ends every attempt that cost something, failed and cancelled ones too.
	Charged
)

// Effort is how hard a model should think. Each model gets the nearest level
// that it has. The zero value leaves it to the model.
type Effort int

const (
	EffortAuto Effort = iota
	EffortZero
	EffortLow
	EffortMedium
	EffortHigh
	EffortXHigh
	EffortMax
)

var effortNames = []string{"auto", "zero", "low", "med", "high", "xhigh", "max"}

func (e Effort) String() string { return effortNames[e] }

// ParseEffort reads an effort as the user writes it. The empty string is auto.
func ParseEffort(name string) (Effort, error) {
	switch name {
	case "":
		return EffortAuto, nil
	case "medium":
		return EffortMedium, nil
	}
	if i := slices.Index(effortNames, name); i >= 0 {
		return Effort(i), nil
	}
	return 0, fmt.Errorf("unknown effort %q; choose auto, zero, low, med, high, xhigh or max", name)
}
