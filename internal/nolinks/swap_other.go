//go:build !linux && !darwin

package nolinks

import "errors"

// Exchange is not supported here.
func Exchange(string, string) error { return errors.ErrUnsupported }

// RenameToNew is not supported here.
func RenameToNew(string, string) error { return errors.ErrUnsupported }
