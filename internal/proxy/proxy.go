// Package proxy is the way out of the sandbox: an HTTP proxy that asks a gate
// about every connection. It resolves names itself and connects to the very
// addresses that were judged.
package proxy

import (
	"crypto/rand"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"sync"
	"time"

	"github.com/exarch-go/exarch/sandbox"
	"github.com/exarch-go/exarch/sandbox/world"
)

// A Gate decides on connections. It may take its time, to ask the user. Its refusals are *world.Denial.
type Gate interface {
	// Host decides on host:port, before the name is looked up: a look-up can itself carry data out.
	Host(destination string) error
	// Address decides on an address that the destination resolved to.
	Address(destination string, addr netip.AddrPort) error
}

// A Server is one session's proxy.
type Server struct {
	resolver  Resolver
	upstream  func(*url.URL) (*url.URL, error)
	authority *Authority // nil if nothing is mediated

	mu      sync.Mutex
	shared  *http.Transport    // for what is mediated; made by its first request
	clients map[string]*client // by credential
	retired []string
	servers []*http.Server
	closed  bool
}

// A client is one command that may use the proxy.
type client struct {
	gate      Gate
	transport *transport // made by its first request
}

// New returns a proxy that honours the upstream proxy in the user's environment.
// A nil resolver is the system's.
func New(getenv func(string) string, resolver Resolver) *Server {
	if resolver == nil {
		resolver = net.DefaultResolver
	}
	return &Server{resolver: resolver, upstream: Upstream(getenv), clients: map[string]*client{}}
}

// Admit returns a new credential, whose bearer is judged by gate.
func (s *Server) Admit(gate Gate) string {
	credential := rand.Text()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.clients[credential] = &client{gate: gate}
	return credential
}

// Retire withdraws a credential. While lingering says that a program which could hold it may be left,
// that is put off until a later call.
func (s *Server) Retire(credential string, lingering func() bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.retired = append(s.retired, credential)
	if lingering() {
		return
	}
	for _, credential := range s.retired {
		if c := s.clients[credential]; c != nil && c.transport != nil {
			c.transport.base.CloseIdleConnections()
		}
		delete(s.clients, credential)
	}
	s.retired = nil
}

// Serve answers on a listener until it, or the server, is closed.
func (s *Server) Serve(listener net.Listener) {
	server := &http.Server{Handler: s, ReadHeaderTimeout: time.Minute, ErrorLog: quiet()}
	s.mu.Lock()
	s.servers = append(s.servers, server)
	if s.closed {
		server.Close()
	}
	s.mu.Unlock()
	server.Serve(listener)
}

func quiet() *log.Logger { return log.New(io.Discard, "", 0) }

// Close stops serving.
func (s *Server) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	if s.shared != nil {
		s.shared.CloseIdleConnections()
	}
	for _, server := range s.servers {
		server.Close()
	}
}

// authenticate returns the client whose credential a request carries, or nil.
func (s *Server) authenticate(r *http.Request) *client {
	header := http.Request{Header: http.Header{"Authorization": r.Header["Proxy-Authorization"]}}
	_, credential, _ := header.BasicAuth()
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.clients[credential]
	if c != nil && c.transport == nil {
		c.transport = s.newTransport(c.gate)
	}
	return c
}

// ServeHTTP relays one request, or one tunnel.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c := s.authenticate(r)
	if c == nil {
		w.Header().Set("Proxy-Authenticate", `Basic realm="exarch"`)
		http.Error(w, "exarch's proxy needs the password that is in $HTTPS_PROXY", http.StatusProxyAuthRequired)
		return
	}
	s.serveClient(w, r, c)
}

func (s *Server) serveClient(w http.ResponseWriter, r *http.Request, c *client) {
	switch {
	case r.URL.Host == ModuleHost:
		serveModule(w, r, c.gate)
	case isService(r):
		serveService(w, r, c.gate)
	case r.Method == http.MethodConnect:
		s.tunnel(w, r, c.gate)
	case r.URL.Host == "":
		http.Error(w, "this is exarch's proxy: ask it for a whole URL", http.StatusBadRequest)
	default:
		s.relay(w, r, c)
	}
}

// relay serves a request for a whole URL.
func (s *Server) relay(w http.ResponseWriter, r *http.Request, c *client) {
	m, err := s.mediate(r.Context(), c.gate, HostPort(r.URL))
	switch {
	case err != nil:
		Fail(w, err)
	case m != nil:
		m.ServeHTTP(w, r)
	default:
		Forward(w, r, c.transport)
	}
}

// Forward passes a request on as it is, and its response back.
func Forward(w http.ResponseWriter, r *http.Request, upstream http.RoundTripper) {
	relay := httputil.ReverseProxy{
		Rewrite:       func(p *httputil.ProxyRequest) { p.Out.URL.RawQuery = p.In.URL.RawQuery },
		Transport:     upstream,
		FlushInterval: -1,
		ErrorLog:      quiet(),
		ErrorHandler:  func(w http.ResponseWriter, _ *http.Request, err error) { Fail(w, err) },
	}
	relay.ServeHTTP(w, r)
}

// Fail tells a program why its request was not relayed.
func Fail(w http.ResponseWriter, err error) {
	if denial, ok := errors.AsType[*world.Denial](err); ok {
		http.Error(w, denial.Message, http.StatusForbidden)
	} else {
		http.Error(w, err.Error(), http.StatusBadGateway)
	}
}

// tunnel serves a CONNECT request.
func (s *Server) tunnel(w http.ResponseWriter, r *http.Request, gate Gate) {
	m, err := s.mediate(r.Context(), gate, r.Host)
	if m != nil {
		if program, err := Accept(w); err == nil {
			m.serveStream(program)
		}
		return
	}
	var server net.Conn
	if err == nil {
		server, err = s.Dial(r.Context(), gate, r.Host)
	}
	if err != nil {
		Fail(w, err)
		return
	}
	program, err := Accept(w)
	if err != nil {
		server.Close()
		return
	}
	sandbox.Splice(program, server)
}
