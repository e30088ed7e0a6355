package checkpoint

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/exarch-go/exarch/internal/state"
)

// recoverKilled completes the journals of processes that died while writes were under way.
func recoverKilled(opts Options, s *store, own *liveLog) error {
	if len(own.otherLocks(s.dir)) == 0 {
		return nil
	}
	storeLease, err := s.lock()
	if err != nil {
		return err
	}
	defer storeLease.Release()
	state.Sweep(own.otherLocks(s.dir), func(lease *state.Lease) {
		if err != nil {
			return
		}
		dead := liveFilesOf(lease.Path())
		newDoors(s, dead).shutAbandoned()
		err = recoverTask(opts, s, dead)
		if err == nil {
			dead.remove(lease)
		}
	})
	return err
}

func recoverTask(opts Options, s *store, dead liveFiles) error {
	last := dead.readLog()
	if len(last.tasks) == 0 {
		return nil
	}
	task := last.tasks[len(last.tasks)-1]
	activity := newActivity(s)
	activity.task = task
	activity.journal = s.newJournal(task)
	r := newRecorder(s, newSorter(opts), activity)
	r.doors = newDoors(s, dead)
	died := timeOfDeath(dead.log(), s.journalPath(task.ID))

	j, err := s.readJournal(task.ID)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var noted []Path
	if err == nil {
		noted = r.resume(j, died)
		r.settleForGood()
	}
	if last.scanning {
		if err := recoverUnseen(opts, r, dead, last.seen, died, noted); err != nil {
			return err
		}
	}
	activity.hasDeeds = true // the journal may hold earlier ones
	return activity.endTask()
}

// timeOfDeath is the latest time at which a process may still have been alive, going by the files that it wrote.
func timeOfDeath(files ...string) (died time.Time) {
	for _, file := range files {
		if info, err := os.Stat(file); err == nil && info.ModTime().After(died) {
			died = info.ModTime()
		}
	}
	return died.Add(3 * heartbeat)
}

// resume takes over the writes that a dead process had under way, and returns their paths.
func (r *recorder) resume(j *journal, died time.Time) (paths []Path) {
	for path, intended := range j.intents {
		r.pending[path] = &pending{intent: *intended, tries: new(atomic.Int32)}
		r.pending[path].Opened = !intended.SameContent // it may have been opened after the intent
	}
	for _, intended := range j.moves {
		move := &pendingMove{intent: *intended}
		for path, p := range r.pending {
			if path.isWithin(move.From) {
				move.carried = append(move.carried, p)
			}
		}
		r.moves = append(r.moves, move)
		paths = append(paths, move.From, move.Path)
	}
	r.settleMoves()

	// A removal has no time, and is taken for the agent's, since putting a file back loses nothing.
	for path, p := range r.pending {
		seen := r.look(path)
		p.Unclear = seen.isFileOrLink() && seen.changedAfter(died)
		paths = append(paths, path)
	}
	r.died = died
	r.windows.died = died
	for key, w := range j.windows {
		r.windows.open[key] = &openWindow{window: w}
	}
	return paths
}

// recoverUnseen rebuilds the tree that a dead process last saw, and adds what has changed since to its task.
func recoverUnseen(opts Options, r *recorder, dead liveFiles, seen []Change, died time.Time, noted []Path) error {
	tree, err := readTree(dead.baseline())
	if err != nil {
		return nil // it never got as far as a call
	}
	for _, change := range seen {
		tree.apply(change)
	}
	scanner := newScanner(opts, r.store.blobs)
	scanner.setTree(tree)
	changes, err := scanner.scanAll()
	if err != nil {
		return err
	}
	for _, change := range changes {
		change = change.absolute(r.store.root)
		if change.changed <= died.UnixNano() && !slices.ContainsFunc(noted, change.Path.isWithin) {
			change.Sort = r.sorter.outputSort(change.Path)
			r.activity.addChange(change)
		}
	}
	return nil
}
