package workspace

import (
	"context"
	"fmt"
	"hash/maphash"
	"io/fs"
	"sync"

	"github.com/exarch-go/exarch/internal/checkpoint"
	"github.com/exarch-go/exarch/internal/filestamp"
	"github.com/exarch-go/exarch/sandbox/world"
)

const (
	// mostViews bounds the time of a call, which may look at each file twice. The one unused for longest is forgotten.
	mostViews = 1000
	// mostHashed is the size above which a file counts as changed whenever it is saved.
	mostHashed = 1 << 20
)

// views remembers the files that one agent has read or written, so that it cannot overwrite a change that it has
// not seen. Checkpoints say which changes are the agent's own. For a file that they do not tell of,
// those are the changes during its calls.
type views struct {
	world       world.World
	checkpoints *checkpoint.Agent // may be nil
	seed        maphash.Seed

	mu         sync.Mutex
	files      map[string]*view // by real path
	uses       uint64
	usesAtCall uint64 // when the present call began
}

// A view is a file as the agent last knew it.
type view struct {
	content
	stale bool // someone else has changed it since
	// reread says that the call which is running has shown all of it, so the agent will know it when that ends.
	reread     bool
	isReported bool   // by checkpoints, so it is looked at only when it is used
	used       uint64 // the count of uses at its last one
}

// A content tells what a file holds from what it holds later.
type content struct {
	stamp    filestamp.Stamp
	settled  filestamp.Stamp // the same, unless a change might not show in it
	modified int64           // in Unix nanoseconds
	hash     uint64          // zero if the file is too large to read at every change, or may not be read
}

func (c content) equals(other content) bool {
	return c.hash == other.hash && (c.hash != 0 || c.stamp == other.stamp)
}

func (c content) is(state checkpoint.State) bool {
	return c.stamp.Size == state.Size && c.modified == state.Time
}

func newViews(w world.World, checkpoints *checkpoint.Agent) *views {
	return &views{world: w, checkpoints: checkpoints, seed: maphash.MakeSeed(), files: map[string]*view{}}
}

// add remembers the content that the agent has seen at a real path.
func (v *views) add(real string, data []byte) {
	info, err := v.world.Stat(real)
	if err != nil {
		return
	}
	// It is not settled, since the file was read before this.
	seen := content{stamp: filestamp.Of(info), modified: info.ModTime().UnixNano()}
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
	seen.isReported = v.checkpoints != nil && v.checkpoints.Reports(real)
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
	} else {
		v.lookNow(real, seen)
	}
	seen.reread = seen.reread || (how == shown && seen.stale)
	v.put(real, seen)
}

func (v *views) read(real string, info fs.FileInfo) content {
	stamp := filestamp.Of(info)
	now := content{stamp: stamp, settled: stamp.Settled(), modified: info.ModTime().UnixNano()}
	if info.Size() <= mostHashed && readable(v.world, real) {
		data, _ := readDescribed(context.Background(), v.world, real, real, info)
		now.hash = maphash.Bytes(v.seed, data)
	}
	return now
}

// markOthersChanges is for the start of a call: what has changed since the last one is news to the agent.
func (v *views) markOthersChanges() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.usesAtCall = v.uses
	for path, seen := range v.files {
		if !seen.isReported && !seen.stale {
			seen.stale = v.update(path, seen)
		}
	}
}

// acceptOwnChanges is for the end of a call.
func (v *views) acceptOwnChanges() {
	v.mu.Lock()
	defer v.mu.Unlock()
	for path, seen := range v.files {
		if seen.reread || (!seen.isReported && !seen.stale) {
			seen.stale = false
			seen.reread = false
			v.update(path, seen)
		}
	}
}

// acceptOwn is for a change that checkpoints have reported to the agent.
func (v *views) acceptOwn(real string, change *checkpoint.Change) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if seen := v.files[real]; seen != nil {
		v.look(real, seen, func() *checkpoint.Change { return change })
	}
}

func (v *views) lookNow(real string, seen *view) {
	v.look(real, seen, func() *checkpoint.Change { return v.checkpoints.Unreported(real) })
}

// look marks a reported file as stale if it has changed, unless the agent's own change is all that there was.
func (v *views) look(real string, seen *view, ownChange func() *checkpoint.Change) {
	before := seen.content
	if !seen.isReported || seen.stale || !v.update(real, seen) {
		return
	}
	own := ownChange()
	// A view from this call may be of a state in the middle of the change.
	startsFromView := own != nil && (before.is(own.Before) || seen.used > v.usesAtCall)
	seen.stale = !startsFromView || !seen.is(own.After)
}

// update reads a file again if need be, and reports whether its content has changed. It forgets one that has gone.
func (v *views) update(real string, seen *view) (changed bool) {
	// Asking the system is many times quicker than asking the world, which may mean another file by the path.
	if filestamp.At(real) == seen.settled {
		return false
	}
	info, err := v.world.Stat(real)
	if err != nil {
		delete(v.files, real)
		return false
	}
	if filestamp.Of(info) == seen.settled {
		return false
	}
	now := v.read(real, info)
	changed = !now.equals(seen.content)
	seen.content = now
	return changed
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
	seen := v.files[real]
	if seen == nil {
		return nil
	}
	v.lookNow(real, seen)
	if !seen.stale {
		return nil
	}
	return fmt.Errorf("%s was changed by someone else after you viewed it; "+
		"read it again with view-text, and keep their change", path)
}
