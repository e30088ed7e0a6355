package wire

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/exarch-go/exarch/internal/provider"
)

const (
	defaultBackoff = 500 * time.Millisecond
	longestBackoff = 30 * time.Second
	// longestWait is the most that a server's Retry-After is obeyed for.
	longestWait = 5 * time.Minute

	maxAttempts = 6
	// An address that has never answered is more likely wrong than down.
	maxAttemptsUnreached = 3
	// A server that says it is busy is worth more patience.
	maxAttemptsBusy = 10
)

// awaitRetry waits until the next attempt is due. If there is to be none, it returns the error that ends the request.
// cause is why the last attempt failed, and failure is that cause in words for the user.
func (x *exchange) awaitRetry(ctx context.Context, cause error, failure *provider.Error, attempts int) error {
	if !isRetryable(cause, failure.Kind) {
		return failure
	}
	wait := x.retryDelay(cause, attempts)
	if wait > longestWait {
		const hint = "It asks for a wait of %s. Go on then with --resume, or choose another model with --model."
		failure.Hint = fmt.Sprintf(hint, wait.Round(time.Minute))
		return failure
	}
	if attempts >= x.attemptLimit(cause) {
		return failure
	}

	if x.observe != nil {
		failure.Hint = "" // the user has nothing to do yet
		x.observe(provider.Event{Kind: provider.Retrying, Err: failure, Wait: wait})
	}
	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// isRetryable goes by the kind of failure, unless the server says whether to retry.
func isRetryable(cause, kind error) bool {
	if fault, ok := errors.AsType[*Fault](cause); ok {
		advice := fault.header.Get("X-Should-Retry")
		if advice == "false" {
			return false
		}
		if advice == "true" && kind == nil {
			return true
		}
	}
	return kind == provider.ErrUnavailable
}

// retryDelay returns the wait that the server asks for, or else one that doubles with each attempt.
func (x *exchange) retryDelay(cause error, attempts int) time.Duration {
	if fault, ok := errors.AsType[*Fault](cause); ok {
		if asked, ok := fault.retryAfter(); ok {
			return asked
		}
	}
	first := cmp.Or(x.Backoff, defaultBackoff)
	wait := min(first<<(attempts-1), longestBackoff)
	jitter := rand.N(wait/4 + 1) // so that agents that failed together do not retry together
	return wait - jitter
}

func (x *exchange) attemptLimit(cause error) int {
	fault, reported := errors.AsType[*Fault](cause)
	switch {
	case reported && fault.isBusy():
		return maxAttemptsBusy
	case reported:
		return maxAttempts
	case !x.reached.Load() || errors.Is(cause, errIdle):
		return maxAttemptsUnreached
	}
	return maxAttempts
}
