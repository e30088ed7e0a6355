package protect

import (
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// A journal keeps the snapshot on disk, so that the next session can finish the
// check if this one is killed. Its first byte says whether a check is owed; JSON follows.
type journal struct {
	file  *os.File
	lock  *flock.Flock
	stale bool
	owed  bool
}

const journalVersion = 1

type journalContent struct {
	Version int              `json:"version"`
	Items   map[string]*item `json:"items"`
}

func (j *journal) save(w *Watch) {
	owed := w.exposed || w.sweep.exposed || w.sweep.busy != nil
	if j.file == nil {
		if !owed || w.sweep.closed || os.MkdirAll(w.State, 0o700) != nil {
			return
		}
		j.file, _ = os.CreateTemp(w.State, "watch-*.json")
		if j.file == nil {
			return
		}
		j.lock = flock.New(j.file.Name())
		j.stale = true
		j.lock.TryLock()
	}
	content := []byte{' '}
	if owed {
		content[0] = '\t'
	}
	if j.stale {
		encoded, _ := json.Marshal(journalContent{journalVersion, w.items})
		content = append(content, encoded...)
		defer j.file.Truncate(int64(len(content)))
	}
	if j.stale || owed != j.owed {
		j.file.WriteAt(content, 0)
	}
	j.stale = false
	j.owed = owed
}

func (j *journal) remove() {
	if j.file != nil {
		os.Remove(j.file.Name())
		j.file.Close()
		j.lock.Close()
		j.file = nil
	}
}

// recover makes the checks that dead sessions owe.
func (w *Watch) recover() (undone []Change) {
	entries, _ := os.ReadDir(w.State)
	for _, entry := range entries {
		if match, _ := filepath.Match("watch-*.json", entry.Name()); !match {
			continue
		}
		path := filepath.Join(w.State, entry.Name())
		lock := flock.New(path)
		if dead, _ := lock.TryLock(); dead {
			text, _ := os.ReadFile(path)
			var content journalContent
			if json.Unmarshal(text, &content) == nil && content.Version == journalVersion && text[0] == '\t' {
				undone = append(undone, w.finish(content.Items)...)
			}
			if len(text) > 0 && content.Version <= journalVersion {
				os.Remove(path)
			}
		}
		lock.Close()
	}
	return undone
}

func (w *Watch) finish(items map[string]*item) []Change {
	options := w.Options
	options.Writable = func(path string) bool { return w.inRepository(path) || w.Writable(path) }
	dead := &Watch{Options: options, items: items, gitDirs: map[string]bool{}, sweep: newSweep(options), exposed: true}
	for path, it := range items {
		it.Mount = true
		if it.Kind == gitConfig {
			dead.gitDirs[filepath.Dir(path)] = true
		}
	}
	dead.look(everything)
	dead.check()
	return dead.reported
}
