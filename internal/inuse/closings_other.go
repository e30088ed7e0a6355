//go:build !linux

package inuse

import "os"

// Closings counts nothing here.
type Closings struct{}

// Watch returns no watch.
func (*Closings) Watch(*os.File) Watch { return 0 }

// Update does nothing.
func (*Closings) Update() {}

// Stop returns 0.
func (*Closings) Stop(Watch) int { return 0 }

// Close does nothing.
func (*Closings) Close() {}
