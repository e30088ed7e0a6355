//go:build !linux && !darwin

package xattr

import "os"

// MayHave is false, since files have no such attributes here.
func MayHave(string) bool { return false }

// Get returns nothing.
func Get(*os.File) []Attribute { return nil }

// Set does nothing.
func Set(*os.File, []Attribute) error { return nil }
