package login

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/exarch-go/exarch/internal/provider"
	"github.com/exarch-go/exarch/internal/provider/wire"
	"github.com/exarch-go/exarch/internal/secret"
)

// tokens is a sign-in's secret, as stored.
type tokens struct {
	Access  string    `json:"access"`
	Refresh string    `json:"refresh"`
	Expires time.Time `json:"expires"`
}

// expiryMargin allows for clocks that differ, and for a slow request.
const expiryMargin = 2 * time.Minute

// usable reports whether the access token will last, and is not the one that was refused.
func (t tokens) usable(refused secret.Value) bool {
	return time.Until(t.Expires) > expiryMargin && t.Access != refused.Reveal()
}

func (s *Store) getTokens(c *contents, a *Account) (tokens, error) {
	text, err := s.getSecret(c, a)
	if err != nil {
		return tokens{}, err
	}
	var stored tokens
	if err := json.Unmarshal([]byte(text), &stored); err != nil {
		return tokens{}, signInNeeded(a, "is signed out")
	}
	return stored, nil
}

func (s *Store) putTokens(c *contents, a *Account, t tokens) {
	s.putSecret(c, a, string(wire.JSON(t)))
}

// signInNeeded makes the error for an account that must sign in again. how says what became of it.
func signInNeeded(a *Account, how string) error {
	return &provider.Error{
		Provider: ChatGPT,
		Kind:     provider.ErrAuth,
		Message:  fmt.Sprintf("the account %q %s", a.Name, how),
		Hint:     fmt.Sprintf("Run `exarch login chatgpt --account %s`, then go on with --resume.", a.Name),
	}
}

// AccessToken returns a function that gives a signed-in account's access token,
// refreshing it when it is about to expire or has been refused.
//
// A refresh token works once, and a second use ends the sign-in. So a refresh
// runs under the store's lock, after a look at whether another process has just
// made one.
func (s *Store) AccessToken(account *Account) func(ctx context.Context, refused secret.Value) (secret.Value, error) {
	var mu sync.Mutex
	var current tokens
	return func(ctx context.Context, refused secret.Value) (secret.Value, error) {
		mu.Lock()
		defer mu.Unlock()
		if current.usable(refused) {
			return secret.New(current.Access), nil
		}
		err := s.update(ctx, func(c *contents) (err error) {
			current, err = s.usableTokens(ctx, c, account, refused)
			return err
		})
		return secret.New(current.Access), err
	}
}

// usableTokens returns an account's stored tokens, or new ones if those will not do.
func (s *Store) usableTokens(ctx context.Context, c *contents, account *Account, refused secret.Value) (tokens, error) {
	a := c.find(ChatGPT, account.Name)
	if a == nil {
		return tokens{}, signInNeeded(account, "is signed out")
	}
	current, err := s.getTokens(c, a)
	if err != nil {
		return tokens{}, err
	}
	if !current.usable(refused) {
		current, err = s.refresh(ctx, c, a, current)
		if err != nil {
			return tokens{}, err
		}
	}
	if !a.Plan {
		return tokens{}, signInNeeded(a, "has not allowed exarch to use its plan")
	}
	return current, nil
}

// refresh trades the old tokens for new ones, and stores those. During an outage the old ones serve while they last.
func (s *Store) refresh(ctx context.Context, c *contents, a *Account, old tokens) (tokens, error) {
	form := url.Values{"grant_type": {"refresh_token"}, "client_id": {a.ClientID}, "refresh_token": {old.Refresh}}
	// An interrupt must not lose the new token once the old one is spent.
	granted, err := requestTokens(context.WithoutCancel(ctx), a.Issuer, form)
	if errors.Is(err, errRefused) {
		s.deleteSecret(c, a)
		return tokens{}, signInNeeded(a, "has been signed out by OpenAI")
	}
	if err != nil {
		if time.Now().Before(old.Expires) {
			return old, nil
		}
		return tokens{}, &provider.Error{
			Provider: ChatGPT,
			Kind:     provider.ErrUnavailable,
			Message:  "cannot renew the sign-in: " + err.Error(),
			Hint:     "The sign-in is kept: go on later with --resume.",
		}
	}

	if granted.Scope != "" {
		a.Plan = granted.allowsPlan()
	}
	fresh := granted.tokens(old.Refresh)
	s.putTokens(c, a, fresh)
	return fresh, nil
}

// revoke asks the issuer to end a sign-in.
func (s *Store) revoke(ctx context.Context, c *contents, a *Account) error {
	t, err := s.getTokens(c, a)
	if err == nil {
		err = askIssuer(ctx, a.Issuer+revokePath, url.Values{
			"token":           {t.Refresh},
			"token_type_hint": {"refresh_token"},
			"client_id":       {a.ClientID},
		}, nil)
	}
	if err != nil {
		return fmt.Errorf("disconnect exarch in ChatGPT's settings, since the sign-in could not be revoked: %w", err)
	}
	return nil
}

// A grant is the token endpoint's answer.
type grant struct {
	Access    string `json:"access_token"`
	Refresh   string `json:"refresh_token"`
	IDToken   string `json:"id_token"`
	ExpiresIn int    `json:"expires_in"`
	Scope     string `json:"scope"`
}

// tokens returns what to store. A grant with no refresh token leaves the old one in use.
func (g *grant) tokens(oldRefresh string) tokens {
	lifetime := time.Hour
	if g.ExpiresIn != 0 {
		lifetime = time.Duration(g.ExpiresIn) * time.Second
	}
	return tokens{Access: g.Access, Refresh: cmp.Or(g.Refresh, oldRefresh), Expires: time.Now().Add(lifetime)}
}

// allowsPlan reports whether the user let exarch use their plan.
func (g *grant) allowsPlan() bool { return slices.Contains(strings.Fields(g.Scope), planScope) }

func requestTokens(ctx context.Context, issuer string, form url.Values) (*grant, error) {
	form.Set("resource", resource)
	var g grant
	if err := askIssuer(ctx, issuer+tokenPath, form, &g); err != nil {
		return nil, err
	}
	if g.Access == "" {
		return nil, errors.New("the sign-in server sent no token")
	}
	return &g, nil
}

// errRefused is an answer that trying again cannot change.
var errRefused = errors.New("the sign-in server refused the request")

const (
	issuerTimeout = 30 * time.Second
	longestAnswer = 1 << 20
)

// askIssuer posts a form, or with none gets a document, and decodes the answer unless that is nil.
func askIssuer(ctx context.Context, address string, form url.Values, answer any) error {
	ctx, cancel := context.WithTimeout(ctx, issuerTimeout)
	defer cancel()
	method := http.MethodGet
	if form != nil {
		method = http.MethodPost
	}
	req, err := http.NewRequestWithContext(ctx, method, address, strings.NewReader(form.Encode()))
	if err != nil {
		return err
	}
	req.Header = http.Header{"Content-Type": {"application/x-www-form-urlencoded"}, "User-Agent": {"exarch"}}
	req.Close = true

	resp, err := wire.NewHTTP().Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, longestAnswer))
	if err != nil {
		return err
	}

	if resp.StatusCode != http.StatusOK {
		return issuerError(resp.StatusCode, string(body))
	}
	if answer == nil {
		return nil
	}
	if err := json.Unmarshal(body, answer); err != nil {
		return errors.New("the sign-in server's answer is not the JSON expected")
	}
	return nil
}

// refusalCodes are the errors with which the issuer ends a sign-in for good.
var refusalCodes = []string{
	"invalid_grant", "invalid_client", "invalid_refresh_token", "token_expired",
	"refresh_token_invalidated", "refresh_token_reused",
}

// issuerError passes on only a known code from an error's body, since the rest may quote a token.
func issuerError(status int, body string) error {
	isClientError := status >= 400 && status < 500
	for _, code := range refusalCodes {
		if isClientError && strings.Contains(body, code) {
			return fmt.Errorf("%w (%s)", errRefused, code)
		}
	}
	return fmt.Errorf("the sign-in server answered HTTP %d", status)
}
