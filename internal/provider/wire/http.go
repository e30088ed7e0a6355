package wire

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync/atomic"
	"time"
)

// NewHTTP makes a client that follows no redirect, since that would take the key along.
func NewHTTP() *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = 64
	transport.WriteBufferSize = 64 << 10
	dial := transport.DialContext
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return gatheringConn{conn}, nil
	}
	return &http.Client{
		Transport:     transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// A piecesReader reads a Body.
type piecesReader struct{ net.Buffers }

// Close does nothing.
func (*piecesReader) Close() error { return nil }

// A gatheringConn sends a body's pieces as they lie, with one system call. Without TLS, as to a local model's server,
// package http would copy them through a small buffer.
type gatheringConn struct{ net.Conn }

// ReadFrom is how package http sends a body, which it limits to its declared length.
func (c gatheringConn) ReadFrom(body io.Reader) (int64, error) {
	if limited, ok := body.(*io.LimitedReader); ok {
		if pieces, ok := limited.R.(*piecesReader); ok && sizeOf(pieces.Buffers) == limited.N {
			return pieces.WriteTo(c.Conn)
		}
	}
	return io.Copy(c.Conn, body)
}

var errIdle = errors.New("the server has gone silent")

// drainTimeout is how long a response may take to end after its terminal event.
const drainTimeout = 20 * time.Millisecond

// send posts the call and decodes the response into the draft. delivered says whether the server may have begun to
// work, and so to charge.
func (x *exchange) send(ctx context.Context, call *Call, draft *Draft) (delivered bool, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	idleTimer := time.AfterFunc(x.idleLimit(), func() { cancel(errIdle) })
	defer idleTimer.Stop()
	defer func() {
		if err != nil && ctx.Err() != nil {
			err = context.Cause(ctx)
		}
	}()

	var wroteRequest atomic.Bool
	traced := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		WroteRequest: func(info httptrace.WroteRequestInfo) { wroteRequest.Store(info.Err == nil) },
	})
	resp, err := x.HTTP.Do(x.callRequest(traced, call))
	if err != nil {
		return wroteRequest.Load(), err
	}
	defer resp.Body.Close()
	x.reached.Store(true)
	if !isSuccess(resp.StatusCode) {
		return false, responseFault(resp)
	}

	stream := &limitedStream{stream: resp.Body, draft: draft, idleTimer: idleTimer, idleLimit: x.idleLimit()}
	err = x.Protocol.Decode(stream, draft)
	// The limit comes first, since the decoder may only have seen that its last event was cut off.
	if err := cmp.Or(stream.checkLength(), err); err != nil {
		return true, err
	}

	// Reading on to the end frees the connection for the next request.
	idleTimer.Reset(drainTimeout)
	io.Copy(io.Discard, io.LimitReader(resp.Body, maxErrorBody))
	return true, nil
}

func isSuccess(status int) bool { return status >= 200 && status < 300 }

func isRedirect(status int) bool { return status >= 300 && status < 400 }

// responseFault reads the error in a response whose status is not a success.
func responseFault(resp *http.Response) *Fault {
	body, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorBody))
	fault := ParseFault(body)
	isWebPage := strings.HasPrefix(fault.Message, "<") // it says no more than its status
	if fault.Message == "" || isWebPage {
		fault.Message = cmp.Or(http.StatusText(resp.StatusCode), "the request failed")
	}
	fault.Status = resp.StatusCode
	fault.header = resp.Header
	return fault
}

// callRequest makes the HTTP request for a call of the model.
func (x *exchange) callRequest(ctx context.Context, call *Call) *http.Request {
	body, path := x.write(call)
	req := x.newRequest(ctx, http.MethodPost, path)
	req.ContentLength = sizeOf(body.Buffers)
	req.Body = body
	sent := *call // the next attempt may change the call
	req.GetBody = func() (io.ReadCloser, error) {
		again, _ := x.write(&sent) // reading uses a body up
		return again, nil
	}

	if x.SessionHeader != "" {
		session := call.CacheKey
		if session == "" {
			// opencode requires the header, so a request outside a conversation is a session of its own.
			session = rand.Text()
		}
		req.Header.Set(x.SessionHeader, session)
	}
	return req
}

// write returns the body and the path of the request for a call.
func (x *exchange) write(call *Call) (_ *piecesReader, path string) {
	const piecesPerTurn, otherPieces = 4, 16 // typically
	body := Body{pieces: make([][]byte, 0, piecesPerTurn*len(call.Turns)+otherPieces), lastHead: &x.lastHead}
	path = x.Protocol.Write(&body, call)
	return &piecesReader{body.pieces}, path
}

// newRequest makes a request with every header and no body. The path is below the endpoint, and may have a query.
func (x *exchange) newRequest(ctx context.Context, method, path string) *http.Request {
	path, query, _ := strings.Cut(path, "?")
	target := *x.Endpoint
	target.Path = strings.TrimSuffix(target.Path, "/") + path
	target.RawPath = ""
	target.RawQuery = strings.Trim(target.RawQuery+"&"+query, "&")

	header := http.Header{"Content-Type": {"application/json"}}
	maps.Copy(header, x.Header)
	x.Protocol.Header(header, x.key.Reveal())

	req := &http.Request{Method: method, URL: &target, Header: header}
	return req.WithContext(ctx)
}
