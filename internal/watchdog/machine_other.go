//go:build !linux && !darwin

package watchdog

import (
	"math"
	"os"
)

// machineMemory is as good as endless, since memory is watched only on the systems that have a sandbox.
func machineMemory() int64 { return math.MaxInt64 / 2 }

func availableMemory() (bytes int64, known bool) { return 0, false }

// Allocate takes room on the disk for a file to be so long.
func Allocate(file *os.File, size int64) error { return file.Truncate(size) }
