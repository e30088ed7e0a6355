package editor

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
)

// A HistoryFile keeps what the user has sent, as lines of JSON. Sessions share it.
type HistoryFile string

type entry struct {
	Format int    `json:"format"`
	Text   string `json:"text"`
}

const (
	historyFormat = 1
	maxEntry      = 64 << 10 // a longer one is in the session's record
	maxHistory    = 2 << 20  // then the file is set aside, and replaces the one set aside before
)

// Load gives the entries, oldest first. It passes over what it cannot read.
func (f HistoryFile) Load() (entries []string) {
	for _, name := range []string{string(f) + ".old", string(f)} {
		data, _ := os.ReadFile(name)
		for line := range bytes.Lines(data) {
			var e entry
			if json.Unmarshal(line, &e) == nil && e.Format == historyFormat {
				entries = append(entries, e.Text)
			}
		}
	}
	return entries
}

// Append adds an entry.
func (f HistoryFile) Append(text string) error {
	if len(text) > maxEntry {
		return nil
	}
	if info, err := os.Stat(string(f)); err != nil {
		os.MkdirAll(filepath.Dir(string(f)), 0o700)
	} else if info.Size() > maxHistory {
		os.Rename(string(f), string(f)+".old")
	}
	file, err := os.OpenFile(string(f), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(file).Encode(entry{historyFormat, text}), file.Close())
}

// A History walks through earlier entries, and back to the draft.
type History struct {
	Entries []string // oldest first
	back    int
	draft   string
}

// Add makes text the newest entry.
func (h *History) Add(text string) {
	h.Entries = append(slices.DeleteFunc(h.Entries, func(e string) bool { return e == text }), text)
	h.back = 0
}

// Step puts an older entry in the editor, or with -1 a newer one.
func (h *History) Step(e *Editor, by int) {
	if h.back+by < 0 || h.back+by > len(h.Entries) {
		return
	}
	if h.back == 0 {
		h.draft = e.Draft()
	}
	h.back += by
	if h.back == 0 {
		e.Set(h.draft)
	} else {
		e.Set(h.Entries[len(h.Entries)-h.back])
	}
}
