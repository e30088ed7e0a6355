package login

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

// Sign in with ChatGPT, as OpenAI documents it for open-source programs. Each
// account registers exarch, under that name, as a client of its own.
const (
	// ChatGPT is the provider that is signed in to.
	ChatGPT = "chatgpt"
	// Issuer is OpenAI's authorisation server.
	Issuer = "https://auth.openai.com"

	authorizePath = "/api/accounts/authorize"
	tokenPath     = "/api/accounts/oauth/token"
	revokePath    = "/api/accounts/oauth/revoke"
	keysPath      = "/.well-known/jwks.json"
	callbackPath  = "/auth/callback"

	// registrationClient is the client id with which a new account asks for one of its own.
	registrationClient = "dynamic_agent_client"
	resource           = "https://api.openai.com/v1"
	planScope          = "chatgpt.tokens.use.direct"
	scopes             = "openid profile email offline_access resource.invoke " + planScope
)

// A SignIn is a sign-in that waits for the user's browser.
type SignIn struct {
	// URL is what the user opens.
	URL string

	store  *Store
	issuer string
	name   string   // of the account, or ""
	known  *Account // nil if the account is new

	// These random values tie the browser's answer, the ID token and the token request to this sign-in.
	state, nonce, verifier string

	server   *http.Server // receives the browser's answer
	redirect string       // the server's address
	returned chan url.Values
}

// BeginSignIn starts to sign in to the account of that name, or to a new one,
// which by default is named by its email address. Call Close afterwards.
func (s *Store) BeginSignIn(ctx context.Context, issuer, name string) (*SignIn, error) {
	in := &SignIn{
		store:    s,
		issuer:   issuer,
		name:     name,
		state:    rand.Text(),
		nonce:    rand.Text(),
		verifier: rand.Text() + rand.Text(),
		returned: make(chan url.Values, 1),
	}
	var hostID string
	err := s.update(ctx, func(c *contents) error {
		if c.HostID == "" {
			c.HostID = newHostID()
		}
		hostID = c.HostID
		if name != "" {
			in.known = c.find(ChatGPT, name)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("cannot listen for the browser's answer: %w", err)
	}
	in.redirect = "http://" + listener.Addr().String() + callbackPath
	in.server = &http.Server{Handler: http.HandlerFunc(in.callback), ReadHeaderTimeout: 10 * time.Second}
	go in.server.Serve(listener)

	in.URL = issuer + authorizePath + "?" + in.authorizeQuery(hostID).Encode()
	return in, nil
}

func (in *SignIn) authorizeQuery(hostID string) url.Values {
	challenge := sha256.Sum256([]byte(in.verifier))
	query := url.Values{
		"response_type":         {"code"},
		"client_id":             {registrationClient},
		"ext_agent_host_id":     {hostID},
		"redirect_uri":          {in.redirect},
		"scope":                 {scopes},
		"resource":              {resource},
		"state":                 {in.state},
		"nonce":                 {in.nonce},
		"code_challenge":        {base64.RawURLEncoding.EncodeToString(challenge[:])},
		"code_challenge_method": {"S256"},
	}
	if in.known == nil {
		query.Set("agent_name_hint", "exarch")
		return query
	}
	query.Set("client_id", in.known.ClientID)
	if !in.known.Plan {
		query.Set("prompt", "consent") // ask again for what was declined
	}
	return query
}

// newHostID makes the random UUID by which the issuer knows this machine.
func newHostID() string {
	var b [16]byte
	rand.Read(b[:])
	b[6] = b[6]&0x0f | 0x40 // version 4
	b[8] = b[8]&0x3f | 0x80 // the standard variant
	return fmt.Sprintf("urn:uuid:%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

func (in *SignIn) callback(w http.ResponseWriter, r *http.Request) {
	if err := in.Return(r.URL.String()); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	fmt.Fprintln(w, "You can close this tab and go back to exarch.")
}

// Return takes the address that the browser was sent back to. The user pastes
// it when the browser is on another machine.
func (in *SignIn) Return(address string) error {
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil || u.Path != callbackPath || u.Query().Get("state") != in.state {
		return errors.New("that is not the answer to this sign-in")
	}
	select {
	case in.returned <- u.Query():
	default: // an answer is already waiting
	}
	return nil
}

// Close stops listening.
func (in *SignIn) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	in.server.Shutdown(ctx) // lets the browser have its page
	in.server.Close()
}

// Finish waits for the browser, checks who signed in, and stores the account.
// If the use of the plan was declined, the account is kept with Plan false.
func (in *SignIn) Finish(ctx context.Context) (*Account, error) {
	var answer url.Values
	select {
	case answer = <-in.returned:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	client, err := in.clientID(answer)
	if err != nil {
		return nil, err
	}

	granted, err := requestTokens(ctx, in.issuer, url.Values{
		"grant_type":    {"authorization_code"},
		"client_id":     {client},
		"code":          {answer.Get("code")},
		"code_verifier": {in.verifier},
		"redirect_uri":  {in.redirect},
	})
	if err != nil {
		return nil, err
	}
	who, err := verifyIdentity(ctx, in.issuer, granted.IDToken, client, in.nonce)
	if err != nil {
		return nil, fmt.Errorf("the sign-in cannot be trusted, and nothing was stored: %w", err)
	}
	if in.known != nil && who.Subject != in.known.Subject {
		const advice = "to add another, run `exarch login chatgpt` without --account"
		return nil, fmt.Errorf("that is not the account %q; %s", in.name, advice)
	}

	account := &Account{
		Provider: ChatGPT,
		Name:     cmp.Or(in.name, who.Email, who.Subject),
		Issuer:   in.issuer,
		ClientID: client,
		Subject:  who.Subject,
		Plan:     granted.allowsPlan(),
	}
	err = in.store.update(ctx, func(c *contents) error {
		c.putSignIn(account)
		in.store.putTokens(c, account, granted.tokens(""))
		if account.Plan {
			c.activate(account)
		}
		return nil
	})
	return account, err
}

// clientID returns the registration that the browser's answer is for.
func (in *SignIn) clientID(answer url.Values) (string, error) {
	if reason := answer.Get("error"); reason != "" {
		return "", fmt.Errorf("the sign-in was refused (%.200q); nothing was stored", reason)
	}
	client := answer.Get("client_id")
	if in.known != nil {
		client = cmp.Or(client, in.known.ClientID)
		if client != in.known.ClientID {
			return "", errors.New("the sign-in came back for another registration; nothing was stored")
		}
	}
	if client == "" || client == registrationClient {
		return "", errors.New("the sign-in came back without a registration; try again")
	}
	return client, nil
}

// putSignIn adds an account, or replaces the one with its name and registration. One email address can belong to
// several workspaces, each a registration of its own, so a name that is taken gets a number.
func (c *contents) putSignIn(account *Account) {
	wantedName := account.Name
	old := c.find(ChatGPT, wantedName)
	for number := 2; old != nil && old.ClientID != account.ClientID; number++ {
		account.Name = fmt.Sprintf("%s-%d", wantedName, number)
		old = c.find(ChatGPT, account.Name)
	}

	if old == nil {
		c.Accounts = append(c.Accounts, account)
		return
	}
	account.Place = old.Place
	account.Active = old.Active
	c.Accounts[slices.Index(c.Accounts, old)] = account
}
