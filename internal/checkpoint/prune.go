package checkpoint

import (
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"
)

const (
	maxTasks = 200
	// A store goes when its project has not been worked on for this long, or sooner if the project has gone.
	maxIdle     = 90 * 24 * time.Hour
	maxOrphaned = 7 * 24 * time.Hour
)

// prune forgets the oldest tasks once history is over its limit, down to half of
// it, but never the newest. It waits for a time when no other process uses the store.
func (t *Tracker) prune() error {
	t.pruneProjects()
	files, _ := os.ReadDir(filepath.Join(t.opts.Store, "tasks"))
	if t.blobs.size-t.held.Load() <= t.limits.history && len(files) <= maxTasks {
		return nil
	}
	return t.exclusively(func() error {
		if len(others(t.opts.Store, t.live)) > 0 {
			return nil
		}
		journals, err := t.journals()
		if err != nil || t.blobs.load() != nil {
			return nil // what cannot be read is not thrown away
		}
		wanted, history := map[Hash]bool{}, int64(0)
		for _, n := range t.tree.all("") {
			wanted[n.Hash] = true
		}
		for i, j := range journals {
			needs := map[Hash]bool{}
			for _, c := range slices.Concat(j.changes, j.hidden, j.undoing) {
				for _, s := range []State{c.Before, c.After} {
					if s.hasBlob() && !wanted[s.Hash] && !needs[s.Hash] {
						needs[s.Hash] = true
						history += s.Size
					}
				}
			}
			if i > 0 && (history > t.limits.history/2 || i >= maxTasks*3/4) {
				os.Remove(j.path(t.opts.Store))
				continue
			}
			for h := range needs {
				wanted[h] = true
			}
		}
		// If there is no room to repack, there is all the more reason to go on working.
		if t.blobs.keepOnly(wanted) != nil {
			t.doubt = true
		}
		return nil
	})
}

// pruneProjects removes the stores of other projects that are no longer used.
func (t *Tracker) pruneProjects() {
	parent := filepath.Dir(t.opts.Store)
	stores, _ := os.ReadDir(parent)
	for _, entry := range stores {
		store := filepath.Join(parent, entry.Name())
		info, err := os.Stat(filepath.Join(store, "project"))
		if err != nil || time.Since(info.ModTime()) < maxOrphaned {
			continue
		}
		root, _ := os.ReadFile(filepath.Join(store, "project"))
		if _, err := os.Stat(string(root)); !os.IsNotExist(err) && time.Since(info.ModTime()) < maxIdle {
			continue
		}
		lock := flock.New(filepath.Join(store, "lock"))
		if free, _ := lock.TryLock(); free {
			if !slices.ContainsFunc(others(store, nil), (*live).isAlive) {
				os.RemoveAll(store)
			}
			lock.Unlock()
		}
	}
}

func (l *live) isAlive() bool {
	dead, _ := l.lock.TryLock()
	l.lock.Unlock()
	return !dead
}
