package workspace

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/exarch-go/exarch/internal/checkpoint"
	"github.com/exarch-go/exarch/internal/textfile"
	"github.com/exarch-go/exarch/internal/walk"
	"github.com/exarch-go/exarch/internal/workspace/symbols"
)

// A larger source file is generated, and is left out of the index.
const maxIndexedSize = 1 << 20

// index is the project's symbols. It is read with the session's whole grant, and
// each answer is then cut down to what its caller may read.
type index struct {
	symbols.Index
	refreshing sync.Mutex
	feed       *checkpoint.Feed
	mark       int // how far the feed has been read
}

// refreshIndex brings the index up to date: from the list of what has changed or, if that will not do, by a walk.
func (ws *Workspace) refreshIndex(ctx context.Context) error {
	const maxChanges = 500 // beyond this a parallel walk is quicker
	if ws.opts.Project == "" {
		return errors.New("there is no project here to index; use outline or grep-files")
	}
	ws.index.refreshing.Lock()
	defer ws.index.refreshing.Unlock()
	if ws.index.feed == nil {
		ws.index.feed = checkpoint.NewFeed(ws.checkpointOptions())
	}

	changed, next, known := ws.index.feed.Since(ctx, ws.index.mark)
	if known && len(changed) <= maxChanges && !slices.ContainsFunc(changed, affectsIgnoreRules) {
		ws.indexChanged(ctx, changed)
	} else if err := ws.indexAll(ctx); err != nil {
		return err
	}
	ws.index.mark = next
	return nil
}

func affectsIgnoreRules(changed checkpoint.Path) bool {
	return strings.HasPrefix(path.Base(string(changed)), ".git")
}

// indexChanged reads some files again. It cannot be cancelled, since the feed will not name them a second time.
func (ws *Workspace) indexChanged(ctx context.Context, changed []checkpoint.Path) {
	ctx = context.WithoutCancel(ctx)
	rules := ws.ignoreRules()
	for _, changedPath := range changed {
		rel := string(changedPath)
		if !symbols.Knows(rel) {
			continue
		}
		ws.index.Remove(rel)
		hidden := strings.Contains("/"+rel, "/.")
		if !hidden && !rules.Ignores(rel, false) {
			ws.indexFile(ctx, rel)
		}
	}
}

func (ws *Workspace) indexAll(ctx context.Context) error {
	var present sync.Map
	err := walk.Files(ctx, ws.opts.World, ws.opts.Project, ws.walkOptions(), func(f walk.File) error {
		if symbols.Knows(f.Rel) && ws.indexFile(ctx, f.Rel) {
			present.Store(f.Rel, true)
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, rel := range ws.index.Paths() {
		if _, ok := present.Load(rel); !ok {
			ws.index.Remove(rel)
		}
	}
	return nil
}

// indexFile reads a file unless the index has it as it is now. It reports whether the file is then in the index.
func (ws *Workspace) indexFile(ctx context.Context, rel string) bool {
	const clockTick = 20 * time.Millisecond
	w := ws.opts.World
	file := ws.absolute(rel)
	if !readable(w, file) {
		return false
	}
	info, err := w.Lstat(file)
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxIndexedSize {
		return false
	}
	stamp := symbols.Stamp{Size: info.Size(), Time: info.ModTime().UnixNano()}
	if ws.index.Current(rel, stamp) {
		return true
	}
	if time.Since(info.ModTime()) < clockTick { // another write could leave the same time
		stamp = symbols.Stamp{}
	}

	content, err := readFile(ctx, w, file, rel)
	if err != nil {
		return false
	}
	source, _ := textfile.DecodeExact(content)
	ws.index.Put(rel, stamp, textfile.CRToLF(source))
	return true
}
