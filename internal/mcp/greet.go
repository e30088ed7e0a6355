package mcp

import (
	"context"
	"errors"
	"fmt"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// The revisions of the protocol that a greeting offers.
const (
	// withInitialize is the last that opens with `initialize`. A server answers with an earlier one if it must.
	withInitialize = "2025-11-25"
	// withDiscover leaves the choice to the SDK, which opens with `server/discover`.
	withDiscover = ""
)

// start dials the server, greets it and lists its tools.
//
// `initialize` goes first, because every server answers it, if only to refuse. Many older ones exit on any other
// first request, or ignore it, and that cannot be told from a slow start.
func (s *Server) start(ctx context.Context) (*connection, error) {
	link, err := s.Dial()
	if err != nil {
		return nil, err
	}
	ctx, cancel := s.withTimeout(ctx)
	defer cancel()
	c, err := s.greet(ctx, link, withInitialize)
	if _, ungreeted := errors.AsType[greetingError](err); !ungreeted || ctx.Err() != nil {
		return c, err
	}

	var older *Link
	if link.overSSE != nil {
		older = link.overSSE()
	}
	if older != nil || isAnswer(err) {
		if c := s.greetAsNewest(ctx); c != nil {
			return c, nil
		}
	}
	if older == nil {
		return nil, err
	}
	c, olderErr := s.greet(ctx, older, withInitialize)
	if _, isSignIn := errors.AsType[*SignInError](olderErr); isSignIn || olderErr == nil {
		return c, olderErr
	}
	return nil, fmt.Errorf("%w; over the older HTTP+SSE: %w", err, olderErr)
}

// greetAsNewest tries a server that has refused `initialize`. It returns nil if that fails too, since the refusal
// says more.
func (s *Server) greetAsNewest(ctx context.Context) *connection {
	link, err := s.Dial()
	if err != nil {
		return nil
	}
	c, _ := s.greet(ctx, link, withDiscover)
	return c
}

// A greetingError is a failure of the first exchange with a server, which another way of greeting may get past.
type greetingError struct{ error }

func (e greetingError) Unwrap() error { return e.error }

// greet opens a session on a link, and lists its tools. If that fails, it closes the link.
func (s *Server) greet(ctx context.Context, link *Link, revision string) (*connection, error) {
	stopWatching := context.AfterFunc(ctx, func() { link.Close() })
	defer stopWatching()

	c := &connection{link: link, ended: make(chan struct{})}
	options := &sdk.ClientOptions{
		Capabilities:           &sdk.ClientCapabilities{},
		ToolListChangedHandler: func(context.Context, *sdk.ToolListChangedRequest) { c.tools.Store(nil) },
	}
	if s.inquire != nil {
		options.ElicitationHandler = s.elicit
	}
	client := sdk.NewClient(&sdk.Implementation{Name: "exarch", Version: s.Version}, options)
	session, err := client.Connect(ctx, link.Transport, &sdk.ClientSessionOptions{ProtocolVersion: revision})
	if err != nil {
		return nil, greetingError{abandonStart(ctx, link, err)}
	}
	c.ClientSession = session
	if _, err := c.listTools(ctx); err != nil {
		defer c.Close()
		return nil, abandonStart(ctx, link, err)
	}
	return c, nil
}

var errClosed = errors.New("it closed the connection")

// abandonStart closes the link of a server that failed to start, and returns the reason in its plainest form.
func abandonStart(ctx context.Context, link *Link, err error) error {
	// The SDK passes io.EOF on, or quotes it without wrapping it.
	sawEOF := strings.HasSuffix(err.Error(), ": EOF")
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	} else if sawEOF {
		err = errClosed
	}
	if signIn, ok := errors.AsType[*SignInError](err); ok {
		err = signIn
	}
	return withEnding(err, link.Close())
}
