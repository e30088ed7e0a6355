//go:build !linux && !darwin

package watchdog

import (
	"errors"
	"math"
	"os"
)

// machineMemory is as good as endless, since memory is watched only on the systems that have a sandbox.
func machineMemory() int64 { return math.MaxInt64 / 2 }

func availableMemory() (bytes int64, known bool) { return 0, false }

func allocate(*os.File, int64) error { return errors.ErrUnsupported }
