package sandbox

import (
	"context"
	"net"

	"github.com/exarch-go/exarch/sandbox/world"
)

// Unavailable is a back end that refuses every command, for a reason.
type Unavailable struct{ Reason error }

// Level returns the reason.
func (u Unavailable) Level() (Level, error) { return Level{}, u.Reason }

// Run returns the reason, and starts nothing.
func (u Unavailable) Run(context.Context, *Policy, Command) (world.Exit, error) {
	return world.Exit{}, u.Reason
}

// Lingering is false, since nothing was started.
func (u Unavailable) Lingering() bool { return false }

// Dial returns the reason.
func (u Unavailable) Dial(context.Context, int) (net.Conn, error) { return nil, u.Reason }

// Close does nothing.
func (u Unavailable) Close() error { return nil }
