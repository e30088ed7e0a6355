package mcp

import (
	"fmt"
	"net"
	"net/http"
	"net/url"

	"github.com/modelcontextprotocol/go-sdk/auth"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/exarch-go/exarch/internal/config"
)

// dialHTTP uses a stored sign-in, unless it is given the means to make one.
func (all *Servers) dialHTTP(c config.Server, signIn auth.OAuthHandler) (*Link, error) {
	address, _ := url.Parse(c.URL)
	if host := address.Hostname(); all.options.Offline && host != "localhost" && !net.ParseIP(host).IsLoopback() {
		return nil, fmt.Errorf("this session is offline, and it is at %s", address.Host)
	}
	headers := http.Header{}
	for name, text := range c.Headers {
		headers.Set(name, text)
		all.options.Env.Redactor().Add(name, text)
	}
	if c.TokenVar != "" {
		token := all.options.Env.Get(c.TokenVar)
		if token == "" {
			return nil, fmt.Errorf("its token should be in %s, which is not set", c.TokenVar)
		}
		headers.Set("Authorization", "Bearer "+token)
	}
	transport := &sdk.StreamableClientTransport{
		Endpoint:     c.URL,
		MaxEventSize: maxMessage,
		OAuthHandler: signIn,
		HTTPClient:   &http.Client{Transport: oneOrigin{address, headers}},
	}
	if signIn == nil && headers.Get("Authorization") == "" {
		transport.OAuthHandler = all.logins(c)
	}
	return &Link{Transport: transport, Close: func() string { return "" }}, nil
}

// oneOrigin adds the user's headers, and keeps a redirect from taking them, or a call's arguments, elsewhere.
type oneOrigin struct {
	address *url.URL
	headers http.Header
}

func (o oneOrigin) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme != o.address.Scheme || request.URL.Host != o.address.Host {
		return nil, fmt.Errorf("it redirects to %s://%s; if that is right, put that address in your config", request.URL.Scheme, request.URL.Host)
	}
	request = request.Clone(request.Context())
	for name, texts := range o.headers {
		request.Header[name] = texts
	}
	return http.DefaultTransport.RoundTrip(request)
}
