package proxy

import (
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"time"

	"github.com/exarch-go/exarch/grant"
)

// A Mediator is a Gate that sees each request to some destinations. TLS to those ends at the proxy.
type Mediator interface {
	// Mediate returns what answers for a destination, or nil if it is to be reached directly.
	// It is called before Host.
	Mediate(destination string) Mediation
	// MayOverhear reports whether what listens at an address could be a confined program.
	MayOverhear(addr netip.AddrPort) bool
}

// A Mediation answers a request, whose URL is whole and has the host that the gate admitted.
// Upstream leads to the real server, and follows no redirect.
type Mediation func(w http.ResponseWriter, r *http.Request, upstream http.RoundTripper)

// EndTLSWith lets the server mediate. Call it before the first request.
func (s *Server) EndTLSWith(authority *Authority) { s.authority = authority }

// mediate returns the handler of requests to host:port, once the gate has admitted it. It is nil if none is wanted.
func (s *Server) mediate(ctx context.Context, gate Gate, address string) (*mediated, error) {
	mediator, ok := gate.(Mediator)
	destination, err := grant.Destination(address)
	if !ok || err != nil || s.authority == nil {
		return nil, nil
	}
	mediation := mediator.Mediate(destination)
	if mediation == nil {
		return nil, nil
	}
	behindProxy := slices.ContainsFunc([]string{"http", "https"}, func(scheme string) bool {
		upstream, _ := s.upstream(&url.URL{Scheme: scheme, Host: address})
		return upstream != nil
	})
	addrs, err := s.admit(ctx, gate, address, behindProxy)
	if err != nil {
		return nil, err
	}
	return &mediated{server: s, mediator: mediator, mediation: mediation, destination: destination, addrs: addrs}, nil
}

// mediated is one program's way to a destination that has been admitted.
type mediated struct {
	server      *Server
	mediator    Mediator
	mediation   Mediation
	destination string
	addrs       []netip.AddrPort
}

// serveStream answers the requests on a connection, which may begin with a TLS handshake.
func (m *mediated) serveStream(conn net.Conn) {
	const handshake = 0x16
	first := make([]byte, 1)
	host, _, _ := net.SplitHostPort(m.destination)
	config, err := m.server.authority.configFor(host)
	if err == nil {
		_, err = io.ReadFull(conn, first)
	}
	if err != nil {
		conn.Close()
		return
	}
	conn = &stream{Conn: conn, from: io.MultiReader(bytes.NewReader(first), conn)}
	scheme := "http"
	if first[0] == handshake {
		scheme = "https"
		conn = tls.Server(conn, config)
	}
	serveConn(conn, func(w http.ResponseWriter, r *http.Request) {
		r.URL.Scheme = scheme
		r.URL.Host = r.Host
		m.ServeHTTP(w, r)
	})
}

// ServeHTTP refuses a request that names another host: a server may answer for many, and only one was admitted.
func (m *mediated) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if named, _ := grant.Destination(HostPort(r.URL)); named != m.destination || r.URL.Opaque != "" {
		message := fmt.Sprintf("this connection is to %s, and the request names %q", m.destination, r.URL.Host)
		http.Error(w, message, http.StatusMisdirectedRequest)
		return
	}
	r.URL.User = nil
	m.mediation(w, r, m)
}

// RoundTrip sends a request to the real server, on a connection that the session's commands share.
func (m *mediated) RoundTrip(r *http.Request) (*http.Response, error) {
	upstream, err := m.server.upstream(r.URL)
	if err != nil {
		return nil, err
	}
	if upstream == nil {
		dial := func(ctx context.Context) (net.Conn, error) { return m.dial(ctx, r.URL.Scheme) }
		r = r.WithContext(context.WithValue(r.Context(), admitted{}, dialer(dial)))
	}
	return m.server.sharedTransport().RoundTrip(r)
}

// dial keeps a request in the clear from a program that has taken the registry's port.
func (m *mediated) dial(ctx context.Context, scheme string) (net.Conn, error) {
	addrs := m.addrs
	if scheme == "http" {
		addrs = slices.DeleteFunc(slices.Clone(addrs), m.mediator.MayOverhear)
	}
	if len(addrs) == 0 && len(m.addrs) > 0 {
		return nil, fmt.Errorf("no server of the user's is known to listen at %s", m.destination)
	}
	return dialFirst(ctx, addrs)
}

// sharedTransport keeps its connections from one command to the next, which spares each the handshakes.
func (s *Server) sharedTransport() *http.Transport {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.shared == nil {
		s.shared = s.newBase()
		s.shared.MaxIdleConnsPerHost = 64
		s.shared.TLSClientConfig = &tls.Config{RootCAs: s.authority.Roots()}
		// A connection that has died in silence would otherwise hold up every request that follows.
		s.shared.HTTP2 = &http.HTTP2Config{SendPingTimeout: 15 * time.Second}
	}
	return s.shared
}

// Connect is Dial for a program, whose connection may be mediated.
func (s *Server) Connect(ctx context.Context, gate Gate, address string) (net.Conn, error) {
	m, err := s.mediate(ctx, gate, address)
	if err != nil {
		return nil, err
	}
	if m == nil {
		return s.Dial(ctx, gate, address)
	}
	program, own := net.Pipe()
	go m.serveStream(own)
	return program, nil
}
