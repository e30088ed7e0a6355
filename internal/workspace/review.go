package workspace

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/walk"
)

// Diff gives the files that some tasks have changed: all of them, or the last that changed any.
func (ws *Workspace) Diff(ctx context.Context, tasks []string, all bool) (changes []event.Change, err error) {
	sum, err := ws.Checkpoints.ChangesOf(ctx, tasks, all)
	desk := Desk{ws: ws}
	for _, change := range sum {
		if change.IsFile() {
			changes = append(changes, event.Change{Path: string(change.Path), Diff: desk.diff(change)})
		}
	}
	return changes, err
}

// Files lists the files and directories below dir that are not hidden or ignored, up to a
// limit. Directories end in a slash.
func (ws *Workspace) Files(ctx context.Context, dir string) (paths []string) {
	const most = 200_000
	var mu sync.Mutex
	options := ws.walkOptions()
	options.Others = true
	walk.Files(ctx, ws.opts.World, dir, options, func(f walk.File) error {
		mu.Lock()
		defer mu.Unlock()
		if f.Dir {
			f.Rel += "/"
		}
		paths = append(paths, f.Rel)
		if len(paths) >= most {
			return errors.New("enough")
		}
		return nil
	})
	slices.SortFunc(paths, walk.Compare)
	return paths
}
