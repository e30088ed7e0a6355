package gitbroker

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/exarch-go/exarch/internal/gitbroker/account"
	"github.com/exarch-go/exarch/internal/gitbroker/address"
	"github.com/exarch-go/exarch/internal/gitbroker/helper"
	"github.com/exarch-go/exarch/internal/gitbroker/link"
	"github.com/exarch-go/exarch/sandbox/guard"
)

// Git LFS keeps a repository's large files in a store on the web. This file leads it to the broker in that store's
// place, and finds the real one. largefiles.go answers its requests.

const (
	storesPath = "store"
	// storeSuffix leads from a repository's address to that of its usual store.
	storeSuffix = ".git/info/lfs"
	// passTime is how long a pass is used if its server does not say that it ends sooner.
	passTime = 5 * time.Minute
)

// A store is that of one remote.
type store struct {
	remote address.Address
	// endpoint is nil for a remote over ssh, whose server says where it is.
	endpoint *url.URL

	mu     sync.Mutex
	passes map[string]*pass // by operation
}

// A pass is a way into a store.
type pass struct {
	endpoint *url.URL
	// transport adds the credentials.
	transport http.RoundTripper
	scrub     func(string) string
	ends      time.Time
}

func (b *Broker) addStore(remote address.Address, endpoint *url.URL) (url string) {
	sum := sha256.Sum256(fmt.Append(nil, remote, " ", endpoint))
	key := hex.EncodeToString(sum[:])
	b.stores.add(key, &store{remote: remote, endpoint: endpoint, passes: map[string]*pass{}})
	return route(storesPath, key)
}

// listStores tells a helper which stores on the web to leave to the broker. It asks the user nothing.
func (b *Broker) listStores(caller guard.Caller, h *link.Helper) error {
	asked, err := io.ReadAll(io.LimitReader(h, maxRepeatable))
	if err != nil {
		return err
	}
	var routes []string
	for url := range strings.SplitSeq(string(asked), "\n") {
		routes = append(routes, b.findStore(caller.World, url))
	}
	_, err = io.WriteString(h.Stdout, strings.Join(routes, "\n"))
	return err
}

// findStore returns the broker's address for a store, or "" if the user's credentials do not serve it.
func (b *Broker) findStore(w *guard.World, url string) string {
	endpoint, ok := address.Parse(url)
	if !ok || endpoint.IsSSH() {
		return ""
	}
	paths := []string{endpoint.Path}
	if repository, isUsual := strings.CutSuffix(endpoint.Path, storeSuffix); isUsual {
		paths = append(paths, repository+".git", repository)
	}
	for _, path := range paths {
		remote := endpoint
		remote.Path = path
		if b.admitted.get(remote.String()) || b.Serves(w, remote) {
			return b.addStore(remote, endpoint.URL())
		}
	}
	return ""
}

// introduceStore answers Git LFS where it asks a server, over ssh, for its store and a token. It gets no token.
func (b *Broker) introduceStore(caller guard.Caller, h *link.Helper, remote address.Address) (link.Outcome, error) {
	// Versions of Git LFS differ in whether they keep the slash at the start of a path.
	known := slices.Concat(b.reached(b.stored()), b.named(caller.World))
	other := remote
	other.Path = strings.TrimPrefix("/"+remote.Path, "//")
	if !has(known, remote) && has(known, other) {
		remote = other
	}
	if err := b.admit(caller, remote); err != nil {
		return link.Outcome{Declined: err.Error()}, nil
	}
	return link.Outcome{}, json.NewEncoder(h.Stdout).Encode(action{Href: b.addStore(remote, nil)})
}

// enter returns a way into a store, for the operation "download" or "upload".
func (b *Broker) enter(ctx context.Context, s *store, operation string) (*pass, error) {
	if s.endpoint != nil {
		return b.enterAsUser(s.remote, s.endpoint)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if p := s.passes[operation]; p != nil && time.Now().Before(p.ends) {
		return p, nil
	}
	p, err := b.askForPass(ctx, s.remote, operation)
	s.passes[operation] = p
	return p, err
}

func (b *Broker) enterAsUser(remote address.Address, endpoint *url.URL) (*pass, error) {
	client, err := b.client(remote)
	if err != nil {
		return nil, err
	}
	return &pass{endpoint: endpoint, transport: client, scrub: client.Scrub, ends: time.Now().Add(passTime)}, nil
}

// askForPass asks a server, over the user's ssh, where its store is.
func (b *Broker) askForPass(ctx context.Context, remote address.Address, operation string) (*pass, error) {
	user, err := b.account()
	if err != nil {
		return nil, err
	}
	path := remote.Path
	if strings.ContainsAny(path, " ()") {
		path = helper.Quote(path) // Git LFS quotes nothing, so not every server expects that
	}
	cmd, err := user.SSH(ctx, remote, lfsAuthenticate+" "+path+" "+operation, "")
	if err != nil {
		return nil, err
	}
	output, err := account.Output(cmd)
	if err != nil {
		return nil, fmt.Errorf("%s names no store of large files on the web, which is the only kind "+
			"that the sandbox can use: %w", remote, err)
	}
	var given action
	json.Unmarshal([]byte(output), &given)
	endpoint, ok := address.Parse(given.Href)
	if !ok || endpoint.IsSSH() {
		return nil, fmt.Errorf("%s gave no web address for its store of large files", remote)
	}
	if len(given.Header) == 0 {
		return b.enterAsUser(endpoint, endpoint.URL())
	}

	transport, err := b.transport(endpoint.URL())
	if err != nil {
		return nil, err
	}
	return &pass{
		endpoint:  endpoint.URL(),
		transport: withHeader{next: transport, header: given.Header},
		scrub:     given.scrub,
		ends:      given.ends(),
	}, nil
}

// transport returns the session's way to a server, which adds no token.
func (b *Broker) transport(target *url.URL) (*http.Transport, error) {
	server := &url.URL{Scheme: target.Scheme, Host: target.Host}
	if transport := b.transports.get(server.String()); transport != nil {
		return transport, nil
	}
	user, err := b.account()
	if err != nil {
		return nil, err
	}
	transport, err := user.Transport(server)
	if err != nil {
		return nil, err
	}
	return b.transports.add(server.String(), transport), nil
}

// An action is a server's word on where to send a request, and with which token.
type action struct {
	Href      string            `json:"href"`
	Header    map[string]string `json:"header,omitempty"`
	ExpiresIn int               `json:"expires_in,omitempty"`
	ExpiresAt time.Time         `json:"expires_at,omitzero"`
}

func (a action) ends() time.Time {
	const margin = 10 * time.Second
	left := passTime
	if a.ExpiresIn != 0 {
		left = time.Duration(a.ExpiresIn) * time.Second
	} else if !a.ExpiresAt.IsZero() {
		left = time.Until(a.ExpiresAt)
	}
	return time.Now().Add(min(left, passTime) - margin)
}

// scrub takes the action's tokens out of what a server has said.
func (a action) scrub(text string) string {
	for _, value := range a.Header {
		if token := value[strings.LastIndexByte(value, ' ')+1:]; token != "" {
			text = strings.ReplaceAll(text, token, "…")
		}
	}
	return text
}

// withHeader adds headers to each request.
type withHeader struct {
	next   http.RoundTripper
	header map[string]string
}

func (w withHeader) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	for name, value := range w.header {
		request.Header.Set(name, value)
	}
	return w.next.RoundTrip(request)
}
