//go:build !linux

package tasks

import "context"

// newDoorbell returns a function that returns at once, so that the caller keeps looking.
func newDoorbell(context.Context, string) (await func()) { return func() {} }
