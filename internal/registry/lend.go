package registry

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// maxConfig bounds the config.json of a Cargo index.
const maxConfig = 1 << 20

func isArchive(path string) bool {
	return hasSuffix(path, ".whl", ".zip", ".jar", ".gz", ".tgz", ".bz2", ".gem", ".crate")
}

// lend adds the registry's credential to a read, and sees to it that the response can be searched for it.
func (r *registry) lend(out *http.Request) {
	out.URL.Host = r.url.Host
	out.Header.Del("Authorization")
	out.Header.Set(r.credential.header, r.credential.value)
	if isArchive(out.URL.Path) || !strings.Contains(out.Header.Get("Accept-Encoding"), "gzip") {
		out.Header.Set("Accept-Encoding", "identity")
	} else {
		out.Header.Set("Accept-Encoding", "gzip")
	}
	if !isArchive(out.URL.Path) {
		out.Header.Del("Range") // a page that shows the credential could be had a few bytes at a time
	}
}

// sendMasked passes a response on without the credential. It returns an error only if nothing has been sent.
func (r *registry) sendMasked(w http.ResponseWriter, response *http.Response) error {
	body, err := decoded(response)
	if err != nil {
		return err
	}
	succeeded := response.StatusCode < http.StatusMultipleChoices
	if r.kind == cargo && succeeded && strings.HasSuffix(response.Request.URL.Path, "/config.json") {
		body = withoutAuthRequired(body)
		response.Header.Del("Content-Length")
	}
	// A cookie would be a credential too.
	for _, name := range []string{"Set-Cookie", "Authorization", "Authentication-Info", r.credential.header} {
		response.Header.Del(name)
	}
	inHeaders := r.credential.spellings(shortSecret)
	for _, values := range response.Header {
		for i, value := range values {
			values[i] = string(mask([]byte(value), inHeaders))
		}
	}
	inBody := inHeaders
	if succeeded {
		inBody = r.credential.spellings(longSecret)
	}
	send(w, response, &masker{from: body, secrets: inBody})
	return nil
}

// decoded returns a response's body as plain bytes, and has its headers say so.
func decoded(response *http.Response) (io.Reader, error) {
	encoding := strings.ToLower(strings.Join(response.Header.Values("Content-Encoding"), ","))
	hasNoBody := response.Request.Method == http.MethodHead || response.StatusCode == http.StatusNotModified
	// Some servers label a compressed file in this way, and its checksum is that of the file as it is.
	isTheFile := response.StatusCode < http.StatusMultipleChoices && hasSuffix(response.Request.URL.Path, ".gz", ".tgz")
	if encoding == "" || encoding == "identity" || hasNoBody || isTheFile {
		return response.Body, nil
	}
	if encoding != "gzip" {
		return nil, fmt.Errorf("it answered in the encoding %.20q, which was not asked for", encoding)
	}
	response.Header.Del("Content-Encoding")
	response.Header.Del("Content-Length")
	return gzip.NewReader(response.Body)
}

// withoutAuthRequired keeps Cargo from looking for a token, which it would not find.
func withoutAuthRequired(body io.Reader) io.Reader {
	text, _ := io.ReadAll(io.LimitReader(body, maxConfig))
	var config map[string]any
	if json.Unmarshal(text, &config) == nil {
		delete(config, "auth-required")
		text, _ = json.Marshal(config)
	}
	return bytes.NewReader(text)
}

// downloadsFor returns the place where a Cargo index says that its crates are, if that is on its own host.
// Cargo keeps the answer from one session to the next, so the proxy asks for itself.
func (s *Set) downloadsFor(ctx context.Context, index *registry, upstream http.RoundTripper) []*registry {
	address, known := s.downloads.Load(index.url.String())
	if !known {
		request, _ := http.NewRequestWithContext(ctx, http.MethodGet, index.url.JoinPath("config.json").String(), nil)
		index.lend(request)
		response, err := upstream.RoundTrip(request)
		if err != nil {
			return nil
		}
		defer response.Body.Close()
		text, err := io.ReadAll(io.LimitReader(response.Body, maxConfig))
		if err != nil || response.StatusCode != http.StatusOK {
			return nil
		}
		address = downloadsOf(text)
		s.downloads.Store(index.url.String(), address)
	}
	found := parse(cargo, address.(string), "")
	if found == nil || found.destination != index.destination || found.url.Scheme != index.url.Scheme {
		return nil
	}
	return []*registry{index.at(found.url.EscapedPath(), isCrate)}
}

// The lengths from which a secret is masked. A short password may well be a word in a package, which must not change.
const (
	shortSecret = 4
	longSecret  = 12
)

// spellings lists the ways in which a server might repeat those of the secrets that have a least length.
func (c *credential) spellings(least int) [][]byte {
	var all []string
	for _, secret := range c.secrets {
		if len(secret) < least {
			continue
		}
		quoted, _ := json.Marshal(secret)
		all = append(all, strings.TrimRight(secret, "="), url.QueryEscape(secret), url.PathEscape(secret),
			strings.Trim(string(quoted), `"`), strings.ReplaceAll(secret, "/", `\/`),
			base64.RawStdEncoding.EncodeToString([]byte(secret)))
	}
	slices.SortFunc(all, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	var spellings [][]byte
	for _, spelling := range slices.Compact(all) {
		if spelling != "" {
			spellings = append(spellings, []byte(spelling))
		}
	}
	return spellings
}

// mask overwrites each secret in a text, and returns the text.
func mask(text []byte, secrets [][]byte) []byte {
	for _, secret := range secrets {
		for rest := text; ; {
			at := bytes.Index(rest, secret)
			if at < 0 {
				break
			}
			copy(rest[at:], bytes.Repeat([]byte("*"), len(secret)))
			rest = rest[at+len(secret):]
		}
	}
	return text
}

// A masker is a stream without its secrets. It has the same length.
type masker struct {
	from    io.Reader
	secrets [][]byte // the longest first
}

// WriteTo holds back the end of what it has read, which may be the start of a secret.
func (m *masker) WriteTo(to io.Writer) (written int64, err error) {
	hold := 0
	if len(m.secrets) > 0 {
		hold = len(m.secrets[0]) - 1
	}
	buffer := make([]byte, hold+bufferSize)
	for held := 0; ; {
		n, readErr := m.from.Read(buffer[held:])
		text := mask(buffer[:held+n], m.secrets)
		ready := max(len(text)-hold, 0)
		if readErr == io.EOF {
			ready = len(text)
		}
		n, err := to.Write(text[:ready])
		written += int64(n)
		if err != nil || readErr == io.EOF {
			return written, err
		}
		if readErr != nil {
			return written, readErr
		}
		held = copy(buffer, text[ready:])
	}
}

const bufferSize = 64 << 10

// hopHeaders are about one connection, and Alt-Svc would send a program round the proxy.
var hopHeaders = []string{"Connection", "Keep-Alive", "Trailer", "Transfer-Encoding", "Upgrade", "Alt-Svc"}

// send passes a response on.
func send(w http.ResponseWriter, response *http.Response, body *masker) {
	header := w.Header()
	header["Content-Type"] = nil // so that none is guessed
	maps.Copy(header, response.Header)
	for _, name := range hopHeaders {
		header.Del(name)
	}
	w.WriteHeader(response.StatusCode)
	if _, err := body.WriteTo(w); err != nil && err != http.ErrBodyNotAllowed {
		panic(http.ErrAbortHandler) // so that half a file is not taken for a whole one
	}
}
