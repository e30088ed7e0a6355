//go:build !linux && !darwin

package inuse

import "os"

// HasWriter cannot tell here.
func HasWriter(*os.File) (has, known bool) { return false, false }
