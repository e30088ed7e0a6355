package checkpoint

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/exarch-go/exarch/internal/gitundo"
)

// A window is one burst of writes to a repository's refs, or to its index. Those files only mean something together,
// so all of them are saved when the first is about to change, and again when the last has settled.
type window struct {
	windowKey
	// Before and After each name a saved snapshot. After is missing while the window is open.
	Before Hash `json:"before"`
	After  Hash `json:"after,omitzero"`
	// Unclear says that it goes back only by force: it may be the user's doing, or a push.
	Unclear bool `json:"unclear,omitempty"`
}

type windowKey struct {
	GitDir Path         `json:"git_dir"`
	Part   gitundo.Part `json:"part"`
}

// A snapshot gives the content of each file of a part, by its path in the git directory.
type snapshot map[Path]Hash

func (b *blobs) readSnapshot(hash Hash) (files snapshot, err error) {
	list, err := b.read(hash)
	if err != nil {
		return nil, err
	}
	return files, json.Unmarshal(list, &files)
}

type openWindow struct {
	window
	users int
}

// leave does nothing to nil.
func (w *openWindow) leave() {
	if w != nil {
		w.users--
	}
}

// gitWindows has the windows that are open.
type gitWindows struct {
	saver    *saver
	activity *activity
	open     map[windowKey]*openWindow
	// died is set for a process that was killed. What has changed since is someone else's doing.
	died time.Time
}

// enter keeps a window open until the caller leaves it.
func (g *gitWindows) enter(key windowKey) (*openWindow, error) {
	w := g.open[key]
	if w == nil {
		before, err := g.takeSnapshot(window{windowKey: key})
		if err != nil {
			return nil, err
		}
		w = &openWindow{window: window{windowKey: key, Before: before}}
		g.open[key] = w
		g.activity.write(entry{Window: &w.window})
	}
	w.users++
	return w, nil
}

func (g *gitWindows) closeIdle() {
	for key, w := range g.open {
		if w.users == 0 {
			g.finish(w)
			delete(g.open, key)
		}
	}
}

func (g *gitWindows) finish(w *openWindow) {
	after, err := g.takeSnapshot(w.window)
	if err != nil {
		g.saver.store.notifyOnce(fmt.Sprintf("undo will not take back all that was done in %s: %v", w.GitDir, err))
		after = w.Before
	}
	w.After = after
	w.Unclear = w.Unclear || gitundo.IsBare(w.GitDir.native())
	g.activity.addWindow(w.window)
}

// finishAll ends every window, though some are in use. Call restartAll next.
func (g *gitWindows) finishAll() {
	for _, w := range g.open {
		g.finish(w)
	}
}

func (g *gitWindows) restartAll() {
	for _, w := range g.open {
		w.window = window{windowKey: w.windowKey, Before: w.After}
		g.activity.write(entry{Window: &w.window})
	}
}

// restartAfresh forgets what has happened in the open windows.
func (g *gitWindows) restartAfresh() {
	for _, w := range g.open {
		if now, err := g.takeSnapshot(w.window); err == nil {
			w.Before = now
			g.activity.write(entry{Window: &w.window})
		}
	}
}

func (g *gitWindows) takeSnapshot(w window) (hash Hash, err error) {
	store := g.saver.store
	var before snapshot
	if !g.died.IsZero() {
		before, _ = store.blobs.readSnapshot(w.Before)
	}
	files := snapshot{}
	for _, name := range gitundo.Files(w.GitDir.native(), w.Part) {
		file := glance(w.GitDir.join(name))
		if file.Kind != File {
			continue
		}
		if !g.died.IsZero() && file.changedAfter(g.died) {
			if old, existed := before[Path(name)]; existed {
				files[Path(name)] = old
			}
			continue
		}
		err := g.saver.copyOnce(&file)
		if err != nil && glance(file.path).stamp() == file.stamp() {
			return Hash{}, err
		}
		if err == nil {
			files[Path(name)] = file.Hash
		}
	}
	list, _ := json.Marshal(files)
	err = store.withRoom(func() error {
		hash = store.blobs.put(list)
		return store.blobs.flush()
	})
	return hash, err
}
