//go:build unix

package main

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// A fakeIssuer signs anyone in, with a token for the request that it is told of.
type fakeIssuer struct {
	key *rsa.PrivateKey
	// request is the query of the address that the user was given to open.
	request atomic.Pointer[url.Values]
}

func (f *fakeIssuer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	encode := base64.RawURLEncoding.EncodeToString
	if strings.HasSuffix(r.URL.Path, "jwks.json") {
		fmt.Fprintf(w, `{"keys":[{"kty":"RSA","kid":"k","e":"AQAB","n":%q}]}`, encode(f.key.N.Bytes()))
		return
	}

	request := f.request.Load()
	claims, _ := json.Marshal(map[string]any{
		"iss":   "http://" + r.Host,
		"aud":   []string{"oaiapp_1"},
		"sub":   "s",
		"nonce": request.Get("nonce"),
		"exp":   time.Now().Unix() + 60,
	})
	signed := encode([]byte(`{"alg":"RS256","kid":"k"}`)) + "." + encode(claims)
	digest := sha256.Sum256([]byte(signed))
	signature, _ := rsa.SignPKCS1v15(nil, f.key, crypto.SHA256, digest[:])
	json.NewEncoder(w).Encode(map[string]any{
		"access_token":  "access",
		"refresh_token": "refresh",
		"expires_in":    3600,
		"id_token":      signed + "." + encode(signature),
		"scope":         request.Get("scope"),
	})
}

// clipboard waits until the program has copied something, and returns that.
func (c *console) clipboard() string {
	c.Helper()
	copied := regexp.MustCompile(`\x1b\]52;c;([\w+/=]+)`)
	c.must(c.Until("the copy", func() bool { return copied.MatchString(c.Raw()) }))
	text, err := base64.StdEncoding.DecodeString(copied.FindStringSubmatch(c.Raw())[1])
	c.must(err)
	return string(text)
}

func TestSigningInFromAnotherMachine(t *testing.T) {
	c := newConsole(t, say("on your plan"))
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	c.must(err)
	issuer := &fakeIssuer{key: key}
	server := httptest.NewServer(issuer)
	defer server.Close()
	config := fmt.Appendf(nil, "return [chatgpt: [endpoint: '%s']]", c.server.URL)
	c.must(os.WriteFile(filepath.Join(c.home, ".config", "exarch", "config.ral"), config, 0o600))

	cmd := c.command()
	cmd.Env = append(cmd.Env, "EXARCH_CHATGPT_ISSUER="+server.URL, "BROWSER=true")
	c.start(cmd)
	c.await("Choose a model")
	c.Type("chatgpt\r")
	c.await(server.URL)
	address, err := url.Parse(c.clipboard())
	c.must(err)
	query := address.Query()
	issuer.request.Store(&query)

	c.Type("not the address\r")
	c.await("✗")
	c.Paste(query.Get("redirect_uri") + "?code=c&client_id=oaiapp_1&state=" + query.Get("state"))
	c.enter("", "chatgpt/")
	c.enter("go", "on your plan")
	if got := c.sent().Header.Get("Authorization"); got != "Bearer access" {
		t.Errorf("the request had %q", got)
	}
}
