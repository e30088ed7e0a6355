// Package pause waits for a while, in a way that can be cancelled.
package pause

import (
	"context"
	"time"
)

// For returns nil once the time has passed, or the cause of ctx's end if that comes first.
func For(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
