package exarch

import (
	"context"
	"io"
	"net"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/mcp"
	"github.com/exarch-go/exarch/internal/session"
)

// A Tool is the ral tool alone, for a model that the calling program runs itself. Its calls get the same
// grant, redaction, checkpoints and record as those of exarch's own agent.
type Tool struct {
	setup *Setup
	guest *session.Guest
}

// Tool opens the tool, which the caller must close. It needs no trust, since it asks no model
// and evaluates nothing of the project's.
func (s *Setup) Tool(ctx context.Context) (*Tool, error) {
	if !initWasCalled.Load() {
		return nil, errNoInit
	}
	guest, err := s.inner.OpenGuest(ctx)
	if err != nil {
		return nil, s.redacted(err)
	}
	return &Tool{setup: s, guest: guest}, nil
}

// Describe returns the name, description and schema to offer the model.
func (t *Tool) Describe() event.Tool { return t.guest.Tool() }

// Call runs the tool on its arguments, given as JSON. Calls run one at a time, and Setup.Undo takes each back.
func (t *Tool) Call(ctx context.Context, arguments string) (*event.Result, error) {
	result, err := t.guest.Call(ctx, arguments)
	return result, t.setup.redacted(err)
}

// Watch is Session.Watch for the tool's record.
func (t *Tool) Watch(after int, show func(event.Event)) *Watcher {
	return watch(t.guest.Log.Follow(after), show)
}

// Close ends every program that the calls started.
func (t *Tool) Close() error { return t.setup.redacted(t.guest.Close()) }

func (t *Tool) offer() mcp.Offer {
	return mcp.Offer{Version: t.setup.inner.Version, Tool: t.Describe(), Call: t.Call}
}

// ServeMCP offers the tool as an MCP server on a pair of streams, until in or ctx ends.
func (t *Tool) ServeMCP(ctx context.Context, in io.ReadCloser, out io.WriteCloser) error {
	return t.setup.redacted(t.offer().ServeStdio(ctx, in, out))
}

// ServeMCPOverHTTP offers the tool as an MCP server until ctx ends. It first calls
// announce with the server's address, whose path cannot be guessed.
func (t *Tool) ServeMCPOverHTTP(ctx context.Context, listener net.Listener, announce func(address string)) error {
	return t.setup.redacted(t.offer().ServeHTTP(ctx, listener, announce))
}
