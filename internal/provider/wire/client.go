package wire

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/budget"
	"github.com/exarch-go/exarch/internal/provider"
	"github.com/exarch-go/exarch/internal/secret"
)

// A Client is a provider.Client for any protocol. Set its fields before the first request.
type Client struct {
	Info     provider.Model
	Protocol Protocol
	Endpoint *url.URL
	HTTP     *http.Client
	Header   http.Header // sent with every request
	// SessionHeader, if set, names a header for the request's CacheKey.
	SessionHeader string

	// Key returns the credential, or is nil if none is needed. After a refusal
	// it is told which one was refused, and may return a fresh one.
	Key func(ctx context.Context, refused secret.Value) (secret.Value, error)
	// KeyHint says what to do about a refused key.
	KeyHint  string
	Redactor *secret.Redactor

	// The user's choices, which a request may replace.
	MaxTokens int
	Effort    provider.Effort

	// Uncapped marks a server that takes no output cap.
	Uncapped bool
	// ShortIDs marks a server that takes only call ids like its own.
	ShortIDs bool

	// Idle is how long the server may stay silent, and Backoff the first wait before a retry.
	Idle, Backoff time.Duration

	reached atomic.Bool
}

// NewHTTP makes a client that follows no redirect, which would take the key along.
func NewHTTP() *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = 64
	transport.WriteBufferSize = 64 << 10
	return &http.Client{
		Transport:     transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

func (c *Client) Model() provider.Model { return c.Info }

const (
	defaultIdle = 10 * time.Minute // some servers are silent while a model reasons
	// defaultCap leaves room for long reasoning without reserving a model's whole maximum.
	defaultCap = 64_000
	// usefulCap is the least output that is worth asking for.
	usefulCap = 2048
	// searchTokens is what one search's results are taken to add to the prompt.
	searchTokens = 10_000
)

// An exchange is one request, through all its attempts.
type exchange struct {
	*Client
	call    Call
	prompt  size
	account *budget.Account
	observe func(provider.Event)
	key     secret.Value
}

func (c *Client) begin(req *provider.Request, observe func(provider.Event)) *exchange {
	x := &exchange{Client: c, account: req.Budget, observe: observe, call: Call{
		Model:    c.Info,
		System:   validUTF8(req.System),
		Tools:    req.Tools,
		CacheKey: req.CacheKey,
		Effort:   cmp.Or(req.Effort, c.Effort),
		Search:   req.Search && c.Info.Searches,
	}}
	x.call.Turns, x.prompt = c.history(req)

	chosen := cmp.Or(req.MaxTokens, c.MaxTokens)
	switch {
	case c.Uncapped:
	case chosen == 0 && !c.Info.Listed && c.Info.Price == nil: // the server knows better
	case !c.Info.Listed && chosen != 0:
		x.call.MaxTokens = chosen
	default:
		// Many servers count the cap against the window.
		room := max(c.Info.Window-x.prompt.likely*11/10, usefulCap)
		x.call.MaxTokens = min(cmp.Or(chosen, defaultCap), c.Info.MaxOutput, room)
	}
	return x
}

// quote is the most that an attempt can cost: with no cache hit, and output up to the cap.
func (x *exchange) quote() budget.Quote {
	q := budget.Quote{MinTokens: usefulCap, MaxTokens: x.call.MaxTokens}
	if x.Info.Price == nil {
		return q
	}
	if x.Uncapped {
		q.MinTokens = x.Info.MaxOutput
		q.MaxTokens = x.Info.MaxOutput
	}
	prompt := x.prompt.most
	if x.Info.Listed {
		prompt = min(prompt, x.Info.Window)
	}
	if x.call.Search {
		// The prompt is read again after each search, longer each time.
		prompt = (MaxSearches + 1) * (prompt + MaxSearches*searchTokens/2)
		q.Fixed = MaxSearches * x.Info.Price.Search
	}
	rate := x.Info.Price.For(prompt)
	q.Fixed += float64(prompt) * max(rate.Input, rate.CacheWrite, rate.CacheRead) / 1e6
	q.PerToken = rate.Output / 1e6
	return q
}

// attempt reserves, sends, reads and settles.
func (x *exchange) attempt(ctx context.Context) (*provider.Reply, error) {
	hold, err := x.account.Reserve(ctx, x.quote())
	if err != nil {
		return nil, final{err}
	}
	call := x.call
	if call.MaxTokens > 0 {
		call.MaxTokens = hold.Tokens
	}
	draft := &Draft{observe: x.observe}
	delivered, err := x.send(ctx, &call, draft)

	// What the provider did not get to report is estimated, unless it reported a fault instead.
	_, reported := errors.AsType[*Fault](err)
	if u := &draft.Usage; delivered && (!reported || draft.streamed > 0) {
		if u.Prompt() == 0 {
			u.Input = x.prompt.likely
		}
		if err != nil || u.Output == 0 {
			u.Output = max(u.Output, min((draft.streamed+2)/3, cmp.Or(hold.Tokens, draft.streamed)))
		}
	}
	charge := provider.Event{Kind: provider.Charged, Usage: draft.Usage, Cost: draft.Cost, Priced: draft.Cost > 0}
	if !charge.Priced && x.Info.Price != nil {
		charge.Cost = x.Info.Price.Cost(draft.Usage)
		charge.Priced = true
	}
	// A reply that is paid for is worth keeping. If the ledger is broken, the next reservation says so.
	_ = hold.Settle(charge.Cost)
	if x.observe != nil && (err == nil || draft.Usage != event.Usage{}) {
		x.observe(charge)
	}
	if err != nil {
		return nil, err
	}

	reply := draft.Reply()
	reply.Message.Origin = x.Info.Name()
	reply.Message.Tokens = reply.Usage.Prompt() + reply.Usage.Output
	if n := reply.Usage.Searches; n > 0 { // the prompt was counted once for each search
		reply.Message.Tokens = min(reply.Message.Tokens, x.prompt.most+n*searchTokens+reply.Usage.Output)
	}
	if reply.Stop == event.FinishRefused {
		reply.Message.Parts = nil
	}
	return reply, nil
}

var errIdle = errors.New("the server has gone silent")

// send makes one HTTP exchange. delivered says whether the server may have begun to work.
func (x *exchange) send(ctx context.Context, call *Call, draft *Draft) (delivered bool, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	idle := cmp.Or(x.Idle, defaultIdle)
	silence := time.AfterFunc(idle, func() { cancel(errIdle) })
	defer silence.Stop()
	defer func() {
		if err != nil && ctx.Err() != nil {
			err = context.Cause(ctx)
		}
	}()

	var wrote atomic.Bool
	trace := &httptrace.ClientTrace{WroteRequest: func(w httptrace.WroteRequestInfo) { wrote.Store(w.Err == nil) }}
	resp, err := x.HTTP.Do(x.request(httptrace.WithClientTrace(ctx, trace), call))
	if err != nil {
		return wrote.Load(), err
	}
	defer resp.Body.Close()
	x.reached.Store(true)
	if resp.StatusCode/100 != 2 {
		return false, responseFault(resp)
	}
	if err := x.Protocol.Decode(&watched{resp.Body, silence, idle, maxStream}, draft); err != nil {
		return true, err
	}
	// Reading on to the end frees the connection for the next request.
	silence.Reset(20 * time.Millisecond)
	io.Copy(io.Discard, io.LimitReader(resp.Body, maxErrorBody))
	return true, nil
}

func responseFault(resp *http.Response) *Fault {
	body, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorBody))
	fault := ParseFault(body)
	if fault.Message == "" || fault.Message[0] == '<' { // a web page says no more than its status
		fault.Message = cmp.Or(http.StatusText(resp.StatusCode), "the request failed")
	}
	fault.Status = resp.StatusCode
	fault.header = resp.Header
	return fault
}

func (x *exchange) request(ctx context.Context, call *Call) *http.Request {
	body := Body{pieces: make([][]byte, 0, 4*len(call.Turns)+16)}
	req := x.newRequest(ctx, http.MethodPost, x.Protocol.Write(&body, call))
	req.ContentLength = body.size()
	req.GetBody = func() (io.ReadCloser, error) {
		pieces := slices.Clone(body.pieces)
		return io.NopCloser(&pieces), nil
	}
	req.Body, _ = req.GetBody()
	if x.SessionHeader != "" { // opencode requires one, so a request outside a conversation is a session of its own
		req.Header.Set(x.SessionHeader, cmp.Or(call.CacheKey, rand.Text()))
	}
	return req
}

func (x *exchange) newRequest(ctx context.Context, method, path string) *http.Request {
	path, query, _ := strings.Cut(path, "?")
	target := *x.Endpoint
	target.Path = strings.TrimSuffix(target.Path, "/") + path
	target.RawPath = ""
	target.RawQuery = strings.Trim(target.RawQuery+"&"+query, "&")
	header := http.Header{"Content-Type": {"application/json"}}
	for name, values := range x.Header {
		header[name] = values
	}
	x.Protocol.Header(header, x.key.Reveal())
	return (&http.Request{Method: method, URL: &target, Header: header}).WithContext(ctx)
}

// watched is a stream whose every byte, a keep-alive's too, puts off the idle time-out.
type watched struct {
	stream  io.Reader
	silence *time.Timer
	idle    time.Duration
	left    int
}

func (w *watched) Read(p []byte) (int, error) {
	if w.left <= 0 {
		return 0, &Fault{Code: "invalid_stream", Message: "the reply is longer than 256 MiB"}
	}
	n, err := w.stream.Read(p)
	w.left -= n
	w.silence.Reset(w.idle)
	return n, err
}
