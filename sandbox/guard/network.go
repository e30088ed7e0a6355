package guard

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"strconv"
	"sync"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/sandbox"
	"github.com/exarch-go/exarch/sandbox/world"
)

// A gate decides on the connections of one command or one fetch. A host is
// asked about, and reported, once for all of them.
type gate struct {
	w       *World
	ctx     context.Context // questions go to whoever started the command
	refused func(*world.Denial)

	mu    sync.Mutex
	hosts map[string]func() error
}

func (g *gate) once(key string, decide func() *world.Denial) error {
	g.mu.Lock()
	if g.hosts == nil {
		g.hosts = map[string]func() error{}
	}
	if g.hosts[key] == nil {
		g.hosts[key] = sync.OnceValue(func() error {
			denial := decide()
			if denial == nil {
				return nil
			}
			if g.refused != nil {
				g.refused(denial)
			}
			return denial
		})
	}
	answer := g.hosts[key]
	g.mu.Unlock()
	return answer()
}

// Host decides on a destination by its name, before anything is looked up.
func (g *gate) Host(destination string) error {
	return g.once(destination, func() *world.Denial {
		effect := world.Effect{Kind: grant.Connect, Target: destination}
		request := grant.Request{Kind: grant.Connect, Target: destination}
		decision := g.w.decide(request)
		ctx := g.ctx
		if ctx.Err() != nil {
			ctx = context.WithoutCancel(ctx) // a server that the command left running
		}
		if err := g.w.obtain(ctx, effect, request, decision); err != nil {
			return err.(*world.Denial)
		}
		g.w.report(world.Event{
			Kind:    world.Allowed,
			Effect:  effect,
			Message: decision.Reason(request),
			Rule:    decision.Rule,
			Layer:   decision.Layer,
		})
		return nil
	})
}

// Address decides on an address that an admitted destination resolved to.
func (g *gate) Address(destination string, addr netip.AddrPort) error {
	return g.once(destination+" "+addr.String(), func() *world.Denial {
		named := g.w.decide(grant.Request{Kind: grant.Connect, Target: destination})
		target, _ := grant.Destination(netip.AddrPortFrom(addr.Addr().WithZone(""), addr.Port()).String())
		request := grant.Request{Kind: grant.Connect, Target: target}
		decision := g.w.decide(request)
		if decision.Cause == grant.Excluded || grant.IsLocal(addr.Addr()) && named.Wildcard && decision.Verdict != grant.Allow {
			if decision.Cause != grant.Excluded {
				decision = grant.Decision{Verdict: grant.Deny, Cause: grant.Local, Rule: named.Rule, Layer: named.Layer}
			}
			return g.w.refuse(world.Effect{Kind: grant.Connect, Target: destination}, request, decision)
		}
		return nil
	})
}

// Open gives a program, through the proxy, a file that it could have opened itself.
func (g *gate) Open(ctx context.Context, path string) (*os.File, error) { return g.w.Open(ctx, path) }

// HasProxy reports whether programs are given the egress proxy.
func (w *World) HasProxy() bool {
	return w.stack.Restricts(grant.Connect) && !w.stack.Offline() && w.Sandbox() != (sandbox.Direct{})
}

// Transport returns a way for exarch itself to make requests under the grant,
// redirects included. Questions are asked with ctx.
func (w *World) Transport(ctx context.Context) http.RoundTripper {
	return w.proxy.Transport(&gate{w: w, ctx: ctx})
}

func (s *session) listening(port int) {
	s.mu.Lock()
	backend := s.backend
	s.mu.Unlock()
	event := world.Event{
		Kind:    world.Listening,
		Effect:  world.Effect{Kind: grant.Connect, Target: "localhost:" + strconv.Itoa(port)},
		Message: fmt.Sprintf("a program in the sandbox listens on port %d", port),
	}
	if level, _ := backend.Level(); level.OwnPorts {
		event.Remedy = fmt.Sprintf("/expose %d", port)
	}
	s.report(event)
}

// Expose lets the user's own programs, such as a browser, reach a port in the
// sandbox until ctx ends. It returns the address for them to use.
func (w *World) Expose(ctx context.Context, port int) (string, error) {
	if port < 1 || port > 65535 {
		return "", fmt.Errorf("%d is not a port", port)
	}
	address := "127.0.0.1:" + strconv.Itoa(port)
	if !w.stack.Restricts(grant.Connect) {
		return address, nil
	}
	backend := w.Sandbox()
	if level, err := backend.Level(); err != nil || !level.OwnPorts {
		return address, err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		listener, err = net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return "", err
		}
	}
	context.AfterFunc(ctx, func() { listener.Close() })
	go func() {
		for {
			visitor, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				if server, err := backend.Dial(ctx, port); err == nil {
					sandbox.Splice(visitor, server)
				}
				visitor.Close()
			}()
		}
	}()
	return listener.Addr().String(), nil
}
