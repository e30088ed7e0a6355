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

const dialTimeout = 30 * time.Second

// A Resolver looks up names. *net.Resolver is one.
type Resolver interface {
	LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
}

func upstreamFrom(getenv func(string) string) func(*url.URL) (*url.URL, error) {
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
	var addrs []netip.Addr
	if literal, err := netip.ParseAddr(host); err == nil {
		addrs = []netip.Addr{literal}
	} else if host == "localhost" {
		addrs = []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}
	} else if addrs, err = s.resolver.LookupNetIP(ctx, "ip", host); err != nil && !behindProxy {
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

// dialFirst starts on each address a little after the last, so that one which is silent costs little.
func dialFirst(ctx context.Context, addrs []netip.AddrPort) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	connected, failed := make(chan net.Conn), make(chan error, len(addrs))
	var first error
	for started, failures := 0, 0; failures < len(addrs); {
		var next <-chan time.Time
		if started < len(addrs) {
			go func(addr netip.AddrPort) {
				conn, err := new(net.Dialer).DialContext(ctx, "tcp", addr.String())
				if err != nil {
					failed <- err
					return
				}
				select {
				case connected <- conn:
				case <-ctx.Done():
					conn.Close()
					failed <- ctx.Err()
				}
			}(addrs[started])
			started = started + 1
			next = time.After(250 * time.Millisecond)
		}
		select {
		case conn := <-connected:
			return conn, nil
		case err := <-failed:
			first = cmp.Or(first, err)
			failures = failures + 1
		case <-next:
		}
	}
	return nil, cmp.Or(first, error(&net.AddrError{Err: "no address"}))
}

func hostPort(u *url.URL) string {
	return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme]))
}

// dialThrough opens a tunnel through the user's own proxy.
func dialThrough(ctx context.Context, upstream *url.URL, address string) (conn net.Conn, err error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	switch upstream.Scheme {
	case "http":
		conn, err = new(net.Dialer).DialContext(ctx, "tcp", hostPort(upstream))
	case "https":
		conn, err = new(tls.Dialer).DialContext(ctx, "tcp", hostPort(upstream))
	default:
		dialer, err := socks.FromURL(upstream, socks.Direct)
		if err != nil {
			return nil, err
		}
		return dialer.(socks.ContextDialer).DialContext(ctx, "tcp", address)
	}
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	request := &http.Request{
		Method: http.MethodConnect,
		URL:    &url.URL{Opaque: address},
		Host:   address,
		Header: http.Header{},
	}
	if upstream.User != nil {
		password, _ := upstream.User.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(upstream.User.Username()+":"+password)))
	}
	request.Write(conn)
	response, err := http.ReadResponse(bufio.NewReader(byteWise{conn}), request)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("the proxy %s answered %s", upstream.Host, response.Status)
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

// byteWise keeps a buffered reader from taking what follows the headers.
type byteWise struct{ io.Reader }

func (b byteWise) Read(p []byte) (int, error) { return b.Reader.Read(p[:1]) }

// Transport returns a way to make requests, each of which the gate decides on.
func (s *Server) Transport(gate Gate) http.RoundTripper {
	t := s.newTransport(gate)
	t.base.DisableKeepAlives = true
	t.base.DisableCompression = false
	return t
}

type transport struct {
	server *Server
	gate   Gate
	base   *http.Transport
}

// admitted is the key under which a request carries the addresses that it may be sent to.
type admitted struct{}

func (s *Server) newTransport(gate Gate) *transport {
	return &transport{s, gate, &http.Transport{
		Proxy: func(r *http.Request) (*url.URL, error) { return s.upstream(r.URL) },
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			if addrs, direct := ctx.Value(admitted{}).([]netip.AddrPort); direct {
				return dialFirst(ctx, addrs)
			}
			return (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, network, address)
		},
		DisableCompression:  true,
		ForceAttemptHTTP2:   true,
		IdleConnTimeout:     30 * time.Second,
		TLSHandshakeTimeout: dialTimeout,
	}}
}

func (t *transport) RoundTrip(r *http.Request) (*http.Response, error) {
	upstream, err := t.server.upstream(r.URL)
	if err != nil {
		return nil, err
	}
	addrs, err := t.server.admit(r.Context(), t.gate, hostPort(r.URL), upstream != nil)
	if err != nil {
		return nil, err
	}
	if upstream == nil {
		r = r.WithContext(context.WithValue(r.Context(), admitted{}, addrs))
	}
	return t.base.RoundTrip(r)
}
