package gitbroker

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/exarch-go/exarch/internal/gitbroker/account"
	"github.com/exarch-go/exarch/internal/gitbroker/address"
	"github.com/exarch-go/exarch/internal/gitbroker/link"
	"github.com/exarch-go/exarch/internal/gitbroker/push"
	"github.com/exarch-go/exarch/internal/lazy"
	"github.com/exarch-go/exarch/sandbox/guard"
)

const (
	visitsPath   = "repository"
	maxRedirects = 5
	// maxRepeatable is the size of the largest request that is kept, to be sent again with a login.
	maxRepeatable = 1 << 20
	maxComplaint  = 4 << 10
)

// A visit is one run of git's transport for the web, for one repository.
type visit struct {
	caller guard.Caller
	helper *link.Helper
	remote address.Address
	client *account.Client

	mu   sync.Mutex // is held for each request
	base *url.URL   // where the repository is, if its server has redirected
	tips push.Tips  // nil until they have been asked for
}

// serveWeb gives a helper an address at which the broker stands for a repository, until git is done with it.
func (b *Broker) serveWeb(caller guard.Caller, h *link.Helper) (link.Outcome, error) {
	if _, err := b.account(); err != nil {
		return link.Outcome{Declined: err.Error()}, nil
	}
	remote, ok := address.Parse(h.Request.URL)
	// Most other addresses are those of public dependencies, which are not worth a question.
	isOfProject := func() bool {
		return b.Serves(caller.World, remote) || has(b.named(caller.World), remote)
	}
	if !ok || remote.IsSSH() || !isOfProject() {
		return link.Outcome{Declined: "this address is not one of the project's remotes, so it was tried without " +
			"the user's credentials; if it needs them, `git remote add` it, and the user will be asked"}, nil
	}
	if err := b.admit(caller, remote); err != nil {
		return link.Outcome{Declined: err.Error()}, nil
	}
	client, err := b.client(remote)
	if err != nil {
		return link.Outcome{}, err
	}

	key := rand.Text()
	b.visits.add(key, &visit{caller: caller, helper: h, remote: remote, client: client, base: remote.URL()})
	defer b.visits.remove(key)
	status, err := h.Route(route(visitsPath, key))
	return link.Outcome{Status: status}, err
}

// plainFile matches what git reads from a server that has only files.
var plainFile = lazy.Regexp(
	`^(HEAD|objects/(info/packs|[0-9a-f]{2}/[0-9a-f]{38,62}|pack/pack-[0-9a-f]{40,64}\.(pack|idx)))$`)

// serve answers one of git's requests. Path is what follows the repository's own.
func (v *visit) serve(w http.ResponseWriter, r *http.Request, path string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	service := r.URL.Query().Get("service")
	var err error
	switch request := r.Method + " " + path; {
	case request == "GET info/refs" && (service == uploadPack || service == receivePack):
		err = v.advertise(w, r, service)
	case request == "POST "+uploadPack:
		err = v.fetch(w, r)
	case request == "POST "+receivePack:
		err = v.push(w, r)
	case r.Method == http.MethodGet && plainFile().MatchString(path):
		err = v.forward(w, v.newRequest(r, path, nil))
	default:
		err = errors.New("the user's credentials serve only git's own requests")
	}
	if err != nil {
		complain(v.helper, errors.New(v.client.Scrub(err.Error())))
		w.WriteHeader(http.StatusForbidden)
	}
}

// newRequest makes a request for the server, which has nothing of git's but its method.
func (v *visit) newRequest(r *http.Request, path string, body io.Reader) *http.Request {
	request, _ := http.NewRequestWithContext(r.Context(), r.Method, v.base.JoinPath(path).String(), body)
	request.Header.Set("User-Agent", "git/2.0 (exarch)") // some servers speak git's protocol only to "git/"
	if body != nil {
		request.Header.Set("Content-Type", "application/x-"+path+"-request")
		request.Header.Set("Accept", "application/x-"+path+"-result")
	}
	return request
}

func passProtocol(from, to *http.Request) {
	if protocol := knownProtocol(from.Header.Get("Git-Protocol")); protocol != "" {
		to.Header.Set("Git-Protocol", protocol)
	}
}

func (v *visit) advertise(w http.ResponseWriter, r *http.Request, service string) error {
	response, err := v.findRefs(r, service)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if service == uploadPack || response.StatusCode != http.StatusOK {
		answer(w, response, v.client.Scrub)
		return nil
	}
	var advertisement bytes.Buffer
	v.tips, err = push.ReadTips(io.TeeReader(bufio.NewReader(response.Body), &advertisement))
	if err != nil {
		v.tips = nil
		return fmt.Errorf("%s takes no push: %w", v.remote, err)
	}
	w.Header().Set("Content-Type", response.Header.Get("Content-Type"))
	advertisement.WriteTo(w)
	return nil
}

// findRefs asks for the server's refs. As git does, it lets the server say that the repository has a new name.
func (v *visit) findRefs(r *http.Request, service string) (*http.Response, error) {
	for range maxRedirects {
		request := v.newRequest(r, "info/refs", nil)
		request.URL.RawQuery = "service=" + service
		if service == uploadPack {
			passProtocol(r, request)
		}
		response, err := v.client.RoundTrip(request)
		if err != nil {
			return nil, err
		}
		moved, err := response.Location()
		if err != nil || response.StatusCode/100 != 3 {
			return response, nil
		}
		response.Body.Close()
		path, isRepository := strings.CutSuffix(moved.Path, "/info/refs")
		v.base = &url.URL{Scheme: moved.Scheme, Host: moved.Host, Path: path}
		if !isRepository || !v.client.Serves(moved) {
			err := fmt.Errorf("%s leads on to %s, where the user's credentials do not follow; "+
				"if it has moved there, they must change the remote's address", v.remote, v.base)
			v.base = v.remote.URL()
			return nil, err
		}
	}
	return nil, fmt.Errorf("%s is redirected too often", v.remote)
}

func (v *visit) fetch(w http.ResponseWriter, r *http.Request) error {
	start, err := io.ReadAll(io.LimitReader(r.Body, maxRepeatable))
	if err != nil {
		return err
	}
	var body io.Reader = bytes.NewReader(start)
	if len(start) == maxRepeatable {
		body = io.MultiReader(body, r.Body)
	}
	request := v.newRequest(r, uploadPack, body)
	passProtocol(r, request)
	if r.Header.Get("Content-Encoding") == "gzip" {
		request.Header.Set("Content-Encoding", "gzip")
	}
	return v.forward(w, request)
}

func (v *visit) push(w http.ResponseWriter, r *http.Request) error {
	if v.tips == nil {
		return errors.New("a push must follow the server's list of refs")
	}
	read := &countingReader{from: r.Body}
	pushed, err := push.ReadRequest(read)
	if err != nil {
		return err
	}
	if err := authorizePush(v.caller, v.helper, v.remote, v.tips, pushed); err != nil {
		io.Copy(io.Discard, r.Body) // git reads no answer until it has sent its pack
		w.Header().Set("Content-Type", "application/x-"+receivePack+"-result")
		io.WriteString(w, pushed.Rejection(err.Error()))
		return nil
	}

	// A server may show its refs to anyone, and want a login only now. A pack cannot be sent twice, so one that is
	// small is kept. Before a large one, git itself sends an empty push.
	head := pushed.Encode()
	var body io.Reader = strings.NewReader(head)
	switch rest := r.ContentLength - read.count; {
	case !pushed.HasPack():
	case r.ContentLength >= 0 && rest <= maxRepeatable:
		pack, err := io.ReadAll(r.Body)
		if err != nil {
			return err
		}
		body = strings.NewReader(head + string(pack))
	default:
		body = io.MultiReader(body, r.Body)
	}
	request := v.newRequest(r, receivePack, body)
	if r.ContentLength >= 0 && pushed.HasPack() {
		request.ContentLength = int64(len(head)) + r.ContentLength - read.count
	}
	return v.forward(w, request)
}

type countingReader struct {
	from  io.Reader
	count int64
}

func (c *countingReader) Read(p []byte) (int, error) {
	n, err := c.from.Read(p)
	c.count += int64(n)
	return n, err
}

func (v *visit) forward(w http.ResponseWriter, request *http.Request) error {
	response, err := v.client.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer(w, response, v.client.Scrub)
	return nil
}

// answer passes on a server's response, without its cookies, its redirects or any other header.
func answer(w http.ResponseWriter, response *http.Response, scrub func(string) string) {
	w.Header().Set("Content-Type", response.Header.Get("Content-Type"))
	status := response.StatusCode
	if status != http.StatusOK {
		// Git would answer either of these by looking for credentials, or for the repository, itself.
		if status == http.StatusUnauthorized || status/100 == 3 {
			status = http.StatusForbidden
		}
		complaint, _ := io.ReadAll(io.LimitReader(response.Body, maxRepeatable))
		w.WriteHeader(status)
		fmt.Fprintf(w, "%.*s", maxComplaint, scrub(string(complaint)))
		return
	}
	if _, err := io.Copy(flushingWriter{w}, response.Body); err != nil {
		panic(http.ErrAbortHandler) // so that what has been sent does not pass for all of it
	}
}

// A flushingWriter lets git show a server's progress as it comes.
type flushingWriter struct{ to http.ResponseWriter }

func (f flushingWriter) Write(p []byte) (int, error) {
	defer http.NewResponseController(f.to).Flush()
	return f.to.Write(p)
}
