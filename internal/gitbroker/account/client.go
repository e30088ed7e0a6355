package account

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/exarch-go/exarch/internal/gitbroker/address"
	"github.com/exarch-go/exarch/internal/netrc"
	"github.com/exarch-go/exarch/internal/proxy"
)

// helperTime is how long a credential helper may take. It may be showing the user a window.
const helperTime = 2 * time.Minute

// A Client sends requests to one repository's server, with the user's credentials for that repository.
// It follows no redirect. It is safe for concurrent use.
type Client struct {
	account   *Account
	remote    address.Address
	transport *http.Transport
	headers   http.Header // from http.extraHeader

	mu    sync.Mutex
	login *url.Userinfo // nil until the server has asked for one
}

// Client returns a client for a repository on the web. It asks for no credential yet.
func (a *Account) Client(remote address.Address) (*Client, error) {
	transport, err := a.Transport(remote.URL())
	if err != nil {
		return nil, err
	}
	c := &Client{account: a, remote: remote, transport: transport, headers: http.Header{}}
	for _, entry := range a.webSettings(remote.URL()) {
		if entry.Name != "extraheader" {
			continue
		}
		if name, value, ok := strings.Cut(entry.Value, ":"); ok {
			c.headers.Add(name, strings.TrimSpace(value))
		} else {
			clear(c.headers) // as an empty value does
		}
	}
	return c, nil
}

// Serves reports whether an address is on the client's own server.
func (c *Client) Serves(target *url.URL) bool { return SameServer(target, c.remote.URL()) }

// SameServer reports whether two web addresses have one scheme, host and port.
func SameServer(a, b *url.URL) bool {
	return a.Scheme == b.Scheme && strings.EqualFold(proxy.HostPort(a), proxy.HostPort(b))
}

// RoundTrip sends a request. If the server wants a login, and the request can be repeated, it finds the user's.
func (c *Client) RoundTrip(request *http.Request) (*http.Response, error) {
	if !c.Serves(request.URL) {
		return nil, errors.New("the credentials for " + c.remote.String() + " are not for " + request.URL.Host)
	}
	c.mu.Lock()
	tried := c.login
	c.mu.Unlock()
	response, err := c.send(request, tried)
	if err != nil || response.StatusCode != http.StatusUnauthorized {
		return response, err
	}
	response.Body.Close()

	if request.Body == nil || request.GetBody != nil {
		login, err := c.Login(request.Context(), tried)
		if err != nil {
			return nil, err
		}
		if request.GetBody != nil {
			request = request.Clone(request.Context())
			request.Body, _ = request.GetBody()
		}
		response, err = c.send(request, login)
		if err != nil || response.StatusCode != http.StatusUnauthorized {
			return response, err
		}
		response.Body.Close()
	}
	return nil, fmt.Errorf("%s refused the user's credentials; they must renew them, as by running "+
		"`git ls-remote %s` in their own shell", c.remote.Host, c.remote)
}

func (c *Client) send(request *http.Request, login *url.Userinfo) (*http.Response, error) {
	request = request.Clone(request.Context())
	for name, values := range c.headers {
		request.Header[name] = values
	}
	if login != nil {
		password, _ := login.Password()
		request.SetBasicAuth(login.Username(), password)
	}
	return c.transport.RoundTrip(request)
}

// Login returns the user's login, and has every later request carry it. It looks anew if that is still stale,
// which may be nil.
func (c *Client) Login(ctx context.Context, stale *url.Userinfo) (*url.Userinfo, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.login != stale {
		return c.login, nil
	}
	login, err := c.findLogin(ctx)
	if err != nil {
		return nil, err
	}
	password, _ := login.Password()
	c.account.Hide("git password", password)
	c.account.Hide("git login", base64.StdEncoding.EncodeToString([]byte(login.Username()+":"+password)))
	c.login = login
	return login, nil
}

// findLogin looks where git does: in the address, in ~/.netrc, and then by asking the credential helper.
func (c *Client) findLogin(ctx context.Context) (*url.Userinfo, error) {
	written := c.remote.Login
	if _, hasPassword := written.Password(); hasPassword {
		return written, nil
	}
	text, _ := os.ReadFile(filepath.Join(c.account.Home, ".netrc"))
	name, password := netrc.Find(string(text), c.remote.URL())
	if password != "" && (written == nil || written.Username() == name) {
		return url.UserPassword(name, password), nil
	}

	login, err := c.askHelper(ctx)
	if err != nil && written != nil {
		return url.UserPassword(written.Username(), ""), nil // the name may itself be a token
	}
	if err != nil {
		return nil, fmt.Errorf("%s wants a login, and the user's credential helper has none (%w); they must store "+
			"one, as by running `git ls-remote %s` in their own shell with credential.helper set in their global "+
			"config, since one in the repository's is not run", c.remote.Host, err, c.remote)
	}
	return login, nil
}

func (c *Client) askHelper(ctx context.Context) (*url.Userinfo, error) {
	for _, entry := range c.account.settings {
		if entry.Key() == "credential.helper" && c.account.namesPlanted(entry.Value) {
			return nil, errors.New("it names a file that the agent may write, so it was not run")
		}
	}
	ctx, cancel := context.WithTimeout(ctx, helperTime)
	defer cancel()
	cmd, err := c.account.git(ctx, "credential", "fill")
	if err != nil {
		return nil, err
	}
	target := c.remote.URL()
	target.User = c.remote.Login
	cmd.Stdin = strings.NewReader("url=" + target.String() + "\n\n")
	answer, err := Output(cmd)
	if err != nil {
		return nil, err
	}
	fields := map[string]string{}
	for line := range strings.Lines(answer) {
		name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "=")
		fields[name] = value
	}
	return url.UserPassword(fields["username"], fields["password"]), nil
}

// Scrub takes the client's credentials out of what a server has said, since some repeat what they were sent.
func (c *Client) Scrub(text string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	var secrets []string
	for _, values := range c.headers {
		for _, value := range values {
			secrets = append(secrets, value[strings.LastIndexByte(value, ' ')+1:])
		}
	}
	if c.login != nil {
		password, _ := c.login.Password()
		encoded := base64.StdEncoding.EncodeToString([]byte(c.login.Username() + ":" + password))
		secrets = append(secrets, encoded, cmp.Or(password, c.login.Username()))
	}
	for _, secret := range secrets {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "…")
		}
	}
	return text
}
