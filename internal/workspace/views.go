package workspace

import (
	"context"
	"fmt"
	"hash/maphash"
	"io/fs"
	"os"
	"sync"

	"github.com/exarch-go/exarch/sandbox/world"
)

const (
	// mostViews bounds the time of a call, which looks at each file twice. The one unused for longest is forgotten.
	mostViews = 1000
	// mostHashed is the size above which a file counts as changed whenever it is saved.
	mostHashed = 1 << 20
)

// views remembers the files that one agent has read or written, so that it cannot overwrite a change that it has
// not seen. A change is the agent's own if it happened during one of its calls.
type views struct {
	world world.World
	seed  maphash.Seed

	mu    sync.Mutex
	files map[string]*view // by real path
	uses  uint64
}

// A view is a file as the agent last knew it.
type view struct {
	info  fs.FileInfo
	hash  uint64
	stale bool // someone else has changed it since
	// reread says that the call which is running has shown all of it, so the agent will know it when that ends.
	reread bool
	used   uint64 // the count of uses at its last one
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
	v.put(real, &view{info: info, hash: maphash.Bytes(v.seed, content)})
}

// put is for a caller that holds the lock.
func (v *views) put(real string, seen *view) {
	v.uses++
	seen.used = v.uses
	v.files[real] = seen
	if len(v.files) <= mostViews {
		return
	}
	oldest := real
	for path, other := range v.files {
		if other.used < v.files[oldest].used {
			oldest = path
		}
	}
	delete(v.files, oldest)
}

// A familiarity is how well an agent has come to know a file.
type familiarity int

const (
	inPart  familiarity = iota // it may have seen some of it, which is too little to know of a change
	shown                      // it will have seen all of it when the call ends
	written                    // all of the content is its own
)

// note remembers a file that the agent has used. It passes over any other path.
func (v *views) note(path string, how familiarity) {
	info, err := v.world.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return
	}
	real, err := v.world.RealPath(path)
	if err != nil {
		return
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	seen := v.files[real]
	if seen == nil || how == written {
		seen = &view{info: info, hash: v.hash(real, info)}
	}
	seen.reread = seen.reread || (how == shown && seen.stale)
	v.put(real, seen)
}

// hash returns zero for a file that is too large to read at every change, or may not be read.
func (v *views) hash(real string, info fs.FileInfo) uint64 {
	if info.Size() > mostHashed || !readable(v.world, real) {
		return 0
	}
	content, _ := readFile(context.Background(), v.world, real, real)
	return maphash.Bytes(v.seed, content)
}

// markOthersChanges is for the start of a call: what has changed since the last one is news to the agent.
func (v *views) markOthersChanges() { v.refresh(true) }

// acceptOwnChanges is for the end of a call.
func (v *views) acceptOwnChanges() { v.refresh(false) }

func (v *views) refresh(changesAreOthers bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for path, seen := range v.files {
		if seen.reread {
			seen.stale = false
			seen.reread = false
		}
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
		hash := v.hash(path, info)
		seen.stale = changesAreOthers && (hash == 0 || hash != seen.hash)
		seen.info = info
		seen.hash = hash
	}
}

func looksUnchanged(before, after fs.FileInfo) bool {
	return os.SameFile(before, after) && before.Size() == after.Size() && before.ModTime().Equal(after.ModTime())
}

// checkOverwrite refuses to replace a file that someone else has changed since the agent knew it.
func (v *views) checkOverwrite(path string) error {
	real, err := v.world.RealPath(path)
	if err != nil {
		return nil
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if seen := v.files[real]; seen == nil || !seen.stale {
		return nil
	}
	return fmt.Errorf("%s was changed by someone else after you viewed it; "+
		"read it again with view-text, and keep their change", path)
}
