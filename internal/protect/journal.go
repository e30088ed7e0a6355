package protect

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/exarch-go/exarch/internal/state"
)

const (
	journalPattern = "watch-*.json"
	journalVersion = 1
)

// A journal's first byte says whether a check is owed. Both are white space, so the file is JSON all the same.
const (
	markChecked = ' '
	markOwed    = '\t'
)

// A journal keeps the snapshot on disk, so that the next session can finish the check if this one is killed.
// It is written around every command, but mostly only its first byte changes.
type journal struct {
	file  *os.File // nil until a check is first owed
	lease *state.Lease
	stale bool // the file does not have the present snapshot
	owed  bool // what the file's first byte says
}

type journalContent struct {
	Version int              `json:"version"`
	Items   map[string]*item `json:"items"`
}

// leasePath returns the file whose lease shows that a journal's session lives.
// That is the journal itself, except on Windows, where a locked file cannot be written.
func leasePath(journal string) string {
	if runtime.GOOS == "windows" {
		return journal + ".lock"
	}
	return journal
}

// create makes an empty journal in dir, and takes its lease.
func (j *journal) create(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(dir, journalPattern)
	if err != nil {
		return err
	}
	// Another session's recovery may hold the lease for a moment. It leaves an empty journal alone.
	lease, err := state.Await(context.Background(), leasePath(file.Name()))
	if err != nil {
		file.Close()
		os.Remove(file.Name())
		return err
	}
	*j = journal{file: file, lease: lease, stale: true}
	return nil
}

// write brings the file up to date. After a failure, the next call writes all of it again.
func (j *journal) write(items map[string]*item, owed bool) error {
	if !j.stale && owed == j.owed {
		return nil
	}
	content := []byte{markChecked}
	if owed {
		content[0] = markOwed
	}
	whole := j.stale
	if whole {
		encoded, err := json.Marshal(journalContent{Version: journalVersion, Items: items})
		if err != nil {
			return err
		}
		content = append(content, encoded...)
	}

	j.stale = true
	if _, err := j.file.WriteAt(content, 0); err != nil {
		return err
	}
	if whole {
		if err := j.file.Truncate(int64(len(content))); err != nil {
			return err
		}
	}
	j.stale = false
	j.owed = owed
	return nil
}

func (j *journal) remove() {
	if j.file == nil {
		return
	}
	j.file.Close()
	os.Remove(j.file.Name())
	j.lease.Remove()
	j.file = nil
}

// saveJournal records the snapshot, and whether a check is owed.
func (w *Watch) saveJournal() error {
	owed := w.exposed || w.sweep.exposed || w.sweep.running != nil
	var err error
	if w.journal.file == nil {
		if !owed || w.sweep.closed {
			return nil
		}
		err = w.journal.create(w.State)
	}
	if err == nil {
		err = w.journal.write(w.items, owed)
	}
	if err != nil {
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
	state.Sweep(state.Glob(w.State, leasePath(journalPattern)), func(lease *state.Lease) {
		path := strings.TrimSuffix(lease.Path(), ".lock")
		text, err := os.ReadFile(path)
		if err != nil {
			w.warnUnchecked(err)
			return
		}
		if len(text) == 0 {
			return // its session may be about to take the lease
		}
		// A session that was killed before it could truncate the file leaves old bytes after the JSON.
		var content journalContent
		err = json.NewDecoder(bytes.NewReader(text)).Decode(&content)
		if content.Version > journalVersion {
			return // a newer exarch will see to it
		}

		owed := text[0] == markOwed
		damaged := err != nil || content.Version != journalVersion || content.Items == nil
		if owed && damaged {
			w.warnUnchecked(fmt.Errorf("%s is damaged", path))
		} else if owed {
			undone = append(undone, w.checkKilled(content.Items)...)
		}
		os.Remove(path)
		lease.Remove()
	})
	return undone
}

func (w *Watch) warnUnchecked(cause error) {
	w.notify(fmt.Sprintf("what a killed session's programs did to protected files cannot be checked (%v); "+
		"look at git's config and hooks before you use this project", cause))
}

// checkKilled compares the project with a killed session's snapshot, and undoes what differs.
func (w *Watch) checkKilled(items map[string]*item) []Change {
	options := w.Options
	// That session's grant may have been wider than this one's.
	options.Writable = func(path string) bool { return w.inRepository(path) || w.Writable(path) }
	killed := &Watch{
		Options: options,
		items:   items,
		gitDirs: map[string]bool{},
		sweep:   newSweep(options),
		exposed: true,
	}
	for path, it := range items {
		it.Mount = true
		if it.Kind == gitConfig {
			killed.gitDirs[filepath.Dir(path)] = true
		}
	}
	killed.findRepositories(everything)
	killed.check()
	return killed.undone
}
