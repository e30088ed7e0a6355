package checkpoint

import (
	"os"
	"slices"

	"github.com/exarch-go/exarch/internal/state"
)

// recoverKilled completes the journals of processes that died while an agent was at work.
// It uses the scanner's tree for its own ends, so it must come before the baseline.
func recoverKilled(s *store, own *liveLog, scanner *scanner) error {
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
		err = recoverLastCall(s, scanner, dead)
		if err == nil {
			dead.remove(lease)
		}
	})
	return err
}

// recoverLastCall rebuilds the tree that a dead process last saw, and adds what has changed since to its task.
func recoverLastCall(s *store, scanner *scanner, dead liveFiles) error {
	tree, treeErr := readTree(dead.baseline())
	logInfo, logErr := os.Stat(dead.log())
	if treeErr != nil || logErr != nil {
		return nil // it never got as far as a call
	}
	seen, task := dead.readLog()
	if task == nil {
		return nil
	}
	for _, change := range seen {
		tree.apply(change)
	}

	scanner.setTree(tree)
	changes, err := scanner.scanAll()
	if err != nil {
		return err
	}
	if err := s.blobs.sync(); err != nil {
		return err
	}
	if scanner.stopped.Load() {
		return errClosed
	}

	// What changed after the last heartbeat is the user's. A removal has no time,
	// and is taken for the agent's, since putting a file back loses nothing.
	died := logInfo.ModTime().Add(2 * heartbeat).UnixNano()
	changes = slices.DeleteFunc(changes, func(change Change) bool { return change.changed > died })
	if len(changes) == 0 {
		return nil
	}
	return s.addToJournal(task, entry{Changes: changes})
}
