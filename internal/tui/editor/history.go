package editor

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
)

const (
	historyFormat = 1
	// An entry over maxEntryBytes is not stored. The session's record has it.
	maxEntryBytes = 64 << 10
	// A file over maxHistoryBytes is set aside, and replaces the one that was set aside before.
	maxHistoryBytes = 2 << 20
)

// A HistoryFile is the path of a file that keeps what the user has sent, as lines of JSON. Sessions share it.
type HistoryFile string

type storedEntry struct {
	Format int    `json:"format"`
	Text   string `json:"text"`
}

func (f HistoryFile) setAsidePath() string { return string(f) + ".old" }

// Load returns the entries, oldest first. It passes over what it cannot read.
func (f HistoryFile) Load() (entries []string) {
	for _, path := range []string{f.setAsidePath(), string(f)} {
		data, _ := os.ReadFile(path)
		for line := range bytes.Lines(data) {
			var entry storedEntry
			err := json.Unmarshal(line, &entry)
			if err == nil && entry.Format == historyFormat {
				entries = append(entries, entry.Text)
			}
		}
	}
	return entries
}

// Append stores an entry.
func (f HistoryFile) Append(text string) error {
	if len(text) > maxEntryBytes {
		return nil
	}
	path := string(f)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if info, err := os.Stat(path); err == nil && info.Size() > maxHistoryBytes {
		os.Rename(path, f.setAsidePath()) // if this fails, the file only grows a little more
	}

	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	err = json.NewEncoder(file).Encode(storedEntry{Format: historyFormat, Text: text})
	return errors.Join(err, file.Close())
}

// A History steps through earlier entries, and back to the draft.
type History struct {
	// Entries has the oldest first.
	Entries []string
	// stepsBack is how far back the entry in the editor is. At zero, the editor has the user's own draft.
	stepsBack int
	// draft keeps that draft meanwhile.
	draft string
}

// Add makes text the newest entry.
func (h *History) Add(text string) {
	others := slices.DeleteFunc(h.Entries, func(entry string) bool { return entry == text })
	h.Entries = append(others, text)
	h.stepsBack = 0
}

// Step puts the next newer entry in the editor, or with a step of -1 the next older one.
func (h *History) Step(e *Editor, step int) {
	stepsBack := h.stepsBack - step
	if stepsBack < 0 || stepsBack > len(h.Entries) {
		return
	}
	if h.stepsBack == 0 {
		h.draft = e.Draft()
	}

	h.stepsBack = stepsBack
	if stepsBack == 0 {
		e.Set(h.draft)
	} else {
		e.Set(h.Entries[len(h.Entries)-stepsBack])
	}
}
