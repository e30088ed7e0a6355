package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"time"
)

// farewell is how long a server that is being closed lets its callers take their last answers.
const farewell = time.Second

type handler func(ctx context.Context, params json.RawMessage, send func(item any) error) error

// A Server answers calls. Its handlers must be added before Serve.
type Server struct {
	path     string
	listener *net.UnixListener
	handlers map[string]handler
	ctx      context.Context // ends with Close
	cancel   context.CancelFunc
	serving  sync.WaitGroup
}

// Listen replaces whatever is at path with a socket. The path's folder must be the user's alone.
func Listen(path string) (*Server, error) {
	os.Remove(path)
	s := &Server{path: path, handlers: map[string]handler{}}
	err := withAddress(path, func(address string) (err error) {
		s.listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: address, Net: "unix"})
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("cannot listen at %s: %w", path, err)
	}
	s.listener.SetUnlinkOnClose(false) // the address may mean something else by then
	s.ctx, s.cancel = context.WithCancel(context.Background())
	return s, os.Chmod(path, 0o600)
}

// Handle adds a method with one result. The handler's context ends if the caller goes away or the server is closed.
func Handle[In, Out any](s *Server, method string, handle func(context.Context, In) (Out, error)) {
	HandleStream(s, method, func(ctx context.Context, in In, send func(Out) error) error {
		out, err := handle(ctx, in)
		if err != nil {
			return err
		}
		return send(out)
	})
}

// HandleStream adds a method with any number of results. Calls of send may not overlap.
func HandleStream[In, Item any](s *Server, method string, handle func(context.Context, In, func(Item) error) error) {
	s.handlers[method] = func(ctx context.Context, params json.RawMessage, send func(any) error) error {
		var in In
		if err := json.Unmarshal(params, &in); err != nil {
			return err
		}
		return handle(ctx, in, func(item Item) error { return send(item) })
	}
}

// Serve starts to answer calls, each on a goroutine of its own.
func (s *Server) Serve() {
	s.serving.Go(func() {
		for s.ctx.Err() == nil {
			conn, err := s.listener.Accept()
			if err == nil {
				s.serving.Go(func() { s.answer(conn) })
			} else if !errors.Is(err, net.ErrClosed) {
				time.Sleep(10 * time.Millisecond) // as when there are no descriptors left
			}
		}
	})
}

func (s *Server) answer(conn net.Conn) {
	defer conn.Close()
	stop := context.AfterFunc(s.ctx, func() { conn.SetDeadline(time.Now().Add(farewell)) })
	defer stop()
	var call request
	if json.NewDecoder(conn).Decode(&call) != nil {
		return
	}
	ctx, cancel := context.WithCancel(s.ctx)
	defer cancel()
	go func() {
		io.Copy(io.Discard, conn)
		cancel()
	}()

	out := json.NewEncoder(conn)
	err := s.dispatch(ctx, call, func(item any) error {
		encoded, err := json.Marshal(item)
		if err != nil {
			return err
		}
		return out.Encode(response{Item: encoded})
	})
	if err != nil && s.ctx.Err() != nil {
		return // the caller takes that for ErrGone
	}
	out.Encode(response{Error: errorOf(err)})
}

func (s *Server) dispatch(ctx context.Context, call request, send func(any) error) error {
	handle, isKnown := s.handlers[call.Method]
	if !isKnown {
		return fmt.Errorf("the task runs another version of exarch, which has no %q; stop it and go on", call.Method)
	}
	return handle(ctx, call.Params, send)
}

func errorOf(err error) *Error {
	if err == nil {
		return nil
	}
	sent := &Error{Text: err.Error()}
	if kinded, ok := errors.AsType[*Error](err); ok {
		sent.Kind = kinded.Kind
	}
	return sent
}

// Close removes the socket, cancels the calls that are under way, and waits for their handlers.
func (s *Server) Close() {
	os.Remove(s.path)
	s.cancel()
	s.listener.Close()
	s.serving.Wait()
}
