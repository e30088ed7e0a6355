package gitbroker

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/internal/gitbroker/account"
	"github.com/exarch-go/exarch/internal/gitbroker/push"
	"github.com/exarch-go/exarch/internal/lazy"
	"github.com/exarch-go/exarch/internal/phrase"
	"github.com/exarch-go/exarch/internal/proxy"
	"github.com/exarch-go/exarch/sandbox/guard"
)

// Git LFS sends a store a batch of files, and is told for each where to fetch or put it, and with which token.
// The broker keeps those answers, and gives Git LFS addresses of its own in their place.

const (
	transfersPath = "transfer"
	lfsType       = "application/vnd.git-lfs+json"
	maxBatch      = 16 << 20
)

// A batch is a request or its answer, with only the fields that the broker knows to be harmless.
type batch struct {
	Operation string `json:"operation,omitempty"`
	Ref       struct {
		Name string `json:"name"`
	} `json:"ref,omitzero"`
	Objects []largeFile `json:"objects"`
}

type largeFile struct {
	ID            string            `json:"oid"`
	Size          int64             `json:"size"`
	Authenticated bool              `json:"authenticated,omitempty"`
	Actions       map[string]action `json:"actions,omitempty"`
	Error         *struct {
		Code    int    `json:"code"`
		Message string `json:"message"`
	} `json:"error,omitempty"`
}

var largeFileID = lazy.Regexp(`^[0-9a-f]{64}$`)

// A transfer is one action on one file, which Git LFS may have the broker take.
type transfer struct {
	action
	name  string // "download", "upload" or "verify"
	file  largeFile
	store *store
	pass  *pass
}

// serveStore answers a request to a store. Path is what follows the store's own.
func (b *Broker) serveStore(caller guard.Caller, s *store, w http.ResponseWriter, r *http.Request, path string) {
	err := b.admit(caller, s.remote)
	switch request := r.Method + " " + path; {
	case err != nil:
	case request == "POST objects/batch":
		err = b.serveBatch(caller, s, w, r)
	case request == "GET locks" || request == "POST locks/verify":
		err = b.readLocks(s, w, r, path)
	default:
		err = errors.New("the user's credentials serve only to fetch and push large files, and to list locks")
	}
	refuseLFS(w, err)
}

// refuseLFS has Git LFS show an error, if there is one.
func refuseLFS(w http.ResponseWriter, err error) {
	if err == nil {
		return
	}
	// An address in an error may have a token in it.
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	w.Header().Set("Content-Type", lfsType)
	w.WriteHeader(http.StatusForbidden)
	json.NewEncoder(w).Encode(map[string]string{"message": "exarch: " + err.Error()})
}

// newLFSRequest makes a request whose body, unless that is nil, is JSON.
func newLFSRequest(ctx context.Context, method string, target *url.URL, body any) *http.Request {
	var reader io.Reader
	if body != nil {
		text, _ := json.Marshal(body)
		reader = bytes.NewReader(text)
	}
	request, _ := http.NewRequestWithContext(ctx, method, target.String(), reader)
	request.Header.Set("User-Agent", "git-lfs/3.0 (exarch)")
	if body != nil {
		request.Header.Set("Accept", lfsType)
		request.Header.Set("Content-Type", lfsType)
	}
	return request
}

func (b *Broker) readLocks(s *store, w http.ResponseWriter, r *http.Request, path string) error {
	operation := "download"
	var body any
	if r.Method == http.MethodPost {
		operation = "upload" // which is what servers expect of one who checks before a push
		var asked struct {
			Ref    json.RawMessage `json:"ref,omitempty"`
			Cursor string          `json:"cursor,omitempty"`
		}
		json.NewDecoder(io.LimitReader(r.Body, maxComplaint)).Decode(&asked)
		body = asked
	}
	p, err := b.enter(r.Context(), s, operation)
	if err != nil {
		return err
	}
	query := url.Values{}
	for _, name := range []string{"path", "id", "cursor", "limit", "refspec"} {
		query[name] = r.URL.Query()[name]
	}
	request := newLFSRequest(r.Context(), r.Method, p.endpoint.JoinPath(path), body)
	request.URL.RawQuery = query.Encode()
	request.Header.Set("Accept", lfsType)
	response, err := p.transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer(w, response, p.scrub)
	return nil
}

func (b *Broker) serveBatch(caller guard.Caller, s *store, w http.ResponseWriter, r *http.Request) error {
	var asked, given batch
	err := json.NewDecoder(io.LimitReader(r.Body, maxBatch)).Decode(&asked)
	isOdd := func(f largeFile) bool { return !largeFileID().MatchString(f.ID) || f.Actions != nil || f.Error != nil }
	isKnown := asked.Operation == "download" || asked.Operation == "upload"
	if err != nil || !isKnown || slices.ContainsFunc(asked.Objects, isOdd) {
		return errors.New("this is no batch of large files")
	}
	p, err := b.enter(r.Context(), s, asked.Operation)
	if err != nil {
		return err
	}
	request := newLFSRequest(r.Context(), http.MethodPost, p.endpoint.JoinPath("objects/batch"), asked)
	response, err := p.transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		answer(w, response, p.scrub)
		return nil
	}
	if err := json.NewDecoder(io.LimitReader(response.Body, maxBatch)).Decode(&given); err != nil {
		return fmt.Errorf("cannot read the store's answer: %w", err)
	}

	allowed := []string{"download"}
	if asked.Operation == "upload" {
		allowed = []string{"upload", "verify"}
		if err := authorizeUpload(caller, s, asked.Ref.Name, given.Objects); err != nil {
			return err
		}
	}
	for i, file := range given.Objects {
		own := map[string]action{}
		for _, name := range allowed {
			if a, ok := file.Actions[name]; ok {
				key := rand.Text()
				b.transfers.add(key, &transfer{action: a, name: name, file: file, store: s, pass: p})
				own[name] = action{Href: route(transfersPath, key), ExpiresIn: a.ExpiresIn, ExpiresAt: a.ExpiresAt}
			}
		}
		given.Objects[i].Actions = own
		given.Objects[i].Authenticated = true
	}
	w.Header().Set("Content-Type", lfsType)
	return json.NewEncoder(w).Encode(given)
}

// authorizeUpload gets permission to send the files that a store lacks, as a part of the push to a ref.
func authorizeUpload(caller guard.Caller, s *store, ref string, files []largeFile) error {
	var count int
	var size int64
	for _, file := range files {
		if _, isWanted := file.Actions["upload"]; isWanted {
			count++
			size += file.Size
		}
	}
	if count == 0 {
		return nil
	}
	if !strings.HasPrefix(ref, "refs/") {
		ref = "refs/heads/" + cmp.Or(ref, "HEAD")
	}
	if !push.IsRef(ref) {
		return fmt.Errorf("%.100q is not the name of a ref", ref)
	}
	summary := fmt.Sprintf("%s, of %d bytes", phrase.Count(count, "large file"), size)
	describe := func() []string { return []string{"uploads " + summary + ", ahead of the commits"} }
	change := guard.RefChange{Ref: ref, Summary: summary, Describe: describe}
	err := caller.World.AuthorizePush(caller.Context, s.remote.String(), []guard.RefChange{change})
	if err != nil {
		caller.Note(err.Error())
	}
	return err
}

// serveTransfer takes an action that a store has named. Once it has succeeded, it cannot be taken again.
func (b *Broker) serveTransfer(caller guard.Caller, key string, w http.ResponseWriter, r *http.Request) {
	t := b.transfers.get(key)
	if t == nil {
		http.NotFound(w, r)
		return
	}
	response, err := b.take(caller, t, r)
	if err != nil {
		refuseLFS(w, err)
		return
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		// What such a server says tends to repeat the signed address.
		answer(w, response, func(string) string { return "" })
		return
	}
	if t.name == "download" {
		answer(w, response, t.scrub)
	}
	b.transfers.remove(key)
}

func (b *Broker) take(caller guard.Caller, t *transfer, r *http.Request) (*http.Response, error) {
	if err := b.admit(caller, t.store.remote); err != nil {
		return nil, err
	}
	target, err := url.Parse(t.Href)
	if err != nil || (target.Scheme != "https" && target.Scheme != t.pass.endpoint.Scheme) {
		return nil, errors.New("the store has named an address that is not on the web, or is not encrypted")
	}
	request := newLFSRequest(r.Context(), http.MethodGet, target, nil)
	switch t.name {
	case "verify":
		request = newLFSRequest(r.Context(), http.MethodPost, target, largeFile{ID: t.file.ID, Size: t.file.Size})
	case "upload":
		request.Method = http.MethodPut
		request.Body = io.NopCloser(io.LimitReader(r.Body, t.file.Size))
		request.ContentLength = t.file.Size
		request.Header.Set("Content-Type", "application/octet-stream")
	}
	client := &http.Client{Transport: transferWay{broker: b, caller: caller, transfer: t, first: target}}
	return client.Do(request)
}

// A transferWay sends a transfer's request, and those that it is redirected to. Only the first server gets its token.
type transferWay struct {
	broker   *Broker
	caller   guard.Caller
	transfer *transfer
	first    *url.URL
}

func (w transferWay) RoundTrip(request *http.Request) (*http.Response, error) {
	t := w.transfer
	isFirst := account.SameServer(request.URL, w.first)
	isStore := account.SameServer(request.URL, t.pass.endpoint)
	if !isStore {
		// The remote has chosen this server, but the grant may exclude it.
		server := guard.Remote{Address: request.URL.Host, HostPort: proxy.HostPort(request.URL), IsStored: true}
		authorize := func() error { return w.caller.World.AuthorizeRemote(w.caller.Context, server) }
		if err := w.caller.Once("git "+server.HostPort, authorize); err != nil {
			return nil, err
		}
	}
	request.Header.Del("Referer") // the address before may be signed

	hasToken := t.file.Authenticated
	for name := range t.Header {
		hasToken = hasToken || strings.EqualFold(name, "Authorization")
	}
	next := t.pass.transport
	if !isFirst || !isStore || hasToken {
		plain, err := w.broker.transport(request.URL)
		if err != nil {
			return nil, err
		}
		next = plain
	}
	if isFirst {
		next = withHeader{next: next, header: t.Header}
	}
	return next.RoundTrip(request)
}
