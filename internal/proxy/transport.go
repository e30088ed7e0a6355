package proxy

import (
	"context"
	"net"
	"net/http"
	"net/url"
	"time"
)

// Transport returns a way to make requests, each of which the gate decides on.
func (s *Server) Transport(gate Gate) http.RoundTripper {
	t := s.newTransport(gate)
	t.base.DisableKeepAlives = true
	t.base.DisableCompression = false
	return t
}

// A transport asks a gate about each request before it sends it.
type transport struct {
	server *Server
	gate   Gate
	base   *http.Transport
}

// admitted is the key under which a request carries its dialer.
type admitted struct{}

// A dialer connects to one of the addresses that a request may be sent to.
type dialer func(ctx context.Context) (net.Conn, error)

func (s *Server) newTransport(gate Gate) *transport {
	return &transport{server: s, gate: gate, base: s.newBase()}
}

func (s *Server) newBase() *http.Transport {
	return &http.Transport{
		Proxy:               func(r *http.Request) (*url.URL, error) { return s.upstream(r.URL) },
		DialContext:         dialAdmitted,
		DisableCompression:  true,
		ForceAttemptHTTP2:   true,
		IdleConnTimeout:     30 * time.Second,
		TLSHandshakeTimeout: dialTimeout,
	}
}

// dialAdmitted connects to the very addresses that the gate judged. A request without any is for the user's proxy.
func dialAdmitted(ctx context.Context, network, address string) (net.Conn, error) {
	if dial, direct := ctx.Value(admitted{}).(dialer); direct {
		return dial(ctx)
	}
	toProxy := net.Dialer{Timeout: dialTimeout}
	return toProxy.DialContext(ctx, network, address)
}

func (t *transport) RoundTrip(r *http.Request) (*http.Response, error) {
	upstream, err := t.server.upstream(r.URL)
	if err != nil {
		return nil, err
	}
	addrs, err := t.server.admit(r.Context(), t.gate, HostPort(r.URL), upstream != nil)
	if err != nil {
		return nil, err
	}
	if upstream == nil {
		dial := func(ctx context.Context) (net.Conn, error) { return dialFirst(ctx, addrs) }
		r = r.WithContext(context.WithValue(r.Context(), admitted{}, dialer(dial)))
	}
	return t.base.RoundTrip(r)
}
