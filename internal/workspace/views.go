package workspace

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"hash/maphash"
	"io"
	"io/fs"
	"os"
	"sync"
	"unicode/utf8"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/ral/value"
	"github.com/exarch-go/exarch/sandbox/world"
)

// Views remembers the files that one agent has viewed, so that it cannot
// overwrite a change that it has not seen. A change is the agent's own if it
// happened between BeginCall and EndCall. Nil remembers nothing.
type Views struct {
	*Desk
	world world.World
	wrote func(path, diff string)
	seed  maphash.Seed

	mu    sync.Mutex
	files map[string]*view // by real path
}

type view struct {
	info  fs.FileInfo
	hash  uint64
	stale bool
}

// NewViews returns the views of an agent that acts in w. wrote is told the real
// path of each file that an edit or a redirect writes, with an edit's diff.
func NewViews(w world.World, wrote func(path, diff string)) *Views {
	return &Views{Desk: &Desk{}, world: w, wrote: wrote, seed: maphash.MakeSeed(), files: map[string]*view{}}
}

// World is the world to give the agent's shell.
func (v *Views) World() world.World { return guardedWorld{v.world, v} }

// BeginCall notes what others have changed since the last call.
func (v *Views) BeginCall() { v.compare(true) }

// EndCall accepts what changed during the call.
func (v *Views) EndCall() { v.compare(false) }

func (v *Views) compare(foreign bool) {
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
		if os.SameFile(info, seen.info) && info.Size() == seen.info.Size() && info.ModTime().Equal(seen.info.ModTime()) {
			continue
		}
		content, _ := readFile(context.Background(), v.world, path, path)
		hash := maphash.Bytes(v.seed, content)
		*seen = view{info: info, hash: hash, stale: foreign && hash != seen.hash}
	}
}

func (v *Views) viewed(path string, content []byte) {
	if v == nil {
		return
	}
	real, err := v.world.RealPath(path)
	if err != nil {
		return
	}
	if info, err := v.world.Stat(real); err == nil {
		v.mu.Lock()
		defer v.mu.Unlock()
		v.files[real] = &view{info: info, hash: maphash.Bytes(v.seed, content)}
	}
}

func (v *Views) edited(path, diff string) {
	if v == nil {
		return
	}
	if real, err := v.world.RealPath(path); err == nil && !v.Desk.noteWrite(real, diff != "") {
		v.wrote(real, diff)
	}
}

func (v *Views) stale(path string) bool {
	real, err := v.world.RealPath(path)
	v.mu.Lock()
	defer v.mu.Unlock()
	return err == nil && v.files[real] != nil && v.files[real].stale
}

// A guardedWorld applies an agent's views to whatever overwrites a file.
type guardedWorld struct {
	world.World
	views *Views
}

func viewsOf(w world.World) *Views {
	guarded, _ := w.(guardedWorld)
	return guarded.views
}

// Inner is the world that an agent's views are laid over, or w itself if it has none.
func Inner(w world.World) world.World {
	if guarded, ok := w.(guardedWorld); ok {
		return guarded.World
	}
	return w
}

func (g guardedWorld) Narrow(layer grant.Spec, dir string) (world.World, error) {
	w, err := g.World.Narrow(layer, dir)
	if err != nil {
		return nil, err
	}
	return guardedWorld{w, g.views}, nil
}

func (g guardedWorld) Create(ctx context.Context, path string, mode world.WriteMode) (world.Draft, error) {
	if mode != world.Append && g.views.stale(path) {
		return nil, fmt.Errorf("%s was changed by someone else after you viewed it; read it again with view-text, and keep their change", path)
	}
	mark := ""
	if mode == world.Replace {
		mark = g.byteOrderMark(ctx, path)
	}
	draft, err := g.World.Create(ctx, path, mode)
	if err != nil {
		return nil, err
	}
	if mark != "" {
		draft = markedDraft{draft, mark}
	}
	return reportedDraft{draft, func() {
		g.views.edited(path, "")
		g.views.visited(ctx, path)
	}}, nil
}

// byteOrderMark is the one that a file starts with, or "".
func (g guardedWorld) byteOrderMark(ctx context.Context, path string) string {
	if g.Permits(world.Effect{Kind: world.Read, Target: path}) != nil {
		return ""
	}
	if info, err := g.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	f, err := g.Open(ctx, path)
	if err != nil {
		return ""
	}
	defer f.Close()
	start := make([]byte, len(bom))
	n, _ := io.ReadFull(f, start)
	if utf16Of(start[:n]) != nil {
		return string(start[:2])
	} else if string(start) == bom {
		return bom
	}
	return ""
}

// A markedDraft replaces a file that has a byte order mark. Views show neither the
// mark nor that a file is UTF-16, so text written in the file's place gets both back.
type markedDraft struct {
	world.Draft
	mark string
}

func (d markedDraft) Commit(ctx context.Context) error {
	f := d.File()
	content, err := io.ReadAll(io.NewSectionReader(f, 0, value.MaxBytes))
	if err == nil && len(content) > 0 && len(content) < value.MaxBytes && utf8.Valid(content) && !bytes.HasPrefix(content, []byte(bom)) {
		content = append([]byte(bom), content...)
		if d.mark != bom {
			content, err = utf16Of([]byte(d.mark)).NewEncoder().Bytes(content)
		}
		if err == nil {
			_, err = f.WriteAt(content, 0)
			err = cmp.Or(err, f.Truncate(int64(len(content))))
		}
	}
	if err != nil {
		d.Abort()
		return err
	}
	return d.Draft.Commit(ctx)
}

// A reportedDraft tells of a write that took effect.
type reportedDraft struct {
	world.Draft
	report func()
}

func (d reportedDraft) Commit(ctx context.Context) error {
	err := d.Draft.Commit(ctx)
	if err == nil {
		d.report()
	}
	return err
}

func (d reportedDraft) Abort() bool {
	discarded := d.Draft.Abort()
	if !discarded {
		d.report()
	}
	return discarded
}
