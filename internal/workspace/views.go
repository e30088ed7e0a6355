package workspace

import (
	"context"
	"fmt"
	"hash/maphash"
	"io/fs"
	"sync"

	"github.com/exarch-go/exarch/internal/filestamp"
	"github.com/exarch-go/exarch/sandbox/world"
)

const (
	// mostViews bounds the time of a call, which looks at each file twice. The one unused for longest is forgotten.
	mostViews = 1000
	// mostHashed is the size above which a file counts as changed whenever it is saved.
	mostHashed = 1 << 20
)

// views remembers the files that one agent has read or written, so that it cannot overwrite a change that it has
// not seen. A change is the agent's own if it happened during one of its calls, and is not known to be the user's.
type views struct {
	world world.World
	seed  maphash.Seed

	mu    sync.Mutex
	files map[string]*view // by real path
	uses  uint64
}

// A view is a file as the agent last knew it.
type view struct {
	content
	stale bool // someone else has changed it since
	// reread says that the call which is running has shown all of it, so the agent will know it when that ends.
	reread bool
	used   uint64 // the count of uses at its last one
}

// A content tells what a file holds from what it holds later.
type content struct {
	stamp   filestamp.Stamp
	settled filestamp.Stamp // the same, unless a change might not show in it
	hash    uint64          // zero if the file is too large to read at every change, or may not be read
}

func (c content) equals(other content) bool {
	return c.hash == other.hash && (c.hash != 0 || c.stamp == other.stamp)
}

func newViews(w world.World) *views {
	return &views{world: w, seed: maphash.MakeSeed(), files: map[string]*view{}}
}

// add remembers the content that the agent has seen at a real path.
func (v *views) add(real string, data []byte) {
	info, err := v.world.Stat(real)
	if err != nil {
		return
	}
	seen := content{stamp: filestamp.Of(info)} // not settled, since the file was read before this
	if len(data) <= mostHashed {
		seen.hash = maphash.Bytes(v.seed, data)
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.put(real, &view{content: seen})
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
		seen = &view{content: v.read(real, info)}
	}
	seen.reread = seen.reread || (how == shown && seen.stale)
	v.put(real, seen)
}

func (v *views) read(real string, info fs.FileInfo) content {
	stamp := filestamp.Of(info)
	now := content{stamp: stamp, settled: stamp.Settled()}
	if info.Size() <= mostHashed && readable(v.world, real) {
		data, _ := readFile(context.Background(), v.world, real, real)
		now.hash = maphash.Bytes(v.seed, data)
	}
	return now
}

// markOthersChanges is for the start of a call: what has changed since the last one is news to the agent.
func (v *views) markOthersChanges() { v.refresh(func(string) bool { return false }) }

// acceptOwnChanges is for the end of a call.
func (v *views) acceptOwnChanges(mayBeOwn func(real string) bool) { v.refresh(mayBeOwn) }

func (v *views) refresh(mayBeOwn func(real string) bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for path, seen := range v.files {
		if seen.reread {
			seen.stale = false
			seen.reread = false
		}
		// Asking the system is many times quicker than asking the world, which may mean another file by the path.
		if seen.stale || filestamp.At(path) == seen.settled {
			continue
		}
		info, err := v.world.Stat(path)
		if err != nil {
			delete(v.files, path)
			continue
		}
		if filestamp.Of(info) == seen.settled {
			continue
		}
		now := v.read(path, info)
		seen.stale = !now.equals(seen.content) && !mayBeOwn(path)
		seen.content = now
	}
}

// looksUnchanged cannot use os.SameFile, which says no to any description that a world has wrapped.
func looksUnchanged(before, after fs.FileInfo) bool {
	return filestamp.Of(before) == filestamp.Of(after)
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
