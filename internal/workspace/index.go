package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/natefinch/atomic"

	"github.com/exarch-go/exarch/internal/checkpoint"
	"github.com/exarch-go/exarch/internal/walk"
	"github.com/exarch-go/exarch/internal/workspace/symbols"
	"github.com/exarch-go/exarch/ral/value"
)

const (
	symbolsType = "String -> [[file: String, line: Int, kind: String, name: String, text: String]]"
	languages   = "Go, Python, JavaScript, TypeScript, Rust, Java, C, C++, C# and Ruby"

	// A larger source file is generated, and is left out of the index.
	maxIndexed    = 1 << 20
	bytesPerToken = 4
)

// index is the project's symbols. It is read with the session's whole grant, and
// each answer is then cut down to what its caller may read.
type index struct {
	symbols.Index
	refreshing sync.Mutex
	feed       checkpoint.Feed
	mark       int // how far the feed has been taken in
}

// refresh brings the index up to date: from the list of what has changed or, if that will not do, by a walk.
func (ws *Workspace) refresh(ctx context.Context) error {
	if ws.opts.Project == "" {
		return errors.New("there is no project here to index; use outline or grep-files")
	}
	x := &ws.index
	x.refreshing.Lock()
	defer x.refreshing.Unlock()
	if x.feed == nil {
		x.feed = ws.Checkpoints
		if ws.Checkpoints == nil || !ws.Checkpoints.Started() {
			x.feed = checkpoint.NewFeed(ws.checkpointOptions())
		}
	}
	changed, next, known := x.feed.Since(ctx, x.mark)
	movesRules := func(p checkpoint.Path) bool { return strings.HasPrefix(path.Base(string(p)), ".git") }
	if !known || len(changed) > 500 || slices.ContainsFunc(changed, movesRules) {
		if err := ws.indexAll(ctx); err != nil {
			return err
		}
	} else {
		ignored := ws.ignored()
		for _, p := range changed {
			if rel := string(p); symbols.Knows(rel) {
				x.Remove(rel)
				if !strings.Contains("/"+rel, "/.") && !ignored(rel, false) {
					ws.indexFile(context.WithoutCancel(ctx), rel)
				}
			}
		}
	}
	x.mark = next
	return nil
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

func (ws *Workspace) indexFile(ctx context.Context, rel string) bool {
	w := ws.opts.World
	file := filepath.Join(ws.opts.Project, rel)
	if !readable(w, file) {
		return false
	}
	info, err := w.Lstat(file)
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxIndexed {
		return false
	}
	stamp := symbols.Stamp{Size: info.Size(), Time: info.ModTime().UnixNano()}
	if ws.index.Current(rel, stamp) {
		return true
	}
	if time.Since(info.ModTime()) < 20*time.Millisecond { // another write could leave the same time
		stamp = symbols.Stamp{}
	}
	content, err := readFile(ctx, w, file, rel)
	if err == nil {
		source, _ := decode(content)
		ws.index.Put(rel, stamp, source)
	}
	return err == nil
}

func symbolValue(file string, s symbols.Symbol) value.Value {
	return value.NewSorted([]string{"file", "kind", "line", "name", "text"},
		[]value.Value{value.String(file), value.String(s.Kind), value.Int(s.Line), value.String(s.FullName()), value.String(s.Text)})
}

// outline lists the definitions in a file, or in a tree's files, wherever they are.
func outline(c call, opts walk.Options, name string) (value.Value, error) {
	names := []string{name}
	info, err := stat(c.Context(), c.World(), c.Path(name))
	switch {
	case err != nil:
		return nil, pathError(name, err)
	case info.IsDir():
		files, err := listTree(c, opts, name)
		names = nil
		if err != nil {
			return nil, err
		}
		for _, f := range files {
			if symbols.Knows(f.Rel) && readable(c.World(), f.Path) {
				names = append(names, path.Join(filepath.ToSlash(name), f.Rel))
			}
		}
	case !symbols.Knows(name):
		return nil, fmt.Errorf("%s: definitions are found only in %s; use grep-files", name, languages)
	}
	var items []value.Value
	for _, file := range names {
		doc, err := load(c, file)
		if err == nil && len(doc.text) > 16*maxIndexed {
			err = fmt.Errorf("%s is over 16 MiB, and was not read; use grep-files", file)
		}
		if c.Context().Err() != nil {
			return nil, context.Cause(c.Context())
		} else if err != nil && !info.IsDir() {
			return nil, err
		} else if err != nil {
			c.Note(err.Error())
			continue
		}
		found, _ := symbols.Extract(file, doc.text)
		for _, s := range found {
			items = append(items, symbolValue(file, s))
		}
	}
	return value.NewList(items), nil
}

// findSymbol finds the definitions of Name or Type.Name or, if there are none, of names that contain it.
func (ws *Workspace) findSymbol(c call, name string) (value.Value, error) {
	const mostLike = 50
	if err := ws.refresh(c.Context()); err != nil {
		return nil, err
	}
	name = strings.ReplaceAll(strings.TrimSpace(name), "::", ".")
	dot := strings.LastIndexByte(name, '.')
	parent, own := name[:max(dot, 0)], name[dot+1:]
	if own == "" {
		return nil, errors.New("give a name, such as Parse or Reader.Read")
	}
	find := func(match func(*symbols.Symbol) bool) []symbols.Hit {
		hits := ws.index.Find(match)
		return slices.DeleteFunc(hits, func(h symbols.Hit) bool { return !readable(c.World(), filepath.Join(ws.opts.Project, h.Path)) })
	}
	hits := find(func(s *symbols.Symbol) bool { return s.Name == own && (parent == "" || s.Parent == parent) })
	if len(hits) == 0 { // what came before the dot may be a package
		hits = find(func(s *symbols.Symbol) bool { return s.Name == own })
	}
	if len(hits) == 0 {
		lower := strings.ToLower(own)
		hits = find(func(s *symbols.Symbol) bool {
			return len(s.Name) >= len(own) && strings.Contains(strings.ToLower(s.Name), lower)
		})
		slices.SortStableFunc(hits, func(a, b symbols.Hit) int { return len(a.Name) - len(b.Name) })
		c.Note(fmt.Sprintf("nothing is defined as %s; %d names contain it", own, len(hits)))
		hits = hits[:min(len(hits), mostLike)]
	}
	items := make([]value.Value, len(hits))
	for i, h := range hits {
		file := filepath.Join(ws.opts.Project, h.Path)
		if rel, err := filepath.Rel(c.Dir(), file); err == nil && filepath.IsLocal(rel) {
			file = rel
		}
		items[i] = symbolValue(filepath.ToSlash(file), h.Symbol)
	}
	return value.NewList(items), nil
}

func (ws *Workspace) repoMap(c call, tokens int64) (value.Value, error) {
	if tokens < 1 {
		return nil, errors.New("give the map's size in tokens, such as 1000")
	}
	if err := ws.refresh(c.Context()); err != nil {
		return nil, err
	}
	text := ws.index.Map(int(min(tokens, 1<<20))*bytesPerToken, func(rel string) bool { return readable(c.World(), filepath.Join(ws.opts.Project, rel)) })
	if text == "" {
		c.Note("no definitions were found, or none fits; the languages read are " + languages)
	} else if c.Dir() != ws.opts.Project {
		c.Note("the map's paths are below " + ws.opts.Project)
	}
	if ws.mapIsOld() {
		ws.saveMap()
	}
	return value.String(text), nil
}

// The small map for a first prompt. It is made in the background and kept, so
// that it is there at once when a later session starts.
const (
	smallMapHead   = "exarch map 1\n"
	smallMapTokens = 500
	smallMapAge    = time.Hour
	// A project of fewer source files needs no map, and one of more entries is indexed only on demand.
	minMapped, maxMapped = 10, 10_000
)

func (ws *Workspace) mapPath() string { return ws.ownPath(ws.opts.Cache, "maps") }

func (ws *Workspace) mapIsOld() bool {
	info, err := os.Stat(ws.mapPath())
	return ws.opts.Cache != "" && (err != nil || time.Since(info.ModTime()) > smallMapAge)
}

func (ws *Workspace) saveMap() {
	if len(ws.index.Paths()) >= minMapped && os.MkdirAll(filepath.Dir(ws.mapPath()), 0o700) == nil {
		text := ws.index.Map(smallMapTokens*bytesPerToken, func(string) bool { return true })
		atomic.WriteFile(ws.mapPath(), strings.NewReader(smallMapHead+ws.opts.Redact(text))) // it is only a cache
	}
}

// Start begins the first checkpoint and then the small map, in the background.
func (ws *Workspace) Start() {
	if ws.Checkpoints == nil {
		return
	}
	ws.Checkpoints.Start()
	ws.background.Go(func() {
		if ws.Checkpoints.Wait(ws.ctx, nil) == nil && ws.Checkpoints.Size() <= maxMapped && ws.mapIsOld() && ws.refresh(ws.ctx) == nil {
			ws.saveMap()
		}
	})
}

// SmallMap is the map for a first prompt, or "" if none is ready. It may be from an earlier session.
func (ws *Workspace) SmallMap() string {
	if ws.opts.Project == "" || ws.opts.Cache == "" {
		return ""
	}
	stored, _ := os.ReadFile(ws.mapPath())
	text, ok := strings.CutPrefix(string(stored), smallMapHead)
	if !ok {
		return ""
	}
	var b strings.Builder
	shown := false
	for line := range strings.Lines(text) {
		if !strings.HasPrefix(line, "  ") { // a file, which may have gone or be denied now
			file := filepath.Join(ws.opts.Project, strings.TrimSuffix(line, "\n"))
			shown = readable(ws.opts.World, file)
			if shown {
				_, err := ws.opts.World.Lstat(file)
				shown = err == nil
			}
		}
		if shown {
			b.WriteString(line)
		}
	}
	return b.String()
}
