package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/exarch-go/exarch/internal/phrase"
	"github.com/exarch-go/exarch/internal/state"
)

const (
	maxTasks        = 200
	tasksAfterPrune = maxTasks * 3 / 4

	// A store goes when its project has not been worked on for this long, or sooner if the project has gone.
	maxIdle     = 90 * 24 * time.Hour
	maxOrphaned = 7 * 24 * time.Hour
	// A scan's copy of the project goes when no session has needed one for this long.
	maxIndexAge = 30 * 24 * time.Hour
)

// prune forgets the oldest tasks once history is over its limit, and the stores of projects that are no longer used.
// It leaves the tasks for a time when no process but own uses the store.
func (s *store) prune(own *liveLog) error {
	if projects := pruneStores(filepath.Dir(s.dir)); len(projects) > 0 {
		s.notify("undo's history has been dropped for what has long been unused, or has gone: " + Some(projects))
	}
	lease, err := s.lock()
	if err != nil {
		return err
	}
	defer lease.Release()
	if len(own.otherLocks(s.dir)) > 0 || state.Exists(s.path("undoing")) {
		return nil
	}
	limit := min(s.maxHistory, s.room().total/10)
	size := s.blobs.size + s.sweepKept()
	info, err := os.Stat(s.path("index"))
	indexIsStale := err == nil && time.Since(info.ModTime()) > maxIndexAge
	if indexIsStale {
		os.Remove(s.path("index"))
	}
	hasTooMany := len(s.journalFiles()) > maxTasks
	if size <= limit && !hasTooMany && !indexIsStale {
		return nil
	}

	// A scan's copy of the project is no history.
	wanted := map[Hash]bool{}
	for _, n := range s.readIndex().all("") {
		size -= s.want(n.State, wanted)
	}
	isOver := size > limit || hasTooMany
	if !isOver && !indexIsStale {
		return nil
	}
	if s.forgetOldTasks(isOver, limit/2, wanted) == nil {
		// If there is no room to repack, there is all the more reason to go on working.
		s.blobs.keepOnly(wanted)
	}
	return nil
}

// Forget drops every task, and frees all the room that can be.
func (t *Tracker) Forget(ctx context.Context) error {
	if err := t.Wait(ctx); err != nil {
		return err
	}
	s := t.store
	lease, err := s.lock()
	if err != nil {
		return err
	}
	defer lease.Release()
	if state.Exists(s.path("undoing")) {
		return errors.New("an undo or a redo was interrupted; run it again first")
	}
	others := t.live.others(s.dir)
	for _, task := range s.tasks() {
		if slices.ContainsFunc(others, func(other liveState) bool { return other.isAtWorkOn(task.ID) }) {
			return errAtWork(task)
		}
		j, err := s.readJournal(task.ID)
		if err != nil {
			return err
		}
		// A session that is running still writes to its last task's journal, and relies on the contents.
		if slices.ContainsFunc(others, func(other liveState) bool { return other.hasBegun(task.ID) }) {
			s.empty(j)
		} else {
			s.forget(j)
		}
	}
	if len(others) > 0 {
		return nil
	}
	os.Remove(s.path("index"))
	return s.blobs.keepOnly(nil)
}

// empty is forget for a journal that another process may have open.
func (s *store) empty(j *journal) {
	s.dropSaved(j)
	os.WriteFile(s.journalPath(j.ID), encodeLine(entry{Task: &j.Task}), 0o600)
}

// sweepKept removes the kept files that belong to no journal, and returns the size of the rest.
func (s *store) sweepKept() (size int64) {
	entries, _ := os.ReadDir(s.path("kept"))
	for _, entry := range entries {
		if state.Exists(s.journalPath(entry.Name())) {
			size += s.keptBytes(entry.Name())
		} else {
			os.RemoveAll(s.keptPath(entry.Name()))
		}
	}
	return size
}

// forgetOldTasks keeps the newest task and, if history is over its limit, only as many more as fit in a size.
// It adds the contents that those need to wanted. What cannot be read is not thrown away.
func (s *store) forgetOldTasks(isOver bool, size int64, wanted map[Hash]bool) error {
	var forgotten []Task
	for i, task := range s.tasks() {
		j, err := s.readJournal(task.ID)
		if err != nil {
			return err
		}
		needs := map[Hash]bool{}
		s.wantAll(j, needs)
		size -= s.keptBytes(task.ID)
		for key := range needs {
			at, _ := s.blobs.locate(key)
			if !wanted[key] {
				size -= at.size
			}
		}
		if isOver && i > 0 && (size < 0 || i >= tasksAfterPrune) {
			s.forget(j)
			forgotten = append(forgotten, task)
			continue
		}
		maps.Copy(wanted, needs)
	}
	if len(forgotten) > 0 {
		last := forgotten[0].Started.Local().Format(time.DateTime)
		s.notify(fmt.Sprintf("undo's history is full, so the oldest %s, up to that of %s, can no longer be undone",
			phrase.Count(len(forgotten), "task"), last))
	}
	return nil
}

func (s *store) forget(j *journal) {
	os.Remove(s.journalPath(j.ID))
	s.dropSaved(j)
}

func (s *store) dropSaved(j *journal) {
	for dir := range j.gitDirs {
		s.git([]string{dir}).Forget(context.Background(), dir, j.ID)
	}
	os.RemoveAll(s.keptPath(j.ID))
	os.RemoveAll(filepath.Join(s.path("left"), filepath.Base(j.ID)))
}

// wantAll is want for each content that undoing or redoing a task could need.
func (s *store) wantAll(j *journal, wanted map[Hash]bool) {
	for _, change := range slices.Concat(j.inEffect.changes, j.undone.changes, j.undoSteps) {
		s.want(change.Before, wanted)
		s.want(change.After, wanted)
	}
	for _, w := range slices.Concat(j.inEffect.windows, j.undone.windows) {
		for _, side := range []Hash{w.Before, w.After} {
			s.blobs.want(side, wanted)
			files, _ := s.blobs.readSnapshot(side)
			for _, content := range files {
				s.blobs.want(content, wanted)
			}
		}
	}
}

// want adds a state's contents to wanted, and returns the size of those that were not in it.
func (s *store) want(state State, wanted map[Hash]bool) (added int64) {
	return s.blobs.want(state.Hash, wanted) + s.blobs.want(state.Attributes, wanted)
}

func (b *blobs) want(content Hash, wanted map[Hash]bool) (added int64) {
	if !b.has(content) {
		return 0
	}
	_, keys := b.parts(content)
	for _, key := range keys {
		at, _ := b.locate(key)
		if !wanted[key] {
			wanted[key] = true
			added += at.size
		}
	}
	return added
}

// pruneStores removes the stores in a directory that are no longer used, and names the projects that had tasks.
func pruneStores(parent string) (projects []Path) {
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
			project, _ := os.ReadFile(filepath.Join(dir, "project"))
			if len(state.Glob(dir, "tasks/*")) > 0 {
				projects = append(projects, pathOf(string(project)))
			}
			os.RemoveAll(dir)
		}
		lease.Release()
	}
	return projects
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
