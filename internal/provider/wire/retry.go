package wire

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"

	"github.com/exarch-go/exarch/internal/provider"
	"github.com/exarch-go/exarch/internal/secret"
)

const (
	defaultBackoff = 500 * time.Millisecond
	longestBackoff = 30 * time.Second
	// longestWait is the most that a server's Retry-After is obeyed for.
	longestWait = 5 * time.Minute

	attempts = 6
	// An address that has never answered is more likely wrong than down.
	attemptsUnreached = 3
	attemptsBusy      = 10
)

// final is an error that is the caller's own, and goes back as it is.
type final struct{ error }

func (c *Client) Stream(ctx context.Context, req provider.Request, observe func(provider.Event)) (*provider.Reply, error) {
	x := c.begin(&req, observe)
	var refused secret.Value
	for n := 1; ; n++ {
		if err := x.authorize(ctx, refused); err != nil {
			return nil, err
		}
		reply, err := x.attempt(ctx)
		if err == nil {
			return reply, nil
		}
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if own, ok := errors.AsType[final](err); ok {
			return nil, own.error
		}
		failure := x.explain(err)
		if failure.Kind == provider.ErrAuth && x.key.IsSet() && !refused.IsSet() {
			// A login may have been refreshed, or be able to be.
			refused = x.key
			if err := x.authorize(ctx, refused); err != nil {
				return nil, err
			}
			if x.key.Reveal() != refused.Reveal() {
				continue
			}
		}
		wait, again := x.patience(err, failure, n)
		if !again {
			return nil, failure
		}
		if observe != nil {
			failure.Hint = ""
			observe(provider.Event{Kind: provider.Retrying, Err: failure, Wait: wait})
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (x *exchange) authorize(ctx context.Context, refused secret.Value) (err error) {
	if x.Key == nil {
		return nil
	}
	x.key, err = x.Key(ctx, refused)
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	if strings.ContainsFunc(x.key.Reveal(), func(r rune) bool { return r < ' ' || r > '~' }) {
		return &provider.Error{
			Provider: x.Info.Provider,
			Kind:     provider.ErrAuth,
			Message:  "the key holds a character that no key has",
			Hint:     x.KeyHint,
		}
	}
	return nil
}

// patience decides whether attempt n is followed by another, and how soon.
func (x *exchange) patience(cause error, failure *provider.Error, n int) (time.Duration, bool) {
	retry, limit := failure.Kind == provider.ErrUnavailable, attempts
	wait := min(cmp.Or(x.Backoff, defaultBackoff)<<(n-1), longestBackoff)
	wait -= rand.N(wait/4 + 1)
	if fault, ok := errors.AsType[*Fault](cause); ok {
		switch fault.header.Get("X-Should-Retry") {
		case "true":
			retry = retry || failure.Kind == nil
		case "false":
			retry = false
		}
		if fault.busy() {
			limit = attemptsBusy
		}
		if asked, ok := fault.retryAfter(); ok {
			wait = asked
		}
	} else if !x.reached.Load() || errors.Is(cause, errIdle) {
		limit = attemptsUnreached
	}
	if retry && wait > longestWait {
		failure.Hint = fmt.Sprintf("It asks for a wait of %s. Go on then with --resume, or choose another model with --model.", wait.Round(time.Minute))
		return 0, false
	}
	return wait, retry && n < limit
}

// explain turns the cause of a failed attempt into words for the user.
func (x *exchange) explain(cause error) *provider.Error {
	address := (&url.URL{Scheme: x.Endpoint.Scheme, Host: x.Endpoint.Host, Path: x.Endpoint.Path}).String()
	checkAddress := "Check that " + address + " is the right address, and that it speaks this provider's protocol."
	e := &provider.Error{
		Provider: x.Info.Provider,
		Kind:     provider.ErrUnavailable,
		Hint:     "The conversation is saved: go on later with --resume.",
	}

	fault, reported := errors.AsType[*Fault](cause)
	transport, unreached := errors.AsType[*url.Error](cause)
	switch {
	case reported:
		e.Kind = fault.classify()
		e.Status = fault.Status
		e.Code = x.clean(fault.Code)
		e.Message = fault.Message
	case unreached:
		e.Message = fmt.Sprintf("cannot reach %s: %v", address, transport.Err)
		e.Hint = "Check the address, your network and any proxy, and that the server is running."
		if _, ok := errors.AsType[*tls.CertificateVerificationError](cause); ok {
			e.Kind = nil
			e.Hint = "If the server has a private certificate authority, name its file in SSL_CERT_FILE."
		}
	case errors.Is(cause, errIdle):
		e.Message = fmt.Sprintf("the server sent nothing for %s", cmp.Or(x.Idle, defaultIdle))
	case errors.Is(cause, ErrCut):
		e.Message = cause.Error()
	default:
		e.Message = fmt.Sprintf("%v: %v", ErrCut, cause)
	}
	e.Message = x.clean(e.Message)

	switch {
	case !reported, e.Kind == provider.ErrUnavailable:
	case e.Kind == provider.ErrAuth, e.Kind == nil && e.Status == http.StatusForbidden:
		e.Hint = x.KeyHint
	case e.Kind == provider.ErrQuota:
		e.Hint = "Add credit or wait for the quota to renew, then go on with --resume; or choose another provider with --provider."
	case e.Status == http.StatusNotFound && fault.says("model"):
		e.Hint = fmt.Sprintf("`exarch models %s` lists the models.", x.Info.Provider)
	case e.Status == http.StatusNotFound, e.Status == http.StatusMethodNotAllowed, e.Status/100 == 3, fault.Code == codeNotAStream:
		e.Hint = checkAddress
	default:
		e.Hint = ""
	}
	return e
}

// clean makes a server's words fit to show: one short line with no key and no control character.
func (x *exchange) clean(text string) string {
	if x.Redactor != nil {
		text = x.Redactor.Redact(text)
	}
	// A key of a few letters is a placeholder, and part of many words.
	if key := x.key.Reveal(); len(key) > 3 {
		text = strings.ReplaceAll(text, key, "[secret]")
	}
	text = strings.Join(strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) || unicode.IsSpace(r) }), " ")
	const longest = 600
	if runes := []rune(text); len(runes) > longest {
		return string(runes[:longest]) + "…"
	}
	return text
}

// Ask makes one small request that is no conversation, such as for the list of
// models, and decodes the answer. With a question it is a POST.
func (c *Client) Ask(ctx context.Context, path string, question Object, answer any) error {
	x := &exchange{Client: c}
	if err := x.authorize(ctx, secret.Value{}); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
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
	if resp.StatusCode/100 != 2 {
		return x.explain(responseFault(resp))
	}
	if json.NewDecoder(io.LimitReader(resp.Body, maxStream)).Decode(answer) != nil {
		return x.explain(&Fault{Code: codeNotAStream, Message: "the answer to " + path + " is not the JSON expected"})
	}
	return nil
}
