package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/oauth2"

	"github.com/exarch-go/exarch/internal/config"
	"github.com/exarch-go/exarch/internal/secret"
	"github.com/exarch-go/exarch/internal/state"
)

// echoServer has one tool. refuse may turn a method down, or never return.
func echoServer(refuse func(ctx context.Context, method string) error) *sdk.Server {
	server := sdk.NewServer(&sdk.Implementation{Name: "echo"}, nil)
	echo := func(_ context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		text := &sdk.TextContent{Text: string(request.Params.Arguments)}
		return &sdk.CallToolResult{Content: []sdk.Content{text}}, nil
	}
	server.AddTool(&sdk.Tool{Name: "echo", InputSchema: json.RawMessage(`{"type":"object"}`)}, echo)
	server.AddReceivingMiddleware(func(next sdk.MethodHandler) sdk.MethodHandler {
		return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
			if err := refuse(ctx, method); err != nil {
				return nil, err
			}
			return next(ctx, method, request)
		}
	})
	return server
}

func refuseNothing(context.Context, string) error { return nil }

func refuseInitialize(_ context.Context, method string) error {
	if method == "initialize" {
		return errors.New("only 2026-07-28 is spoken here")
	}
	return nil
}

// inMemory returns a Server that connects to one in this process.
func inMemory(t *testing.T, server *sdk.Server) *Server {
	s := &Server{Name: "s", Dial: func() (*Link, error) {
		ours, theirs := sdk.NewInMemoryTransports()
		_, err := server.Connect(t.Context(), theirs, nil)
		return &Link{Transport: ours, Close: func() string { return "" }}, err
	}}
	t.Cleanup(s.Close)
	return s
}

// atAddress returns the user's servers, of which the only one is served by handler.
func atAddress(t *testing.T, handler http.Handler) *Servers {
	site := httptest.NewServer(handler)
	t.Cleanup(site.Close)
	all := New(Options{
		Servers: []config.Server{{Name: "s", URL: site.URL + "/events"}},
		Dirs:    state.Dirs{State: t.TempDir()},
		Env:     secret.NewEnv(nil),
	})
	t.Cleanup(all.list[0].Close)
	return all
}

func expectEcho(t *testing.T, s *Server) {
	t.Helper()
	// The second call comes after the greeting's context has ended.
	for range 2 {
		result, err := s.call(t.Context(), "echo", json.RawMessage(`{"n":1}`))
		if err != nil || result.Content[0].(*sdk.TextContent).Text != `{"n":1}` {
			t.Fatalf("got %+v, %v", result, err)
		}
	}
}

func TestAnOlderServerIsNeverSentDiscover(t *testing.T) {
	expectEcho(t, inMemory(t, echoServer(func(_ context.Context, method string) error {
		if method == "server/discover" {
			t.Error("it was sent a request on which it would exit")
		}
		return nil
	})))
}

func TestAServerThatRefusesInitializeIsSentDiscover(t *testing.T) {
	server := echoServer(refuseInitialize)
	expectEcho(t, inMemory(t, server))
	options := &sdk.StreamableHTTPOptions{Stateless: true}
	handler := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, options)
	expectEcho(t, atAddress(t, handler).list[0])
}

// noisyStream sends keep-alives of every kind before each event.
type noisyStream struct{ http.ResponseWriter }

func (n noisyStream) Write(event []byte) (int, error) {
	io.WriteString(n.ResponseWriter, ": ping\r\n\r\nretry: 500\n\nevent: ping\ndata: alive\n\n")
	defer n.Flush()
	return n.ResponseWriter.Write(event)
}

func (n noisyStream) Flush() { n.ResponseWriter.(http.Flusher).Flush() }

// olderServer serves HTTP+SSE. It answers a POST to its stream with a status, or with the stream if that is 200.
func olderServer(statusOfPost int) http.HandlerFunc {
	server := echoServer(refuseNothing)
	handler := sdk.NewSSEHandler(func(*http.Request) *sdk.Server { return server }, nil)
	return func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.RawQuery != "":
			handler.ServeHTTP(w, r)
		case r.Method == http.MethodPost && statusOfPost != http.StatusOK:
			w.WriteHeader(statusOfPost)
		default:
			io.Copy(io.Discard, r.Body)
			r.Method = http.MethodGet
			handler.ServeHTTP(noisyStream{w}, r)
		}
	}
}

func TestTheOlderTransportIsFound(t *testing.T) {
	for _, status := range []int{200, 400, 404, 405, 500} {
		t.Run(fmt.Sprint(status), func(t *testing.T) { expectEcho(t, atAddress(t, olderServer(status)).list[0]) })
	}
}

func TestTheOlderTransportUsesTheSignIn(t *testing.T) {
	serve := olderServer(http.StatusMethodNotAllowed)
	all := atAddress(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		isGuarded := r.Method == http.MethodGet || r.URL.RawQuery != ""
		if isGuarded && r.Header.Get("Authorization") != "Bearer a-stored-token" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		serve(w, r)
	}))
	_, err := all.list[0].start(t.Context())
	if _, ok := errors.AsType[*SignInError](err); !ok {
		t.Fatalf("without a sign-in: %v", err)
	}
	token := &oauth2.Token{AccessToken: "a-stored-token"}
	stored := &login{Version: loginVersion, Client: &oauth2.Config{}, Token: token}
	if err := all.loginFile(all.options.Servers[0]).write(stored); err != nil {
		t.Fatal(err)
	}
	expectEcho(t, all.list[0])
}

func TestAnAddressWithNoServerNamesBothFailures(t *testing.T) {
	_, err := atAddress(t, http.NotFoundHandler()).list[0].Tools(t.Context())
	if err == nil || strings.Count(err.Error(), "Not Found") < 2 {
		t.Errorf("got %v", err)
	}
}
