package workspace

import (
	"context"
	"hash/maphash"
	"io/fs"
	"os"
	"sync"

	"github.com/exarch-go/exarch/sandbox/world"
)

// views remembers the files that one agent has viewed, so that it cannot overwrite a change that it has not seen.
// A change is the agent's own if it happened during one of its calls.
type views struct {
	world world.World
	seed  maphash.Seed

	mu    sync.Mutex
	files map[string]*view // by real path
}

// A view is a file as the agent last knew it.
type view struct {
	info  fs.FileInfo
	hash  uint64
	stale bool // someone else has changed it since
}

func newViews(w world.World) *views {
	return &views{world: w, seed: maphash.MakeSeed(), files: map[string]*view{}}
}

// add remembers the content that the agent has seen at a real path.
func (v *views) add(real string, content []byte) {
	info, err := v.world.Stat(real)
	if err != nil {
		return
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.files[real] = &view{info: info, hash: maphash.Bytes(v.seed, content)}
}

// markOthersChanges is for the start of a call: what has changed since the last one is news to the agent.
func (v *views) markOthersChanges() { v.refresh(true) }

// acceptOwnChanges is for the end of a call.
func (v *views) acceptOwnChanges() { v.refresh(false) }

func (v *views) refresh(changesAreOthers bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for path, seen := range v.files {
		if seen.stale {
			continue
		}
		info, err := v.world.Stat(path)
		if err != nil {
			delete(v.files, path)
			continue
		}
		if looksUnchanged(seen.info, info) {
			continue
		}
		content, _ := readFile(context.Background(), v.world, path, path)
		hash := maphash.Bytes(v.seed, content)
		*seen = view{info: info, hash: hash, stale: changesAreOthers && hash != seen.hash}
	}
}

func looksUnchanged(before, after fs.FileInfo) bool {
	return os.SameFile(before, after) && before.Size() == after.Size() && before.ModTime().Equal(after.ModTime())
}

// isStale reports whether someone else has changed a file since the agent viewed it.
func (v *views) isStale(path string) bool {
	real, err := v.world.RealPath(path)
	if err != nil {
		return false
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	seen := v.files[real]
	return seen != nil && seen.stale
}
