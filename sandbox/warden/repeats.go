//go:build linux && (amd64 || arm64)

package warden

import (
	"path/filepath"
	"time"

	"github.com/exarch-go/exarch/internal/nolinks"
	"github.com/exarch-go/exarch/sandbox"
)

// existingDirs has the paths that a cell's programs have just tried to make a directory at, and that were there.
// An installer tries before each file that it unpacks, which is over half of its calls. Such a try changes nothing,
// so it is not announced.
type existingDirs struct {
	paths    map[string]bool
	since    time.Time
	commands uint64 // how many had been started by then
}

// isMadeAgain reports whether a call makes a directory that exists. It is told how many commands have been started.
func (e *existingDirs) isMadeAgain(k *call, commands uint64) bool {
	const keptFor = 100 * time.Millisecond
	described, changes := writeCalls[k.number]
	if !changes {
		return false
	}
	takesAway := described.kind == sandbox.Remove || described.kind == sandbox.Rename
	// The shell may take a directory away too, between two commands.
	if takesAway || commands != e.commands || time.Since(e.since) > keptFor {
		e.paths = nil
	}
	if !described.isMkdir {
		return false
	}
	dir, err := k.readName(described.target)
	if err != nil || !filepath.IsAbs(dir.path) {
		return false
	}
	if e.paths[dir.path] {
		return true
	}
	if filepath.Clean(dir.path) != dir.path {
		return false
	}
	if free, absent := nolinks.IsFreeOfLinks(k.outside(dir.path)); !free || absent {
		return false
	}
	if e.paths == nil {
		*e = existingDirs{paths: map[string]bool{}, since: time.Now(), commands: commands}
	}
	e.paths[dir.path] = true
	return true
}
