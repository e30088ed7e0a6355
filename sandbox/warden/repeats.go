//go:build linux && (amd64 || arm64)

package warden

import (
	"strings"
	"time"
)

// madeDirs has the directories that a cell's programs have just tried to make. An installer tries again before each
// file that it unpacks, which is over half of its calls. Such a try destroys nothing, so it is announced only once.
type madeDirs struct {
	paths map[string]bool
	since time.Time
}

// isRepeat reports whether a call makes a directory that has just been announced.
func (m *madeDirs) isRepeat(k *call) bool {
	const keptFor = 100 * time.Millisecond
	_, opens := openCalls[k.number]
	if opens {
		return false
	}
	described := writeCalls[k.number]
	// Any other call may take a directory away.
	if !described.isMkdir || time.Since(m.since) > keptFor {
		m.paths = nil
	}
	if !described.isMkdir {
		return false
	}
	dir, err := k.readName(described.target)
	if err != nil || !strings.HasPrefix(dir.path, "/") {
		return false
	}
	if m.paths == nil {
		*m = madeDirs{paths: map[string]bool{}, since: time.Now()}
	}
	isKnown := m.paths[dir.path]
	m.paths[dir.path] = true
	return isKnown
}
