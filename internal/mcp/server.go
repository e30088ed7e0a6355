// Package mcp speaks the Model Context Protocol, on both sides.
//
// As a client, it offers other servers' tools as typed ral functions. Servers holds the user's servers, and each
// Server connects on first need, to a program (stdio.go) or to an address (http.go and sse.go, with its sign-in in
// oauth.go), and finds out which revision of the protocol it speaks (greet.go). A Toolbox makes a function of each
// tool, with a type from its schema (schema.go), and converts its results (result.go).
//
// As a server, an Offer gives the ral tool to other agents.
package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	defaultTimeout = 30 * time.Second
	// A server that could not start is not tried again for this long, so that one program waits only once.
	retryAfter = 15 * time.Second
	maxMessage = 64 << 20
	maxTools   = 10_000
	// closeTimeout bounds the wait for a connection to end, since a remote server need not acknowledge.
	closeTimeout = 2 * time.Second
)

// A Server is a connection that is made on first need, and again after it breaks.
type Server struct {
	Name    string
	Version string // our own
	Timeout time.Duration
	// Dial makes the link. It lasts until its Close, not just as long as a call.
	Dial func() (*Link, error)
	// Warn hears, for the user, of a failure. It may be nil.
	Warn func(message string)

	inquire Inquirer                      // nil if nobody can be asked
	prompts atomic.Pointer[[]*sdk.Prompt] // nil until it has been asked for them

	connecting chan struct{} // holds a token while someone connects
	once       sync.Once

	mu       sync.Mutex
	current  *connection
	failure  error
	failedAt time.Time
	closed   bool
}

// A Link is a transport, and what is at its other end.
type Link struct {
	Transport sdk.Transport
	// Close ends the other end, if it is ours. It says how that ended, if that explains a failure.
	Close func() (howItEnded string)
	// overSSE is set for an address. After a failed start, it returns a link by the older HTTP+SSE transport,
	// or nil unless the server turned this one's first request down.
	overSSE func() *Link
}

// A connection is a session with a running server.
type connection struct {
	*sdk.ClientSession
	link  *Link
	tools atomic.Pointer[[]*sdk.Tool] // nil once the server says that they have changed
	ended chan struct{}               // closed once the server's state says how it ended
}

// State returns "not started", "connected", or what went wrong.
func (s *Server) State() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.current != nil:
		return "connected"
	case s.failure != nil:
		return s.failure.Error()
	}
	return "not started"
}

// wasStarted reports whether the server is running, or has failed.
func (s *Server) wasStarted() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.current != nil || s.failure != nil
}

// Tools connects if need be, and returns the same slice until the tools change.
func (s *Server) Tools(ctx context.Context) ([]*sdk.Tool, error) {
	c, err := s.connect(ctx)
	if err != nil {
		return nil, err
	}
	if tools := c.tools.Load(); tools != nil {
		return *tools, nil
	}
	ctx, cancel := s.withTimeout(ctx)
	defer cancel()
	tools, err := c.listTools(ctx)
	return tools, s.explain(ctx, c, err)
}

func (s *Server) withTimeout(ctx context.Context) (context.Context, func()) {
	timeout := cmp.Or(s.Timeout, defaultTimeout)
	return context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no answer in %v", timeout))
}

// listTools asks the server for its tools, and keeps them.
func (c *connection) listTools(ctx context.Context) ([]*sdk.Tool, error) {
	capabilities := c.InitializeResult().Capabilities
	claimsTools := capabilities != nil && capabilities.Tools != nil
	var tools []*sdk.Tool
	for tool, err := range c.ClientSession.Tools(ctx, nil) {
		if err != nil && !claimsTools && ctx.Err() == nil {
			break // it has only resources
		}
		if err != nil {
			return nil, err
		}
		if len(tools) == maxTools {
			return nil, fmt.Errorf("it lists more than %d tools", maxTools)
		}
		if tool != nil {
			tools = append(tools, tool)
		}
	}
	c.tools.Store(&tools)
	return tools, nil
}

// connect returns the connection, and makes one if there is none. Callers that come meanwhile wait their turn.
func (s *Server) connect(ctx context.Context) (*connection, error) {
	s.once.Do(func() { s.connecting = make(chan struct{}, 1) })
	select {
	case s.connecting <- struct{}{}:
		defer func() { <-s.connecting }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}

	s.mu.Lock()
	c := s.current
	failure := s.failure
	failedAt := s.failedAt
	closed := s.closed
	s.mu.Unlock()
	switch {
	case closed:
		return nil, errors.New("the session has ended")
	case c != nil:
		return c, nil
	case time.Since(failedAt) < retryAfter:
		return nil, failure
	}

	c, err := s.start(ctx)
	if err != nil && ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if err != nil {
		err = fmt.Errorf("the server '%s' could not start: %w", s.Name, err)
		s.recordFailure(err, time.Now())
		return nil, err
	}

	s.mu.Lock()
	s.current = c
	s.failure = nil
	if s.closed {
		go c.Close()
	}
	s.mu.Unlock()
	go s.watch(c)
	go s.listPrompts(context.WithoutCancel(ctx), c) // only for completion, so nothing waits for it
	return c, nil
}

func withEnding(err error, howItEnded string) error {
	if howItEnded == "" {
		return err
	}
	return fmt.Errorf("%w; %s", err, howItEnded)
}

// watch waits for a connection to end, cleans up after the server, and records why it stopped.
func (s *Server) watch(c *connection) {
	err := c.Wait()
	howItEnded := c.link.Close()
	s.mu.Lock()
	closed := s.closed
	s.current = nil
	s.mu.Unlock()
	if !closed {
		reason := withEnding(cmp.Or(err, errClosed), howItEnded)
		s.recordFailure(fmt.Errorf("the server '%s' stopped: %w", s.Name, reason), time.Time{})
	}
	close(c.ended)
}

// recordFailure makes an error the server's state, and warns the user. The wait before the next start is counted from
// failedAt, so the zero time allows one at once.
func (s *Server) recordFailure(err error, failedAt time.Time) {
	s.mu.Lock()
	s.failure = err
	s.failedAt = failedAt
	s.mu.Unlock()
	if s.Warn != nil {
		s.Warn(err.Error())
	}
}

// explain says why a request failed, if that is because the server did.
func (s *Server) explain(ctx context.Context, c *connection, err error) error {
	if signIn, ok := errors.AsType[*SignInError](err); ok {
		return signIn
	}
	switch {
	case err == nil || isAnswer(err):
		return err
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	go c.Close()
	select {
	case <-c.ended:
		return fmt.Errorf("%s. It starts again on next use; the call may have had its effect", s.State())
	case <-ctx.Done():
		return err
	}
}

// Close ends the connection, and the server's processes.
func (s *Server) Close() {
	s.mu.Lock()
	c := s.current
	s.closed = true
	s.mu.Unlock()
	if c != nil {
		go c.Close()
		c.link.Close()
		select {
		case <-c.ended:
		case <-time.After(closeTimeout):
		}
	}
}
