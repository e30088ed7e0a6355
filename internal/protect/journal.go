package protect

import (
	"fmt"
	"path/filepath"

	"github.com/exarch-go/exarch/internal/protect/journal"
)

const (
	journalPattern = "watch-*.json"
	journalVersion = 1
)

// journalContent is the snapshot on disk, with which the next session can finish the check if this one is killed.
type journalContent struct {
	Version int              `json:"version"`
	Items   map[string]*item `json:"items"`
}

// saveJournal records the snapshot, and whether a check is owed.
func (w *Watch) saveJournal() error {
	if w.sweep.closed {
		return nil
	}
	owed := w.exposed || w.sweep.exposed || w.sweep.running != nil
	if err := w.journal.Write(journalContent{Version: journalVersion, Items: w.items}, owed); err != nil {
		return fmt.Errorf("cannot save what protects git's hooks and other settings after a crash, in %s: %w",
			w.State, err)
	}
	return nil
}

// saveJournalOrWarn is for when it is too late to refuse anything. No further program starts until a save succeeds.
func (w *Watch) saveJournalOrWarn() {
	if err := w.saveJournal(); err != nil {
		w.notify(err.Error())
	}
}

// recoverKilled makes the checks that killed sessions owe, and removes their journals.
func (w *Watch) recoverKilled() (undone []Change) {
	w.journal.Recover(func(entry journal.Entry) (done bool) {
		if entry.Err != nil {
			w.warnUnchecked(entry.Err)
			return false
		}
		var content journalContent
		err := entry.Decode(&content)
		if content.Version > journalVersion {
			return false // a newer exarch will see to it
		}

		damaged := err != nil || content.Version != journalVersion || content.Items == nil
		if entry.Owed && damaged {
			w.warnUnchecked(fmt.Errorf("%s is damaged", entry.Path))
		} else if entry.Owed {
			undone = append(undone, w.checkKilled(content.Items)...)
		}
		return true
	})
	return undone
}

func (w *Watch) warnUnchecked(cause error) {
	w.notify(fmt.Sprintf("what a killed session's programs did to protected files cannot be checked (%v); "+
		"look at git's config and hooks before you use this project", cause))
}

// checkKilled compares the project with a killed session's snapshot, and undoes what differs.
func (w *Watch) checkKilled(items map[string]*item) []Change {
	if len(items) == 0 {
		return nil // that session could write nothing that is watched
	}
	options := w.Options
	// That session's grant may have been wider than this one's.
	options.Writable = func(path string) bool { return w.inRepository(path) || w.Writable(path) }
	killed := &Watch{
		Options: options,
		items:   items,
		gitDirs: map[string]bool{},
		sweep:   newSweep(options),
		exposed: true,
		history: w.history,
		trees:   w.trees,
		seen:    map[place][]file{},
	}
	for path, it := range items {
		it.Mount = true
		if it.Kind == gitConfig || it.Kind == gitHooks {
			killed.gitDirs[filepath.Dir(path)] = true
		}
	}
	if items[filepath.Join(w.Project, ".git")] == nil {
		for _, dir := range w.GitDirs {
			killed.gitDirs[dir] = true // that session could not write there, so it did not make this one
		}
	}
	killed.findRepositories(everything)
	killed.check()
	return killed.undone
}
