package mcp

import (
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"

	"github.com/modelcontextprotocol/go-sdk/auth"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/exarch-go/exarch/internal/config"
)

// dialHTTP links to a server at an address. It uses a stored sign-in, unless signIn gives it the means to make
// one.
func (all *Servers) dialHTTP(c config.Server, signIn auth.OAuthHandler) (*Link, error) {
	address, _ := url.Parse(c.URL)
	isLocal := address.Hostname() == "localhost" || net.ParseIP(address.Hostname()).IsLoopback()
	if all.options.Offline && !isLocal {
		return nil, fmt.Errorf("this session is offline, and it is at %s", address.Host)
	}

	headers := http.Header{}
	for name, text := range c.Headers {
		headers.Set(name, text)
		all.options.Env.Redactor().Add(name, text)
	}
	for name, variable := range c.HeaderVars {
		// Such a header is often optional, as a key for a higher rate limit is.
		if text := all.options.Env.Get(variable); text != "" {
			headers.Set(name, text)
		}
	}
	if c.TokenVar != "" {
		token := all.options.Env.Get(c.TokenVar)
		if token == "" {
			return nil, fmt.Errorf("its token should be in %s, which is not set", c.TokenVar)
		}
		headers.Set("Authorization", "Bearer "+token)
	}

	if signIn == nil && headers.Get("Authorization") == "" {
		signIn = all.loginFile(c)
	}
	origin := oneOrigin{address: address, headers: headers}
	first := &firstAnswer{next: origin}
	return &Link{
		Transport: &sdk.StreamableClientTransport{
			Endpoint:     c.URL,
			MaxEventSize: maxMessage,
			OAuthHandler: signIn,
			HTTPClient:   &http.Client{Transport: first},
		},
		Close: func() string { return "" },
		overSSE: func() *Link {
			if !first.turnedDown.Load() {
				return nil
			}
			return linkOverSSE(c.URL, origin, signIn)
		},
	}, nil
}

// oneOrigin adds the user's headers, and keeps a redirect from taking them, or a call's arguments, elsewhere.
type oneOrigin struct {
	address *url.URL
	headers http.Header
}

func (o oneOrigin) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme != o.address.Scheme || request.URL.Host != o.address.Host {
		origin := request.URL.Scheme + "://" + request.URL.Host
		return nil, fmt.Errorf("it redirects to %s; if that is right, put that address in your config", origin)
	}
	request = request.Clone(request.Context())
	maps.Copy(request.Header, o.headers)
	return http.DefaultTransport.RoundTrip(request)
}
