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

func TestSigningInFromAnotherMachine(t *testing.T) {
	c := newConsole(t, say("on your plan"))
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	c.must(err)
	encode := base64.RawURLEncoding.EncodeToString
	var asked atomic.Pointer[url.Values]
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "jwks.json") {
			fmt.Fprintf(w, `{"keys":[{"kty":"RSA","kid":"k","e":"AQAB","n":%q}]}`, encode(key.N.Bytes()))
			return
		}
		claims, _ := json.Marshal(map[string]any{
			"iss":   "http://" + r.Host,
			"aud":   []string{"oaiapp_1"},
			"sub":   "s",
			"nonce": asked.Load().Get("nonce"),
			"exp":   time.Now().Unix() + 60,
		})
		signed := encode([]byte(`{"alg":"RS256","kid":"k"}`)) + "." + encode(claims)
		digest := sha256.Sum256([]byte(signed))
		signature, _ := rsa.SignPKCS1v15(nil, key, crypto.SHA256, digest[:])
		fmt.Fprintf(w, `{"access_token":"access","refresh_token":"refresh","expires_in":3600,"id_token":%q,"scope":%q}`, signed+"."+encode(signature), asked.Load().Get("scope"))
	}))
	defer issuer.Close()
	c.must(os.WriteFile(filepath.Join(c.home, ".config", "exarch", "config.ral"), fmt.Appendf(nil, "return [chatgpt: [endpoint: '%s']]", c.server.URL), 0o600))
	cmd := c.command()
	cmd.Env = append(cmd.Env, "EXARCH_CHATGPT_ISSUER="+issuer.URL, "BROWSER=true")
	c.start(cmd)
	c.await("Choose a model")
	c.Type("chatgpt\r")
	c.await(issuer.URL)
	copied := regexp.MustCompile(`\x1b\]52;c;([\w+/=]+)`)
	c.must(c.Until("the copy", func() bool { return copied.MatchString(c.Raw()) }))
	text, _ := base64.StdEncoding.DecodeString(copied.FindStringSubmatch(c.Raw())[1])
	address, err := url.Parse(string(text))
	c.must(err)
	query := address.Query()
	asked.Store(&query)
	c.Type("not the address\r")
	c.await("✗")
	c.Paste(query.Get("redirect_uri") + "?code=c&client_id=oaiapp_1&state=" + query.Get("state"))
	c.enter("", "chatgpt/")
	c.enter("go", "on your plan")
	if got := c.sent().Header.Get("Authorization"); got != "Bearer access" {
		t.Errorf("the request had %q", got)
	}
}
