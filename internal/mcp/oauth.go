package mcp

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"

	"github.com/exarch-go/exarch/internal/config"
	"github.com/exarch-go/exarch/internal/secret"
	"github.com/exarch-go/exarch/internal/state"
)

// A SignInError says that a server wants the user to sign in.
type SignInError struct{ Server string }

// Error names the command that signs in.
func (e *SignInError) Error() string {
	return fmt.Sprintf("it needs the user to sign in, with `exarch mcp login %s`", e.Server)
}

const loginVersion = 1

// A login is a stored sign-in, with all that refreshing it takes.
type login struct {
	Version int            `json:"version"`
	Client  *oauth2.Config `json:"client"`
	Token   *oauth2.Token  `json:"token"`
	// Wanted are scopes that the server has since asked for, which the next sign-in includes.
	Wanted []string `json:"wanted,omitempty"`
}

// A loginFile is one server's sign-in. It belongs to the address, so a token never follows a name to another.
type loginFile struct {
	server   config.Server
	path     string
	redactor *secret.Redactor
}

func (all *Servers) loginFile(c config.Server) *loginFile {
	name := fmt.Sprintf("%s-%.8x.json", c.Name, sha256.Sum256([]byte(c.URL)))
	return &loginFile{
		server:   c,
		path:     filepath.Join(all.options.Dirs.State, "mcp", name),
		redactor: all.options.Env.Redactor(),
	}
}

func (f *loginFile) file() state.File { return state.File{Path: f.path, Version: loginVersion} }

// read treats a damaged file as a sign-in that has to be made again.
func (f *loginFile) read() (*login, error) {
	var l login
	err := f.file().Read(&l)
	if err != nil && !errors.Is(err, state.ErrDamaged) {
		return nil, err
	}
	if err != nil || l.Client == nil || l.Token == nil {
		return nil, &SignInError{f.server.Name}
	}
	return &l, nil
}

func (f *loginFile) write(l *login) error { return f.file().Write(l) }

// TokenSource gives the SDK the stored sign-in, or nil if there is none.
func (f *loginFile) TokenSource(context.Context) (oauth2.TokenSource, error) {
	if _, err := f.read(); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return f, nil
}

// Authorize is called when the server refuses the token, or wants one. Only the user can sign in.
func (f *loginFile) Authorize(_ context.Context, _ *http.Request, response *http.Response) error {
	response.Body.Close()
	challenges, _ := oauthex.ParseWWWAuthenticate(response.Header.Values("WWW-Authenticate"))
	for _, challenge := range challenges {
		if challenge.Params["error"] == "insufficient_scope" {
			_ = f.update(func(_ context.Context, l *login) (bool, error) {
				asked := strings.Fields(challenge.Params["scope"])
				l.Wanted = config.Distinct(slices.Concat(l.Client.Scopes, l.Wanted, asked))
				return true, nil
			})
		}
	}
	return &SignInError{f.server.Name}
}

// update changes the stored sign-in. It keeps other processes out, because a refresh token may be good only once.
func (f *loginFile) update(change func(context.Context, *login) (changed bool, err error)) error {
	ctx, cancel := context.WithTimeout(context.Background(), defaultTimeout)
	defer cancel()
	lease, err := f.file().Lock(ctx)
	if err != nil {
		return err
	}
	defer lease.Release()
	l, err := f.read()
	if err != nil {
		return err
	}
	if changed, err := change(ctx, l); err != nil || !changed {
		return err
	}
	return f.write(l)
}

// Token returns the access token, refreshed if need be.
func (f *loginFile) Token() (token *oauth2.Token, err error) {
	err = f.update(func(ctx context.Context, l *login) (changed bool, err error) {
		token, err = l.Client.TokenSource(ctx, l.Token).Token()
		if _, unreachable := errors.AsType[*url.Error](err); unreachable {
			return false, err
		}
		if err != nil {
			return false, &SignInError{f.server.Name}
		}
		f.redactor.Add("token", token.AccessToken)
		changed = token != l.Token
		l.Token = token
		return changed, nil
	})
	return token, err
}

// Login connects to a server, and signs in if it asks for that. open shows the user an address.
// It reports whether there was a sign-in.
func (all *Servers) Login(ctx context.Context, name string, open func(address string)) (signedIn bool, err error) {
	s, err := all.Find(name)
	if err != nil {
		return false, err
	}
	c := all.options.Servers[slices.Index(all.list, s)]
	if c.URL == "" {
		return false, fmt.Errorf("'%s' is a program, and has no sign-in; give it a token with `pass-env`", name)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return false, err
	}
	defer listener.Close()

	redirect := "http://" + listener.Addr().String() + "/callback"
	options := all.signInOptions(c, redirect)
	options.AuthorizationCodeFetcher = awaitBrowser(listener, open)
	store := func(_ context.Context, client *oauth2.Config, token *oauth2.Token) (oauth2.TokenSource, error) {
		signedIn = true
		file := all.loginFile(c)
		return file, file.write(&login{Version: loginVersion, Client: client, Token: token})
	}
	options.NewTokenSource = store
	handler, err := auth.NewAuthorizationCodeHandler(options)
	if err != nil {
		return false, err
	}

	// Listing the tools makes the server ask for the sign-in.
	session := &Server{
		Name:    name,
		Version: s.Version,
		Timeout: signInTimeout,
		Dial:    func() (*Link, error) { return all.dialHTTP(c, handler) },
	}
	defer session.Close()
	_, err = session.Tools(ctx)
	return signedIn, err
}

// signInTimeout is how long the user has to finish in the browser.
const signInTimeout = 10 * time.Minute

// signInOptions says how exarch names itself to a server, and which scopes it asks for.
func (all *Servers) signInOptions(c config.Server, redirect string) *auth.AuthorizationCodeHandlerConfig {
	registration := &oauthex.ClientRegistrationMetadata{
		ClientName:   "exarch",
		RedirectURIs: []string{redirect},
		GrantTypes:   []string{"authorization_code", "refresh_token"},
	}
	options := &auth.AuthorizationCodeHandlerConfig{
		RedirectURL:                     redirect,
		RequestRefreshToken:             true,
		DynamicClientRegistrationConfig: &auth.DynamicClientRegistrationConfig{Metadata: registration},
	}
	if last, err := all.loginFile(c).read(); err == nil {
		options.ScopeFilter = func(scopes []string) []string { return config.Distinct(append(scopes, last.Wanted...)) }
	}
	if c.ClientID != "" {
		options.PreregisteredClient = &oauthex.ClientCredentials{ClientID: c.ClientID}
		if c.SecretVar != "" {
			clientSecret := all.options.Env.Get(c.SecretVar)
			options.PreregisteredClient.ClientSecretAuth = &oauthex.ClientSecretAuth{ClientSecret: clientSecret}
		}
	}
	return options
}

// awaitBrowser returns the step of a sign-in that opens its page, and waits for the browser to come back to
// listener.
func awaitBrowser(listener net.Listener, open func(string)) auth.AuthorizationCodeFetcher {
	answers := make(chan url.Values, 16)
	go http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case answers <- r.URL.Query():
		default:
		}
		fmt.Fprintln(w, "You can close this page and go back to exarch.")
	}))
	return func(ctx context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
		address, err := url.Parse(args.URL)
		if err != nil || (address.Scheme != "https" && address.Scheme != "http") {
			return nil, errors.New("the server's sign-in page is not a web address")
		}
		open(args.URL)
		return awaitAnswer(ctx, answers, address.Query().Get("state"))
	}
}

// awaitAnswer takes only the answer that carries this sign-in's state, so that another page cannot end the wait.
func awaitAnswer(ctx context.Context, answers <-chan url.Values, state string) (*auth.AuthorizationResult, error) {
	for {
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case answer := <-answers:
			if answer.Get("state") != state {
				continue
			}
			if answer.Get("code") == "" {
				reason := answer.Get("error") + " " + answer.Get("error_description")
				return nil, errors.New("the sign-in was refused: " + reason)
			}
			return &auth.AuthorizationResult{Code: answer.Get("code"), State: state, Iss: answer.Get("iss")}, nil
		}
	}
}
