package login

import (
	"cmp"
	"context"
	"crypto"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/big"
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

// usable leaves a margin for clocks and for a slow request.
func (t tokens) usable(refused secret.Value) bool {
	return time.Until(t.Expires) > 2*time.Minute && t.Access != refused.Reveal()
}

func (s *Store) tokens(c *contents, a *Account) (t tokens, err error) {
	text, err := s.fetch(c, a)
	if err == nil && json.Unmarshal([]byte(text), &t) != nil {
		err = expired(a, "is signed out")
	}
	return t, err
}

func expired(a *Account, how string) error {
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
			a := c.find(ChatGPT, account.Name)
			if a == nil {
				return expired(account, "is signed out")
			}
			current, err = s.tokens(c, a)
			if err == nil && !current.usable(refused) {
				current, err = s.refresh(ctx, c, a, current)
			}
			if err == nil && !a.Plan {
				current = tokens{}
				err = expired(a, "has not allowed exarch to use its plan")
			}
			return err
		})
		return secret.New(current.Access), err
	}
}

func (s *Store) refresh(ctx context.Context, c *contents, a *Account, old tokens) (tokens, error) {
	// An interrupt must not lose the new token once the old one is spent.
	granted, err := requestTokens(context.WithoutCancel(ctx), a.Issuer,
		url.Values{"grant_type": {"refresh_token"}, "client_id": {a.ClientID}, "refresh_token": {old.Refresh}})
	if errors.Is(err, errRefused) {
		s.forget(c, a)
		return tokens{}, expired(a, "has been signed out by OpenAI")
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
		a.Plan = slices.Contains(strings.Fields(granted.Scope), planScope)
	}
	s.keep(c, a, granted.stored(old.Refresh))
	return granted.tokens(old.Refresh), nil
}

func (s *Store) revoke(ctx context.Context, c *contents, a *Account) error {
	t, err := s.tokens(c, a)
	if err == nil {
		err = exchange(ctx, a.Issuer+revokePath, url.Values{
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

func (g *grant) tokens(oldRefresh string) tokens {
	return tokens{g.Access, cmp.Or(g.Refresh, oldRefresh), time.Now().Add(time.Duration(cmp.Or(g.ExpiresIn, 3600)) * time.Second)}
}

func (g *grant) stored(oldRefresh string) string { return string(wire.JSON(g.tokens(oldRefresh))) }

func requestTokens(ctx context.Context, issuer string, form url.Values) (*grant, error) {
	form.Set("resource", resource)
	var g grant
	if err := exchange(ctx, issuer+tokenPath, form, &g); err != nil {
		return nil, err
	}
	if g.Access == "" {
		return nil, errors.New("the sign-in server sent no token")
	}
	return &g, nil
}

// errRefused is an answer that trying again cannot change.
var errRefused = errors.New("the sign-in server refused the request")

// exchange posts a form to the issuer, or with none gets a document. Of an
// error's body only a known code is passed on, since the rest may quote a token.
func exchange(ctx context.Context, address string, form url.Values, answer any) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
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
	body, err := io.ReadAll(io.LimitReader(resp.Body, 1<<20))
	if err != nil {
		return err
	}
	if resp.StatusCode != http.StatusOK {
		for _, code := range []string{"invalid_grant", "invalid_client", "invalid_refresh_token", "token_expired", "refresh_token_invalidated", "refresh_token_reused"} {
			if resp.StatusCode/100 == 4 && strings.Contains(string(body), code) {
				return fmt.Errorf("%w (%s)", errRefused, code)
			}
		}
		return fmt.Errorf("the sign-in server answered HTTP %d", resp.StatusCode)
	}
	if answer != nil && json.Unmarshal(body, answer) != nil {
		return errors.New("the sign-in server's answer is not the JSON expected")
	}
	return nil
}

// An identity is what an ID token says.
type identity struct {
	Issuer   string          `json:"iss"`
	Audience json.RawMessage `json:"aud"` // one string or several
	Subject  string          `json:"sub"`
	Expires  float64         `json:"exp"`
	Nonce    string          `json:"nonce"`
	Email    string          `json:"email"`
}

// verifyIdentity checks an ID token's signature, and that it was made for this very sign-in.
func verifyIdentity(ctx context.Context, issuer, token, client, nonce string) (*identity, error) {
	decode := func(text string) []byte {
		data, _ := base64.RawURLEncoding.DecodeString(text)
		return data
	}
	var header struct{ Alg, Kid string }
	var who identity
	part := strings.Split(token, ".")
	if len(part) != 3 || json.Unmarshal(decode(part[0]), &header) != nil || json.Unmarshal(decode(part[1]), &who) != nil || header.Alg != "RS256" {
		return nil, errors.New("its ID token is missing, or not an RS256 token")
	}
	type key struct{ Kty, Kid, N, E string }
	var published struct{ Keys []key }
	if err := exchange(ctx, issuer+keysPath, nil, &published); err != nil {
		return nil, err
	}
	digest := sha256.Sum256([]byte(part[0] + "." + part[1]))
	signed := slices.ContainsFunc(published.Keys, func(k key) bool {
		public := rsa.PublicKey{
			N: new(big.Int).SetBytes(decode(k.N)),
			E: int(new(big.Int).SetBytes(decode(k.E)).Int64()),
		}
		return k.Kty == "RSA" && k.Kid == header.Kid && rsa.VerifyPKCS1v15(&public, crypto.SHA256, digest[:], decode(part[2])) == nil
	})
	audience := make([]string, 1)
	if json.Unmarshal(who.Audience, &audience[0]) != nil {
		json.Unmarshal(who.Audience, &audience)
	}
	switch {
	case !signed:
		return nil, errors.New("its ID token is not signed by the issuer")
	case strings.TrimSuffix(who.Issuer, "/") != issuer || !slices.Contains(audience, client) || who.Nonce != nonce || who.Subject == "":
		return nil, errors.New("its ID token was made for another sign-in")
	case time.Since(time.Unix(int64(who.Expires), 0)) > time.Minute:
		return nil, errors.New("its ID token has expired; check this machine's clock")
	}
	return &who, nil
}
