// Package provider is the one interface to every model: a conversation goes in as plain data, and a reply streams
// out. The packages below it do the work:
//
//   - anthropic, chat, responses, gemini and ollama are the adapters, one for each protocol.
//   - wire is what the adapters share: HTTP, retries, spend and the reading of streams.
//   - catalog lists the known providers, and their models with prices.
//   - login stores keys and sign-ins.
//   - route chooses a model from flags, config and accounts, and makes its Client.
//
// A provider that speaks a known protocol is only data. CONTRIBUTING.md says how to add one.
//
// # Adding a protocol
//
//  1. Write a package that implements wire.Protocol, with requests in encode.go and replies in decode.go. The
//     ollama package is the shortest example.
//  2. Give the protocol a name in catalog/presets.go, and return the adapter from Provider.protocol in
//     route/client.go. List the name in the error of Provider.declare in route/providers.go. If its paths are
//     unusual, see Provider.Endpoint in that file and modelsPath in route/models.go.
//  3. Write the server's side in package scripted, from the provider's documentation and not from the adapter, and
//     add it to the protocols in scripted/server.go.
//  4. Add a preset, and one of its models to adapters in conformance_test.go, which runs every hazard against it.
//     Add the adapter to protocols in recordings_test.go, for the fuzzer and the benchmark.
//  5. Name the protocol in docs/providers.md.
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
	// Model describes the model.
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

// An EventKind says what an Event reports.
type EventKind int

const (
	// Wrote carries the next piece of the reply's text.
	Wrote EventKind = iota
	// Thought carries the next piece of the model's reasoning.
	Thought
	// WroteCall carries the next piece of a call's arguments.
	WroteCall
	// Retrying says that an attempt failed, so the pieces seen so far must be discarded.
	Retrying
	// Charged ends every attempt that cost something, failed and cancelled ones too.
	Charged
)

// Effort is how hard a model should think. Each model gets the nearest level
// that it has. The zero value leaves it to the model.
type Effort int

// The levels of effort, from least to most.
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

// String returns the effort as the user writes it.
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
