// Package mcp speaks the Model Context Protocol. It offers other servers' tools
// as typed ral functions, and offers the ral tool to other agents.
package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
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
	Close func() (lastWords string)
}

type connection struct {
	*sdk.ClientSession
	link  *Link
	tools atomic.Pointer[[]*sdk.Tool] // nil once the server says that they have changed
	ended chan struct{}
}

// State is "not started", "connected", or what went wrong.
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

// Tools connects if need be, and returns the same slice until the tools change.
func (s *Server) Tools(ctx context.Context) ([]*sdk.Tool, error) {
	c, err := s.connect(ctx)
	if err != nil {
		return nil, err
	}
	if tools := c.tools.Load(); tools != nil {
		return *tools, nil
	}
	ctx, cancel := s.limit(ctx)
	defer cancel()
	tools, err := c.list(ctx)
	return tools, s.explain(ctx, c, err)
}

func (s *Server) limit(ctx context.Context) (context.Context, func()) {
	timeout := cmp.Or(s.Timeout, defaultTimeout)
	return context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no answer in %v", timeout))
}

func (c *connection) list(ctx context.Context) (tools []*sdk.Tool, _ error) {
	for tool, err := range c.ClientSession.Tools(ctx, nil) {
		if capabilities := c.InitializeResult().Capabilities; err != nil && (capabilities == nil || capabilities.Tools == nil) && ctx.Err() == nil {
			break // it has only resources
		} else if err != nil {
			return nil, err
		} else if len(tools) == maxTools {
			return nil, fmt.Errorf("it lists more than %d tools", maxTools)
		} else if tool != nil {
			tools = append(tools, tool)
		}
	}
	c.tools.Store(&tools)
	return tools, nil
}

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
	if ctx.Err() != nil && err != nil {
		return nil, context.Cause(ctx)
	} else if err != nil {
		return nil, s.fail(time.Now(), "the server '%s' could not start: %w", s.Name, err)
	}
	s.mu.Lock()
	s.current = c
	s.failure = nil
	if s.closed {
		go c.Close()
	}
	s.mu.Unlock()
	go s.watch(c)
	return c, nil
}

func (s *Server) start(ctx context.Context) (*connection, error) {
	link, err := s.Dial()
	if err != nil {
		return nil, err
	}
	ctx, cancel := s.limit(ctx)
	defer cancel()
	defer context.AfterFunc(ctx, func() { link.Close() })()
	c := &connection{link: link, ended: make(chan struct{})}
	client := sdk.NewClient(&sdk.Implementation{Name: "exarch", Version: s.Version}, &sdk.ClientOptions{
		Capabilities:           &sdk.ClientCapabilities{},
		ToolListChangedHandler: func(context.Context, *sdk.ToolListChangedRequest) { c.tools.Store(nil) },
	})
	c.ClientSession, err = client.Connect(ctx, link.Transport, nil)
	if err == nil {
		_, err = c.list(ctx)
		if err == nil {
			return c, nil
		}
		defer c.Close()
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	} else if errors.Is(err, sdk.ErrConnectionClosed) && strings.HasSuffix(err.Error(), ": EOF") { // the SDK does not wrap it
		err = errors.New("it closed the connection")
	}
	if signIn, ok := errors.AsType[*SignInError](err); ok {
		err = signIn
	}
	return nil, withLastWords(err, link.Close())
}

func withLastWords(err error, lastWords string) error {
	if lastWords == "" {
		return err
	}
	return fmt.Errorf("%w; %s", err, lastWords)
}

// watch keeps the state true, and reaps a server that has broken.
func (s *Server) watch(c *connection) {
	err := c.Wait()
	lastWords := c.link.Close()
	s.mu.Lock()
	closed := s.closed
	s.current = nil
	s.mu.Unlock()
	if !closed {
		s.fail(time.Time{}, "the server '%s' stopped: %w", s.Name, withLastWords(cmp.Or(err, errors.New("it closed the connection")), lastWords))
	}
	close(c.ended)
}

func (s *Server) fail(at time.Time, format string, args ...any) error {
	err := fmt.Errorf(format, args...)
	s.mu.Lock()
	s.failure = err
	s.failedAt = at
	s.mu.Unlock()
	s.warn(err.Error())
	return err
}

func (s *Server) warn(message string) {
	if s.Warn != nil {
		s.Warn(message)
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
		case <-time.After(2 * time.Second): // a remote server need not acknowledge
		}
	}
}
