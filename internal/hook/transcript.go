package hook

import (
	"context"
	"path/filepath"
	"sync"
	"time"

	"github.com/exarch-go/exarch/sandbox/world"
)

// A transcript is an outline of the session in the shape of Claude Code's, for the scripts that look there to learn
// what was asked, which files were edited or what the model said last. The record itself is closed to the sandbox.
type transcript struct {
	mu      sync.Mutex
	path    string // empty until it has been made
	unsaved []byte
}

// add notes a message. content is a string or a list of blocks.
func (t *transcript) add(role string, content any) {
	line := encode(map[string]any{
		"type":      role,
		"timestamp": time.Now().UTC().Format(time.RFC3339),
		"message":   map[string]any{"role": role, "content": content},
	})
	t.mu.Lock()
	defer t.mu.Unlock()
	t.unsaved = append(t.unsaved, line...)
}

// save brings the file up to date, and returns its path. If it cannot be written, hooks must do without it.
func (t *transcript) save(ctx context.Context, w world.World) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.path != "" && len(t.unsaved) == 0 {
		return t.path
	}
	t.path = filepath.Join(w.TempDir(), ".hook-transcript.jsonl")
	if draft, err := w.Create(ctx, t.path, world.Append); err == nil {
		draft.File().Write(t.unsaved)
		draft.Commit(ctx)
	}
	t.unsaved = nil
	return t.path
}
