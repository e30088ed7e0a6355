package login

import (
	"context"
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/exarch-go/exarch/internal/provider"
	"github.com/exarch-go/exarch/internal/secret"
)

var signingKey = sync.OnceValue(func() *rsa.PrivateKey {
	key, _ := rsa.GenerateKey(rand.Reader, 2048)
	return key
})

// An issuer follows the documented flow strictly. As the real one does, it ends
// a sign-in whose refresh token is used twice.
type issuer struct {
	*httptest.Server
	t *testing.T

	mu        sync.Mutex
	user      string
	scope     string
	claims    map[string]any // put over the right ones
	forge     bool
	down      bool
	lifetime  int
	asked     url.Values
	clients   int
	live      map[string]bool // refresh tokens
	refreshes int
}

func newIssuer(t *testing.T) *issuer {
	i := &issuer{t: t, user: "ada", scope: scopes, lifetime: 3600, live: map[string]bool{}}
	i.Server = httptest.NewServer(i)
	t.Cleanup(i.Close)
	return i
}

func (i *issuer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	i.mu.Lock()
	defer i.mu.Unlock()
	r.ParseForm()
	switch {
	case i.down:
		http.Error(w, r.Form.Encode(), http.StatusBadGateway)
	case r.URL.Path == "/api/accounts/authorize":
		i.authorize(w, r)
	case r.URL.Path == "/.well-known/jwks.json":
		fmt.Fprintf(w, `{"keys":[{"kty":"RSA","kid":"k","e":"AQAB","n":%q}]}`, encode(signingKey().N.Bytes()))
	case r.URL.Path == "/api/accounts/oauth/revoke":
		delete(i.live, r.Form.Get("token"))
	default:
		i.grantTokens(w, r.Form)
	}
}

func encode(data []byte) string { return base64.RawURLEncoding.EncodeToString(data) }

func (i *issuer) authorize(w http.ResponseWriter, r *http.Request) {
	form := r.Form
	registers := form.Get("client_id") == "dynamic_agent_client"
	namesItself := form.Get("agent_name_hint") == "exarch"
	if registers != namesItself || form.Get("code_challenge_method") != "S256" {
		i.t.Errorf("authorize: %v", form)
	}
	if !strings.HasPrefix(form.Get("redirect_uri"), "http://127.0.0.1:") {
		i.t.Errorf("the redirect is not to loopback: %v", form)
	}
	host := form.Get("ext_agent_host_id")
	hostChanged := i.asked != nil && host != i.asked.Get("ext_agent_host_id")
	if hostChanged || !strings.HasPrefix(host, "urn:uuid:") {
		i.t.Errorf("the host's id is wrong: %v", form)
	}

	i.asked = form
	if registers {
		i.clients++
		form.Set("client_id", fmt.Sprint("oaiapp_", i.clients))
	}
	answer := url.Values{"code": {"c"}, "state": form["state"], "client_id": form["client_id"]}
	http.Redirect(w, r, form.Get("redirect_uri")+"?"+answer.Encode(), http.StatusFound)
}

// accepts checks a request for tokens, and spends its refresh token if it has one.
func (i *issuer) accepts(form url.Values) bool {
	if form.Get("grant_type") != "refresh_token" {
		challenge := sha256.Sum256([]byte(form.Get("code_verifier")))
		return encode(challenge[:]) == i.asked.Get("code_challenge") &&
			form.Get("client_id") == i.asked.Get("client_id") &&
			form.Get("redirect_uri") == i.asked.Get("redirect_uri")
	}
	i.refreshes++
	i.lifetime = 3600
	isLive := i.live[form.Get("refresh_token")]
	if !isLive {
		clear(i.live)
	}
	delete(i.live, form.Get("refresh_token"))
	time.Sleep(30 * time.Millisecond) // time for a rival to spend the same token
	return isLive
}

func (i *issuer) grantTokens(w http.ResponseWriter, form url.Values) {
	if !i.accepts(form) || form.Get("resource") != "https://api.openai.com/v1" {
		http.Error(w, `{"error":"invalid_grant"}`, http.StatusBadRequest)
		return
	}
	claims := map[string]any{
		"iss":   i.URL,
		"aud":   form["client_id"],
		"sub":   i.user,
		"email": i.user + "@example.org",
		"nonce": i.asked.Get("nonce"),
		"exp":   time.Now().Unix() + 60,
	}
	maps.Copy(claims, i.claims)
	payload, _ := json.Marshal(claims)
	signed := encode([]byte(`{"alg":"RS256","kid":"k"}`)) + "." + encode(payload)
	digest := sha256.Sum256([]byte(signed))
	if i.forge {
		digest[0]++
	}
	signature, _ := rsa.SignPKCS1v15(nil, signingKey(), crypto.SHA256, digest[:])
	refresh := "refresh-" + rand.Text()
	i.live[refresh] = true
	json.NewEncoder(w).Encode(grant{
		Access:    fmt.Sprint("access-", i.user, i.refreshes),
		Refresh:   refresh,
		IDToken:   signed + "." + encode(signature),
		ExpiresIn: i.lifetime,
		Scope:     i.scope,
	})
}

// signIn plays the browser.
func (i *issuer) signIn(s *Store, name string) (*Account, error) {
	in, err := s.BeginSignIn(i.t.Context(), i.URL, name)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	if in.Return(in.redirect+"?code=c&state=guessed") == nil {
		i.t.Error("an answer with the wrong state was taken")
	}
	resp, err := http.Get(in.URL)
	if err != nil {
		return nil, err
	}
	resp.Body.Close()
	return in.Finish(i.t.Context())
}

func (i *issuer) mustSignIn(s *Store, name string) *Account {
	i.t.Helper()
	a, err := i.signIn(s, name)
	if err != nil {
		i.t.Fatal(err)
	}
	return a
}

func token(s *Store, a *Account, refused string) (string, error) {
	value, err := s.AccessToken(a)(context.Background(), secret.New(refused))
	return value.Reveal(), err
}

func TestSeveralAccounts(t *testing.T) {
	i := newIssuer(t)
	s := &Store{Dir: t.TempDir()}
	ada := i.mustSignIn(s, "")
	i.user = "bob"
	bob := i.mustSignIn(s, "work")
	if _, err := i.signIn(s, ada.Name); err == nil {
		t.Error("one user was stored under another's name")
	}
	first, _ := token(s, ada, "")
	second, _ := token(s, bob, "")
	accounts, _ := s.Accounts()
	if ada.Name != "ada@example.org" || first != "access-ada0" || second != "access-bob0" {
		t.Errorf("%s, with the tokens %s and %s", ada.Name, first, second)
	}
	if len(accounts) != 2 || accounts[0].Active || !accounts[1].Active {
		t.Errorf("accounts: %+v", accounts)
	}
	if info, _ := os.Stat(s.Path()); runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("mode %v", info.Mode())
	}

	live := len(i.live)
	_, leftover, err := s.Logout(t.Context(), ChatGPT, "")
	if err != nil || leftover != nil || len(i.live) != live-1 {
		t.Errorf("logout: %v, %v", leftover, err)
	}
	stored, _ := os.ReadFile(s.Path())
	_, err = token(s, bob, "")
	if !errors.Is(err, provider.ErrAuth) || strings.Contains(string(stored), "access-bob") {
		t.Errorf("after logout: %v", err)
	}
	if again := i.mustSignIn(s, "work"); again.ClientID != bob.ClientID || i.clients != 2 {
		t.Errorf("registered again: %+v", again)
	}
}

func TestUntrustworthyIdentitiesAreNotStored(t *testing.T) {
	wrongClaims := []map[string]any{
		nil, // the claims are right, and the signature is forged
		{"iss": "https://example.org"},
		{"aud": "another"},
		{"nonce": "old"},
		{"exp": 1},
	}
	for _, claims := range wrongClaims {
		i := newIssuer(t)
		s := &Store{Dir: t.TempDir()}
		i.claims = claims
		i.forge = claims == nil
		_, err := i.signIn(s, "")
		if accounts, _ := s.Accounts(); err == nil || len(accounts) > 0 {
			t.Errorf("%v: %v", claims, err)
		}
	}
}

func TestNoInferenceWithoutThePlan(t *testing.T) {
	i := newIssuer(t)
	s := &Store{Dir: t.TempDir()}
	i.scope = "openid email"
	a := i.mustSignIn(s, "")
	if got, err := token(s, a, ""); got != "" || !errors.Is(err, provider.ErrAuth) || a.Active {
		t.Errorf("%q, %v", got, err)
	}
	i.scope = scopes
	a = i.mustSignIn(s, a.Name)
	if !a.Plan || !a.Active || i.asked.Get("prompt") != "consent" {
		t.Errorf("%+v after %v", a, i.asked)
	}
}

func TestProcessesRefreshOnce(t *testing.T) {
	if dir := os.Getenv("LOGIN_TEST_DIR"); dir != "" {
		fmt.Println(token(&Store{Dir: dir}, &Account{Name: "me"}, ""))
		return
	}
	i := newIssuer(t)
	s := &Store{Dir: t.TempDir()}
	i.lifetime = 1
	i.mustSignIn(s, "me")
	var all sync.WaitGroup
	for range 6 {
		all.Go(func() {
			cmd := exec.Command(os.Args[0], "-test.run=TestProcessesRefreshOnce")
			cmd.Env = append(os.Environ(), "LOGIN_TEST_DIR="+s.Dir)
			if out, _ := cmd.Output(); !strings.HasPrefix(string(out), "access-ada1 <nil>") {
				t.Errorf("%s", out)
			}
		})
	}
	all.Wait()
}

func TestRefusedAndExpiredTokens(t *testing.T) {
	i := newIssuer(t)
	s := &Store{Dir: t.TempDir()}
	a := i.mustSignIn(s, "me")
	if got, err := token(s, a, "access-ada0"); got != "access-ada1" {
		t.Errorf("%q, %v", got, err)
	}
	i.down = true
	if got, err := token(s, a, "access-ada1"); got != "access-ada1" {
		t.Errorf("an outage lost the sign-in: %v", err)
	}
	i.down = false
	clear(i.live)
	_, err := token(s, a, "access-ada1")
	if !errors.Is(err, provider.ErrAuth) || !strings.Contains(err.Error(), "exarch login chatgpt --account me") {
		t.Error(err)
	}
}

// smallKeychain holds only short secrets, as Windows' does.
type smallKeychain map[string]string

func (k smallKeychain) Get(name string) (string, error) { return k[name], nil }
func (k smallKeychain) Delete(name string) error {
	delete(k, name)
	return nil
}
func (k smallKeychain) Set(name, secret string) error {
	if len(secret) > 20 {
		return errors.New("too big")
	}
	k[name] = secret
	return nil
}

func TestKeysGoToTheKeychainIfItTakesThem(t *testing.T) {
	keychain := smallKeychain{}
	s := &Store{Dir: t.TempDir(), Keychain: keychain}
	for _, key := range []string{"short-one", "one-that-is-too-long-for-it", "short-again"} {
		a, _ := s.SaveKey(t.Context(), "acme", "default", secret.New(key))
		got, err := s.Key(a)
		file, _ := os.ReadFile(s.Path())
		wantInFile := len(key) > 20
		fileHasIt := strings.Contains(string(file), "secrets")
		keychainHasIt := len(keychain) > 0
		if got.Reveal() != key || fileHasIt != wantInFile || keychainHasIt == wantInFile {
			t.Errorf("%s: %v, %s, %v", key, err, file, keychain)
		}
	}
	s.Logout(t.Context(), "acme", "")
	if accounts, _ := s.Accounts(); len(keychain)+len(accounts) > 0 {
		t.Errorf("left: %v, %v", keychain, accounts)
	}
}

func TestADamagedFileIsLeftAlone(t *testing.T) {
	s := &Store{Dir: t.TempDir()}
	const damaged = `{"version":1,"secrets":{"a/b":"precious`
	os.WriteFile(s.Path(), []byte(damaged), 0o600)
	_, err := s.SaveKey(t.Context(), "acme", "default", secret.New("x"))
	kept, _ := os.ReadFile(s.Path())
	if err == nil || strings.Contains(err.Error(), "precious") || string(kept) != damaged {
		t.Error(err)
	}
}
