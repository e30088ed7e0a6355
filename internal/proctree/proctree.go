// Package proctree ends a program together with all that it started.
//
// A process group is not enough, since setsid leaves it, nor is parentage,
// since orphans are adopted. On Linux each command therefore carries a mark
// that its descendants inherit: a number of its own as the soft limit on file
// locks, which the kernel stores and has long ignored.
package proctree

import (
	"math/rand/v2"
	"time"
)

// A Mark tells one command's processes from all others.
type Mark uint64

// NewMark returns a mark that no other command has. It is a random number, far above any limit that a user would set.
func NewMark() Mark { return leastMark + rand.N(leastMark) }

const leastMark Mark = 1 << 61

const (
	// grace is how long a program has to clean up, such as git its lock files.
	grace = 250 * time.Millisecond
	// killTimeout ends the wait for a process in uninterruptible sleep, which may never go.
	killTimeout = 2 * time.Second
)
