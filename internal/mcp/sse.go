package mcp

// This file reaches servers on HTTP+SSE, the transport that streamable HTTP replaced. There a GET opens a stream of
// events. The first, `endpoint`, says where to POST requests, and the others carry the answers.

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/auth"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// firstAnswer notices a server that turns down streamable HTTP from the start.
type firstAnswer struct {
	next       http.RoundTripper
	accepted   atomic.Bool
	turnedDown atomic.Bool
}

func (f *firstAnswer) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := f.next.RoundTrip(request)
	if err != nil || wantsSignIn(response) || response.Header.Get("Location") != "" || f.accepted.Load() {
		return response, err
	}
	if response.StatusCode >= http.StatusBadRequest {
		f.turnedDown.Store(true)
		return response, nil
	}
	if !isEventStream(response) {
		f.accepted.Store(true)
		return response, nil
	}

	// Some older servers open their stream whatever the method is.
	var seen bytes.Buffer
	name, err := newEventFilter(io.TeeReader(response.Body, &seen)).fill()
	if err == nil && name == "endpoint" {
		response.Body.Close()
		f.turnedDown.Store(true)
		return nil, errors.New("it does not speak streamable HTTP")
	}
	f.accepted.Store(true)
	readThrough(response, io.MultiReader(&seen, response.Body))
	return response, nil
}

// readThrough makes a reader the response's body. Closing that still closes the connection.
func readThrough(response *http.Response, body io.Reader) {
	response.Body = struct {
		io.Reader
		io.Closer
	}{body, response.Body}
}

func wantsSignIn(response *http.Response) bool {
	return response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden
}

func isEventStream(response *http.Response) bool {
	return strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream")
}

// linkOverSSE links to a server at an address. signIn may be nil.
func linkOverSSE(address string, next http.RoundTripper, signIn auth.OAuthHandler) *Link {
	lifetime, end := context.WithCancel(context.Background())
	client := &http.Client{Transport: sseRequests{next: next, signIn: signIn}}
	transport := &sdk.SSEClientTransport{Endpoint: address, MaxEventSize: maxMessage, HTTPClient: client}
	return &Link{
		Transport: lastingTransport{Transport: transport, lifetime: lifetime},
		Close: func() string {
			end()
			return ""
		},
	}
}

// A lastingTransport keeps its stream open for as long as the link. The SDK would end it with the greeting.
type lastingTransport struct {
	sdk.Transport
	lifetime context.Context
}

func (t lastingTransport) Connect(context.Context) (sdk.Connection, error) {
	return t.Transport.Connect(t.lifetime)
}

// sseRequests adds what the SDK's client lacks on this transport: signing in, and passing over keep-alives.
type sseRequests struct {
	next   http.RoundTripper
	signIn auth.OAuthHandler
}

func (s sseRequests) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := s.send(request)
	if err == nil && s.signIn != nil && wantsSignIn(response) {
		if err := s.signIn.Authorize(request.Context(), request, response); err != nil {
			return nil, err
		}
		response, err = s.send(request)
	}
	if err == nil && request.Method == http.MethodGet {
		readThrough(response, newEventFilter(response.Body))
	}
	return response, err
}

// send sends a copy of a request, with the present token if there is one.
func (s sseRequests) send(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	if request.GetBody != nil {
		request.Body, _ = request.GetBody() // the SDK's bodies are in memory
	}
	if s.signIn == nil {
		return s.next.RoundTrip(request)
	}
	tokens, err := s.signIn.TokenSource(request.Context())
	if err != nil {
		return nil, err
	}
	if tokens != nil {
		token, err := tokens.Token()
		if err != nil {
			return nil, err
		}
		token.SetAuthHeader(request)
	}
	return s.next.RoundTrip(request)
}

// An eventFilter is a stream of events without those that are empty, or unknown to the protocol, such as `ping`.
type eventFilter struct {
	lines   *bufio.Scanner
	pending bytes.Buffer
}

func newEventFilter(body io.Reader) *eventFilter {
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, maxMessage)
	return &eventFilter{lines: lines}
}

func (f *eventFilter) Read(p []byte) (int, error) {
	if f.pending.Len() == 0 {
		if _, err := f.fill(); err != nil {
			return 0, err
		}
	}
	return f.pending.Read(p)
}

// fill reads on until the next event to keep is pending, and returns its name.
func (f *eventFilter) fill() (name string, err error) {
	for {
		name, hasData, err := f.readEvent()
		if err != nil {
			f.pending.Reset()
			return "", err
		}
		isKnown := name == "" || name == "message" || name == "endpoint"
		if isKnown && hasData {
			return name, nil
		}
		f.pending.Reset()
	}
}

// readEvent adds one event to what is pending, without comments.
func (f *eventFilter) readEvent() (name string, hasData bool, err error) {
	for f.lines.Scan() {
		line := f.lines.Bytes()
		if len(line) == 0 && f.pending.Len() > 0 {
			break
		}
		field, text, _ := bytes.Cut(line, []byte(":"))
		switch string(field) {
		case "":
			continue
		case "event":
			name = string(bytes.TrimSpace(text))
		case "data":
			hasData = hasData || len(bytes.TrimSpace(text)) > 0
		}
		if f.pending.Len()+len(line) > maxMessage {
			return "", false, bufio.ErrTooLong
		}
		f.pending.Write(line)
		f.pending.WriteByte('\n')
	}
	if err := f.lines.Err(); err != nil {
		return "", false, err
	}
	if f.pending.Len() == 0 {
		return "", false, io.EOF
	}
	f.pending.WriteByte('\n')
	return name, hasData, nil
}
