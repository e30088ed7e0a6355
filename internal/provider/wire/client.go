package wire

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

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

	reached  atomic.Bool // the server has answered at least once
	lastHead atomic.Pointer[head]
}

// Model describes the client's model.
func (c *Client) Model() provider.Model { return c.Info }

// defaultIdle is long because some servers are silent while a model reasons.
const defaultIdle = 10 * time.Minute

func (c *Client) idleLimit() time.Duration { return cmp.Or(c.Idle, defaultIdle) }

// Stream implements provider.Client. It repeats the attempt until one succeeds or another is of no use.
func (c *Client) Stream(
	ctx context.Context, req provider.Request, observe func(provider.Event),
) (*provider.Reply, error) {
	x := c.newExchange(&req, observe)
	var refusedKey secret.Value
	for attempts := 1; ; attempts++ {
		if err := x.fetchKey(ctx, refusedKey); err != nil {
			return nil, err
		}
		reply, err := x.attempt(ctx)
		if err == nil {
			return reply, nil
		}
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if refusal, ok := errors.AsType[budgetError](err); ok {
			return nil, refusal.error
		}

		failure := x.explain(err)
		if failure.Kind == provider.ErrAuth && x.key.IsSet() && !refusedKey.IsSet() {
			// A sign-in may be able to give a fresh token, which is tried at once.
			refusedKey = x.key
			if err := x.fetchKey(ctx, refusedKey); err != nil {
				return nil, err
			}
			if x.key.Reveal() != refusedKey.Reveal() {
				continue
			}
		}
		if err := x.awaitRetry(ctx, err, failure, attempts); err != nil {
			return nil, err
		}
	}
}

const askTimeout = 10 * time.Second

// Ask makes one small request that is no conversation, such as for the list of models, and decodes the answer. It
// posts the question, or with none makes a GET request.
func (c *Client) Ask(ctx context.Context, path string, question Object, answer any) error {
	x := &exchange{Client: c}
	if err := x.fetchKey(ctx, secret.Value{}); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()

	req := x.newRequest(ctx, http.MethodGet, path)
	if question != nil {
		body := JSON(question)
		req.Method = http.MethodPost
		req.Body = io.NopCloser(bytes.NewReader(body))
		req.ContentLength = int64(len(body))
	}
	resp, err := c.HTTP.Do(req)
	if err != nil {
		return x.explain(err)
	}
	defer resp.Body.Close()

	if !isSuccess(resp.StatusCode) {
		return x.explain(responseFault(resp))
	}
	decoder := json.NewDecoder(io.LimitReader(resp.Body, maxStream))
	if err := decoder.Decode(answer); err != nil {
		return x.explain(&Fault{Code: codeNotAStream, Message: "the answer to " + path + " is not the JSON expected"})
	}
	return nil
}
