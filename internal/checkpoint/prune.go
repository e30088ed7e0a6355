package checkpoint

import (
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/exarch-go/exarch/internal/state"
)

const (
	maxTasks        = 200
	tasksAfterPrune = maxTasks * 3 / 4

	// A store goes when its project has not been worked on for this long, or sooner if the project has gone.
	maxIdle     = 90 * 24 * time.Hour
	maxOrphaned = 7 * 24 * time.Hour
)

// prune forgets the oldest tasks once history is over its limit, and the stores of projects that are no longer used.
// It leaves the tasks for a time when no process but own uses the store.
func (s *store) prune(own *liveLog, scanner *scanner) error {
	pruneStores(filepath.Dir(s.dir))
	history := s.blobs.size - scanner.savedBytes.Load()
	if history <= s.maxHistory && len(s.journalFiles()) <= maxTasks {
		return nil
	}
	lease, err := s.lock()
	if err != nil {
		return err
	}
	defer lease.Release()
	if len(own.otherLocks(s.dir)) > 0 {
		return nil
	}

	// What cannot be read is not thrown away.
	journals, err := s.readJournals()
	if err != nil {
		return nil
	}
	if err := s.blobs.load(); err != nil {
		return nil
	}
	wanted := s.removeOldJournals(journals, scanner.tree)
	// If there is no room to repack, there is all the more reason to go on working.
	if err := s.blobs.keepOnly(wanted); err != nil {
		scanner.needsFullScan = true
	}
	return nil
}

// removeOldJournals keeps the newest task, and as many more as fit in half of the limit.
// It returns the contents that those and the tree need.
func (s *store) removeOldJournals(newestFirst []*journal, tree *node) (wanted map[Hash]bool) {
	wanted = map[Hash]bool{}
	for _, n := range tree.all("") {
		wanted[n.Hash] = true
	}
	var history int64
	for i, j := range newestFirst {
		needs := j.contents()
		for hash, size := range needs {
			if !wanted[hash] {
				history += size
			}
		}
		overLimit := history > s.maxHistory/2 || i >= tasksAfterPrune
		if overLimit && i > 0 {
			os.Remove(s.journalPath(&j.Task))
			continue
		}
		for hash := range needs {
			wanted[hash] = true
		}
	}
	return wanted
}

// contents returns the size of each content that undoing or redoing the task could need.
func (j *journal) contents() map[Hash]int64 {
	sizes := map[Hash]int64{}
	for _, change := range slices.Concat(j.inEffect, j.undone, j.undoSteps) {
		for _, side := range []State{change.Before, change.After} {
			if side.hasBlob() {
				sizes[side.Hash] = side.Size
			}
		}
	}
	return sizes
}

// pruneStores removes the stores in a directory that are no longer used.
func pruneStores(parent string) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		dir := filepath.Join(parent, entry.Name())
		if !isExpired(dir) {
			continue
		}
		lease, err := state.Acquire(filepath.Join(dir, "lock"))
		if err != nil {
			continue
		}
		if !inUse(dir) {
			os.RemoveAll(dir)
		}
		lease.Release()
	}
}

func isExpired(store string) bool {
	projectFile := filepath.Join(store, "project")
	info, err := os.Stat(projectFile)
	if err != nil {
		return false
	}
	idle := time.Since(info.ModTime())
	if idle < maxOrphaned {
		return false
	}
	project, _ := os.ReadFile(projectFile)
	_, err = os.Stat(string(project))
	return idle >= maxIdle || os.IsNotExist(err)
}
