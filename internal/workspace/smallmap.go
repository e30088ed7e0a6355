package workspace

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/natefinch/atomic"

	"github.com/exarch-go/exarch/internal/walk"
	"github.com/exarch-go/exarch/internal/workspace/symbols"
)

// The small map is a short repo-map for a first prompt. It is made in the background
// and kept in the cache, so that it is there at once when a later session starts.
const (
	smallMapHeader = "exarch map 1\n"
	smallMapTokens = 500
	smallMapMaxAge = time.Hour

	minMappedFiles   = 10     // a project of fewer source files needs no map
	maxMappedEntries = 10_000 // a larger one is indexed only on demand
)

// SmallMap returns the map for a first prompt, or "" if none is ready. It may be from an earlier session.
func (ws *Workspace) SmallMap() string {
	if ws.opts.Project == "" || ws.opts.Cache == "" {
		return ""
	}
	stored, _ := os.ReadFile(ws.opts.smallMapFile())
	text, ok := strings.CutPrefix(string(stored), smallMapHeader)
	if !ok {
		return ""
	}

	// A file's path is followed by its definitions, indented. The file may have gone, or be denied now.
	var b strings.Builder
	shown := false
	for line := range strings.Lines(text) {
		if !strings.HasPrefix(line, "  ") {
			shown = ws.isVisible(strings.TrimSuffix(line, "\n"))
		}
		if shown {
			b.WriteString(line)
		}
	}
	return b.String()
}

// isVisible reports whether a file of the project exists and the session may read it.
func (ws *Workspace) isVisible(rel string) bool {
	file := ws.absolute(rel)
	if !readable(ws.opts.World, file) {
		return false
	}
	_, err := ws.opts.World.Lstat(file)
	return err == nil
}

// renewSmallMap makes a map if one is due, and the project is neither too small nor too large.
func (ws *Workspace) renewSmallMap() {
	if !ws.smallMapIsOld() {
		return
	}
	sources := ws.sourcesOfSmallProject()
	if len(sources) < minMappedFiles {
		// An empty map spares the next sessions the walk.
		if ws.ctx.Err() == nil {
			ws.writeSmallMap("")
		}
		return
	}
	ws.index.refreshing.Lock()
	defer ws.index.refreshing.Unlock()
	for _, rel := range sources {
		if ws.ctx.Err() != nil {
			return
		}
		ws.indexFile(ws.ctx, rel)
	}
	ws.saveSmallMap()
}

// sourcesOfSmallProject returns nil for a large one.
func (ws *Workspace) sourcesOfSmallProject() (sources []string) {
	options := ws.walkOptions()
	options.Others = true
	var mu sync.Mutex
	entries := 0
	err := walk.Files(ws.ctx, ws.opts.World, ws.opts.Project, options, func(f walk.File) error {
		mu.Lock()
		defer mu.Unlock()
		entries++
		if entries > maxMappedEntries {
			return fs.SkipAll
		}
		if !f.Dir && symbols.Knows(f.Rel) {
			sources = append(sources, f.Rel)
		}
		return nil
	})
	if err != nil {
		return nil
	}
	return sources
}

func (ws *Workspace) smallMapIsOld() bool {
	if ws.opts.Cache == "" {
		return false
	}
	info, err := os.Stat(ws.opts.smallMapFile())
	return err != nil || time.Since(info.ModTime()) > smallMapMaxAge
}

func (ws *Workspace) saveSmallMap() {
	if len(ws.index.Paths()) >= minMappedFiles {
		ws.writeSmallMap(ws.index.Map(smallMapTokens*bytesPerToken, func(string) bool { return true }))
	}
}

// writeSmallMap drops errors, since the file is only a cache.
func (ws *Workspace) writeSmallMap(text string) {
	file := ws.opts.smallMapFile()
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return
	}
	atomic.WriteFile(file, strings.NewReader(smallMapHeader+ws.opts.Redact(text)))
}
