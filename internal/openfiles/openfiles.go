// Package openfiles says how many files this process may have open, so that a crowd of agents can share them out.
// It also closes those that a process was left with.
package openfiles

// plenty stands for any limit that is too high to matter.
const plenty = 1 << 20

// Limit returns how many files may be open at once.
func Limit() int {
	limit, known := systemLimit()
	if !known {
		return plenty
	}
	return int(min(limit, plenty))
}
