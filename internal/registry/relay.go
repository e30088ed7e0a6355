package registry

import (
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/internal/proxy"
)

// A Relay passes one command's requests on to a registry's host.
type Relay struct {
	Set         *Set
	Destination string
	// Lends says that the user's credentials may be added.
	Lends bool
	// Writable says that the grant allows the host for its own sake. What is no read then goes on, as it is.
	Writable bool
	// Offers are put to Accepts when a request first needs one.
	Offers  []Offer
	Accepts func(Offer) bool
	// Refuse reports a request that is no read, and returns the denial. Note tells the model something.
	Refuse func(request string) error
	Note   func(text string)
}

// HasCredential reports whether the user's own settings have one for a host:port.
func (s *Set) HasCredential(destination string) bool {
	return slices.ContainsFunc(s.written().found, func(r *registry) bool {
		return r.destination == destination && r.credential != nil
	})
}

// Serve is a [proxy.Mediation].
func (y *Relay) Serve(w http.ResponseWriter, r *http.Request, upstream http.RoundTripper) {
	isRead := y.isRead(r)
	if !isRead && !y.Writable {
		proxy.Fail(w, y.Refuse(r.Method+" "+shown(r.URL)))
		return
	}
	var owner *registry
	if isRead && y.Lends {
		owner = y.ownerOf(r, upstream)
	}
	if owner == nil && y.Writable {
		dropPlaceholder(r.Header)
		proxy.Forward(w, r, upstream)
		return
	}

	out := readFor(r)
	if owner != nil {
		owner.lend(out)
	}
	response, err := upstream.RoundTrip(out)
	if err != nil {
		y.fail(w, r, err)
		return
	}
	defer response.Body.Close()
	y.explain(r, response, owner)
	if owner == nil {
		send(w, response, &masker{from: response.Body})
	} else if err := owner.sendMasked(w, response); err != nil {
		y.fail(w, r, err)
	}
}

// shown returns an address for a message. The program chose it, so it is cut short.
func shown(address *url.URL) string {
	return fmt.Sprintf("%s://%s%.200s", address.Scheme, address.Host, address.EscapedPath())
}

// audits are npm's queries that come as a POST.
var audits = []string{
	"-/npm/v1/security/advisories/bulk", "-/npm/v1/security/audits", "-/npm/v1/security/audits/quick",
}

// isRead reports whether a request only asks for something.
func (y *Relay) isRead(r *http.Request) bool {
	if overridesMethod(r) {
		return false
	}
	if r.Method == http.MethodGet || r.Method == http.MethodHead {
		return r.ContentLength == 0 && r.Header.Get("Upgrade") == "" || offersOnlyHTTP2(r)
	}
	if r.Method != http.MethodPost || r.URL.RawQuery != "" {
		return false
	}
	mediaType, _, _ := strings.Cut(r.Header.Get("Content-Type"), ";")
	if mediaType == "application/x-git-upload-pack-request" { // a fetch, as of an index that is a git repository
		return strings.HasSuffix(r.URL.EscapedPath(), "/git-upload-pack") && isPlain(r.URL.Path)
	}
	isAudit := func(one *registry) bool {
		rest, _ := restBelow(one.url, r.URL)
		isRegistry := one.kind == npm && one.beside == nil && one.holds(y.Destination, r.URL)
		return isRegistry && slices.Contains(audits, rest)
	}
	isOffered := func(offer Offer) bool { return slices.ContainsFunc(offer.registries, isAudit) && y.Accepts(offer) }
	return mediaType == "application/json" && hasSuffix(r.URL.EscapedPath(), audits...) &&
		(slices.ContainsFunc(y.Offers, isOffered) || y.Set.has(isAudit))
}

// offersOnlyHTTP2 is for Java's client, which asks for that on every plain connection and does as well without.
func offersOnlyHTTP2(r *http.Request) bool {
	return r.ContentLength == 0 && r.Header.Get("Upgrade") == "h2c"
}

// overridesMethod reports whether a server could take a request for one with another method.
func overridesMethod(r *http.Request) bool {
	for name := range r.Header {
		if strings.Contains(strings.ToLower(name), "-method") {
			return true
		}
	}
	for pair := range strings.FieldsFuncSeq(r.URL.RawQuery, func(c rune) bool { return c == '&' || c == ';' }) {
		name, _, _ := strings.Cut(pair, "=")
		name, err := url.QueryUnescape(name)
		if err != nil || strings.Contains(strings.ToLower(name), "method") {
			return true
		}
	}
	return false
}

// passedHeaders are all that a read needs. Others could send it elsewhere, as X-Original-URL does.
var passedHeaders = []string{
	"Accept", "Accept-Encoding", "Authorization", "Cache-Control", "Cargo-Protocol", "Content-Encoding",
	"Content-Type", "Git-Protocol", "If-Modified-Since", "If-None-Match", "If-Range", "Npm-Command", "Npm-Session",
	"Pragma", "Range", "User-Agent",
}

// readFor returns the request to send on for a read.
func readFor(r *http.Request) *http.Request {
	address := *r.URL
	out := &http.Request{Method: r.Method, URL: &address, Header: http.Header{"User-Agent": nil}}
	if r.ContentLength != 0 {
		out.Body = r.Body
		out.ContentLength = r.ContentLength
	}
	for _, name := range passedHeaders {
		if values := r.Header[name]; values != nil {
			out.Header[name] = values[:1]
		}
	}
	dropPlaceholder(out.Header)
	return out.WithContext(r.Context())
}

// dropPlaceholder removes a credential that is none, for which a registry would refuse even a public package.
func dropPlaceholder(header http.Header) {
	value := header.Get("Authorization")
	decoded, _ := base64.StdEncoding.DecodeString(strings.TrimPrefix(value, "Basic "))
	if strings.Contains(value+string(decoded), Placeholder) {
		header.Del("Authorization")
	}
}

// ownerOf returns the registry whose credential a read is to carry, or nil.
func (y *Relay) ownerOf(r *http.Request, upstream http.RoundTripper) *registry {
	if owner := y.closest(y.Set.written().found, r); owner != nil {
		return owner
	}
	for _, offer := range y.Offers {
		if owner := y.closest(offer.registries, r); owner != nil && y.Accepts(offer) {
			return owner
		}
	}
	if !isCrate(r.URL.Path) {
		return nil
	}
	indexes := slices.Clone(y.Set.written().found)
	for _, offer := range y.Offers {
		if offer.registries[0].kind == cargo && y.Accepts(offer) {
			indexes = append(indexes, offer.registries...)
		}
	}
	var downloads []*registry
	for _, index := range indexes {
		if index.kind == cargo && index.destination == y.Destination && index.credential != nil {
			downloads = append(downloads, y.Set.downloadsFor(r.Context(), index, upstream)...)
		}
	}
	return y.closest(downloads, r)
}

// closest returns the registry with the longest path that owns a request and has a credential, or nil.
// Of two with one path, the later wins, as a tool's later settings override its earlier.
func (y *Relay) closest(registries []*registry, r *http.Request) (best *registry) {
	for _, one := range registries {
		isCandidate := one.credential != nil && one.destination == y.Destination && one.owns(y.Destination, r.URL)
		if isCandidate && (best == nil || len(one.url.Path) >= len(best.url.Path)) {
			best = one
		}
	}
	return best
}

// fail says why a request got no answer.
func (y *Relay) fail(w http.ResponseWriter, r *http.Request, err error) {
	if r.Context().Err() != nil {
		return // the program has lost interest
	}
	message := "the registry at " + y.Destination + " cannot be used: " + err.Error()
	status := http.StatusBadGateway
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		message += "; exarch always verifies a registry, so the user must name its authority, " +
			"as in $SSL_CERT_FILE or their package manager's own settings"
		status = http.StatusForbidden // which no client tries again
	}
	y.Note(message)
	http.Error(w, message, status)
}

// explain says what is needed when a registry wants a credential.
func (y *Relay) explain(r *http.Request, response *http.Response, owner *registry) {
	if response.StatusCode != http.StatusUnauthorized {
		return
	}
	at := "the registry at " + y.Destination
	switch {
	case owner != nil:
		y.Note(at + " refused the user's credential (" + owner.credential.source + "); " +
			"the user must renew it and start exarch again")
	case !y.Lends:
		y.Note(at + " wants a credential, and this grant does not lend the user's")
	case y.Set.HasCredential(y.Destination):
		y.Note("the user's credential for " + y.Destination + " is added only to reads of packages under the " +
			"registry's own address, and " + shown(r.URL) + " is not one")
	case len(y.Offers) == 0:
		y.Note(at + " wants a credential, and the user's own settings have none for it; exarch reads those of the " +
			"package manager, .netrc and variables, but no keyring or helper program")
	}
}
