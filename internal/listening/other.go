//go:build !linux

package listening

import "errors"

// All is only for Linux.
func All() ([]Listener, error) { return nil, errors.ErrUnsupported }

// Owner is only for Linux.
func (l Listener) Owner() string { return "" }
