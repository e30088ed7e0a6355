package proxy

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"time"

	"golang.org/x/net/http/httpproxy"
	socks "golang.org/x/net/proxy"

	"github.com/exarch-go/exarch/grant"
)

const (
	dialTimeout = 30 * time.Second
	// nextAddressDelay is how long one address is waited for before the next is tried too.
	nextAddressDelay = 250 * time.Millisecond
)

// A Resolver looks up names. *net.Resolver is one.
type Resolver interface {
	LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// Upstream returns a function that gives the user's own proxy for a URL, or nil if there is none.
func Upstream(getenv func(string) string) func(*url.URL) (*url.URL, error) {
	all := cmp.Or(getenv("ALL_PROXY"), getenv("all_proxy"))
	config := httpproxy.Config{
		HTTPProxy:  cmp.Or(getenv("HTTP_PROXY"), getenv("http_proxy"), all),
		HTTPSProxy: cmp.Or(getenv("HTTPS_PROXY"), getenv("https_proxy"), all),
		NoProxy:    cmp.Or(getenv("NO_PROXY"), getenv("no_proxy")),
	}
	return config.ProxyFunc()
}

// admit asks the gate about a destination, and returns the addresses that may be tried.
// Behind an upstream proxy a name need not resolve here; that proxy then answers for it.
func (s *Server) admit(ctx context.Context, gate Gate, address string, behindProxy bool) ([]netip.AddrPort, error) {
	destination, err := grant.Destination(address)
	if err != nil {
		return nil, err
	}
	if err := gate.Host(destination); err != nil {
		return nil, err
	}
	host, portText, _ := net.SplitHostPort(destination)
	port, _ := strconv.Atoi(portText)
	addrs, err := s.lookUp(ctx, host)
	if err != nil && !behindProxy {
		return nil, err
	}

	var admitted []netip.AddrPort
	for _, addr := range addrs {
		target := netip.AddrPortFrom(addr.Unmap(), uint16(port))
		if err := gate.Address(destination, target); err != nil {
			return nil, err
		}
		admitted = append(admitted, target)
	}
	return admitted, nil
}

func (s *Server) lookUp(ctx context.Context, host string) ([]netip.Addr, error) {
	if literal, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{literal}, nil
	}
	if host == "localhost" {
		return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}, nil
	}
	return s.resolver.LookupNetIP(ctx, "ip", host)
}

// Dial connects to host:port, if the gate allows.
func (s *Server) Dial(ctx context.Context, gate Gate, address string) (net.Conn, error) {
	upstream, err := s.upstream(&url.URL{Scheme: "https", Host: address})
	if err != nil {
		return nil, err
	}
	addrs, err := s.admit(ctx, gate, address, upstream != nil)
	if err != nil {
		return nil, err
	}
	if upstream != nil {
		return dialThrough(ctx, upstream, address)
	}
	return dialFirst(ctx, addrs)
}

// dialFirst returns the first connection that succeeds, or else the first error.
// It starts on each address a little after the last, so that one which is silent costs little.
func dialFirst(ctx context.Context, addrs []netip.AddrPort) (net.Conn, error) {
	if len(addrs) == 0 {
		return nil, &net.AddrError{Err: "no address"}
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	connected := make(chan net.Conn)
	failed := make(chan error, len(addrs))
	try := func(addr netip.AddrPort) {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", addr.String())
		if err != nil {
			failed <- err
			return
		}
		select {
		case connected <- conn:
		case <-ctx.Done(): // another has won
			conn.Close()
			failed <- ctx.Err()
		}
	}

	untried := addrs
	var failures []error
	for len(failures) < len(addrs) {
		var tryNext <-chan time.Time
		if len(untried) > 0 {
			go try(untried[0])
			untried = untried[1:]
			tryNext = time.After(nextAddressDelay)
		}
		select {
		case conn := <-connected:
			return conn, nil
		case err := <-failed:
			failures = append(failures, err)
		case <-tryNext:
		}
	}
	return nil, failures[0]
}

// HostPort returns the host:port that a web address leads to.
func HostPort(u *url.URL) string {
	defaultPorts := map[string]string{"http": "80", "https": "443"}
	return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), defaultPorts[u.Scheme]))
}

// dialThrough opens a tunnel through the user's own proxy.
func dialThrough(ctx context.Context, upstream *url.URL, address string) (conn net.Conn, err error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	switch upstream.Scheme {
	case "http":
		conn, err = new(net.Dialer).DialContext(ctx, "tcp", HostPort(upstream))
	case "https":
		conn, err = new(tls.Dialer).DialContext(ctx, "tcp", HostPort(upstream))
	default:
		return dialSOCKS(ctx, upstream, address)
	}
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	defer stop()
	if err := requestTunnel(conn, upstream, address); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

func dialSOCKS(ctx context.Context, upstream *url.URL, address string) (net.Conn, error) {
	dialer, err := socks.FromURL(upstream, socks.Direct)
	if err != nil {
		return nil, err
	}
	return dialer.(socks.ContextDialer).DialContext(ctx, "tcp", address)
}

// requestTunnel asks the HTTP proxy at the other end of conn to connect it to address.
func requestTunnel(conn net.Conn, upstream *url.URL, address string) error {
	request := &http.Request{
		Method: http.MethodConnect,
		URL:    &url.URL{Opaque: address},
		Host:   address,
		Header: http.Header{},
	}
	if upstream.User != nil {
		password, _ := upstream.User.Password()
		credentials := base64.StdEncoding.EncodeToString([]byte(upstream.User.Username() + ":" + password))
		request.Header.Set("Proxy-Authorization", "Basic "+credentials)
	}
	request.Write(conn) // if this fails, so does reading the response
	response, err := http.ReadResponse(bufio.NewReader(byteWise{conn}), request)
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the proxy %s answered %s", upstream.Host, response.Status)
	}
	return nil
}

// byteWise keeps a buffered reader from taking what follows the headers.
type byteWise struct{ io.Reader }

func (b byteWise) Read(p []byte) (int, error) { return b.Reader.Read(p[:1]) }
