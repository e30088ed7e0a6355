package proxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"testing"

	"github.com/exarch-go/exarch/sandbox"
	"github.com/exarch-go/exarch/sandbox/world"
)

// A stub admits one name, and resolves every name to this machine.
type stub struct {
	name    string
	lookups []string
}

func (s *stub) Host(destination string) error {
	if !strings.HasPrefix(destination, s.name+":") {
		return &world.Denial{Message: "not " + destination}
	}
	return nil
}

func (s *stub) Address(string, netip.AddrPort) error { return nil }

func (s *stub) LookupNetIP(_ context.Context, _, host string) ([]netip.Addr, error) {
	s.lookups = append(s.lookups, host)
	return []netip.Addr{netip.MustParseAddr("127.0.0.2"), netip.MustParseAddr("127.0.0.1")}, nil
}

// start serves a proxy, and returns a function that gets a URL through it.
func start(
	t *testing.T, gate *stub, env map[string]string, site *httptest.Server,
) (server *Server, credential string, get func(string) string) {
	server = New(func(name string) string { return env[name] }, gate)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	go server.Serve(listener)
	t.Cleanup(server.Close)
	credential = server.Admit(gate)
	transport := site.Client().Transport.(*http.Transport).Clone()
	transport.Proxy = http.ProxyURL(&url.URL{
		Scheme: "http",
		Host:   listener.Addr().String(),
		User:   url.UserPassword("exarch", credential),
	})
	return server, credential, func(address string) string {
		response, err := (&http.Client{Transport: transport}).Get(address)
		if err != nil {
			return errors.Unwrap(err).Error()
		}
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		return fmt.Sprint(response.StatusCode, " ", strings.TrimSpace(string(body)))
	}
}

var echo = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
	fmt.Fprint(w, r.URL.RawQuery, r.Header.Get("Proxy-Authorization"), r.Header.Get("X-Forwarded-For"))
})

func named(site *httptest.Server, name string) string {
	return strings.Replace(site.URL, "127.0.0.1", name, 1)
}

func TestRelay(t *testing.T) {
	plain := httptest.NewServer(echo)
	secure := httptest.NewTLSServer(echo)
	defer plain.Close()
	defer secure.Close()
	gate := &stub{name: "example.com"} // the name in httptest's certificate
	server, credential, get := start(t, gate, nil, secure)
	for address, want := range map[string]string{
		named(plain, "example.com") + "/?a=1;b": "200 a=1;b",
		named(secure, "example.com") + "/?c":    "200 c",
		named(plain, "other.test"):              "403 not " + named(plain, "other.test")[len("http://"):],
		named(secure, "other.test"):             "Forbidden",
	} {
		if got := get(address); got != want {
			t.Errorf("%s: %q, want %q", address, got, want)
		}
	}
	if strings.Contains(fmt.Sprint(gate.lookups), "other") {
		t.Error("a refused name was looked up")
	}
	for _, lingering := range []bool{true, false} {
		server.Retire(credential, func() bool { return lingering })
		if got := get(named(plain, "example.com")); strings.HasPrefix(got, "407") == lingering {
			t.Errorf("with lingering %v: %s", lingering, got)
		}
	}
}

func TestUpstream(t *testing.T) {
	secure := httptest.NewTLSServer(echo)
	defer secure.Close()
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Proxy-Authorization") != "Basic dXNlcjpwYXNz" {
			w.WriteHeader(http.StatusProxyAuthRequired)
		} else if r.Method != http.MethodConnect {
			fmt.Fprint(w, "upstream got ", r.URL)
		} else if site, err := net.Dial("tcp", secure.Listener.Addr().String()); err == nil {
			conn, _, _ := http.NewResponseController(w).Hijack()
			io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n")
			sandbox.Splice(conn, site)
		}
	}))
	defer upstream.Close()
	through := named(upstream, "user:pass@127.0.0.1")
	env := map[string]string{"http_proxy": through, "HTTPS_PROXY": through}
	_, _, get := start(t, &stub{name: "example.com"}, env, secure)
	// Only the upstream proxy knows what these ports mean.
	for address, want := range map[string]string{
		"http://example.com:1/a":   "200 upstream got http://example.com:1/a",
		"https://example.com:1/?b": "200 b",
		"http://other.test:1/":     "403 not other.test:1",
	} {
		if got := get(address); got != want {
			t.Errorf("%s: %q, want %q", address, got, want)
		}
	}
}
