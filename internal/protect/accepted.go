package protect

import (
	"bytes"
	"crypto/sha256"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// accepted remembers every version of a protected file that has been let stand in this session, so that undo restores
// no other. Undo asks in the middle of writes, so this has a lock of its own, under which nothing waits.
type accepted struct {
	mu       sync.Mutex
	kinds    map[string]kind // of each item
	above    map[string]bool // the directories that hold a plain item
	versions map[string][][]byte
}

func (a *accepted) note(path string, it *item) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.kinds == nil {
		a.kinds = map[string]kind{}
		a.above = map[string]bool{}
		a.versions = map[string][][]byte{}
	}
	a.kinds[path] = it.Kind
	for dir := filepath.Dir(path); it.Kind == plain && !a.above[dir]; dir = filepath.Dir(dir) {
		a.above[dir] = true
	}
	for name, file := range it.Files {
		content := file.Content
		if file.Link != "" {
			content = []byte(file.Link)
		}
		name = filepath.Join(path, name)
		if !slices.ContainsFunc(a.versions[name], func(known []byte) bool { return bytes.Equal(known, content) }) {
			a.versions[name] = append(a.versions[name], content)
		}
	}
}

// Touches reports whether a real path is at, below or above a file that runs later. It never waits.
func (w *Watch) Touches(path string) bool {
	a := &w.accepted
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.above[path] || (strings.Contains(path, ".git") && namesGitFile(path)) {
		return true
	}
	for end := len(path); end > 0; end = strings.LastIndexByte(path[:end], filepath.Separator) {
		kind, isItem := a.kinds[path[:end]]
		if isItem && kind != absent && kind != gitPointer {
			return true
		}
	}
	return false
}

// Trusts reports whether a path has been let stand with a content, or a link's target, that has some SHA-256.
// It never waits.
func (w *Watch) Trusts(path string, sum [sha256.Size]byte) bool {
	a := &w.accepted
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.ContainsFunc(a.versions[path], func(content []byte) bool { return sha256.Sum256(content) == sum })
}
