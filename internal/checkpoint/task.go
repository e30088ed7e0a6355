package checkpoint

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/exarch-go/exarch/internal/state"
)

const journalVersion = 1

// A Task is the work on one request, as undo knows it.
type Task struct {
	Version int       `json:"version"`
	ID      string    `json:"id"`
	Title   string    `json:"title"`
	Started time.Time `json:"started"`
	Head    string    `json:"head,omitempty"` // the commit then checked out
}

func newTask(title string) *Task {
	return &Task{Version: journalVersion, ID: rand.Text(), Title: title}
}

// An entry is a line of a task's journal. The first has Task, and each of the rest one other field.
type entry struct {
	Task    *Task    `json:"task,omitempty"`
	Changes []Change `json:"changes,omitempty"`
	// Undoing is written before an undo changes anything, and Undone once it has finished.
	Undoing []Change  `json:"undoing,omitempty"`
	Undone  time.Time `json:"undone,omitzero"`
	Redone  bool      `json:"redone,omitempty"`
}

func (s *store) journalPath(task *Task) string {
	return filepath.Join(s.path("tasks"), filepath.Base(task.ID)+".jsonl")
}

func (s *store) journalFiles() []string { return state.Glob(s.path("tasks"), "*") }

// A journalWriter appends to a task's journal. The file is made with the first entry.
type journalWriter struct {
	task    *Task
	path    string
	file    *os.File
	written int // how many of the task's changes are in the file
}

func (s *store) newJournal(task *Task) *journalWriter {
	return &journalWriter{task: task, path: s.journalPath(task)}
}

// addToJournal adds to the journal of a task that may be over, and waits for the disk.
func (s *store) addToJournal(task *Task, e entry) error {
	writer := s.newJournal(task)
	appendErr := writer.append(e)
	closeErr := writer.close()
	return cmp.Or(appendErr, closeErr)
}

// catchUp is given all of the task's changes, and writes those that it has not yet.
func (w *journalWriter) catchUp(changes []Change) error {
	if len(changes) == w.written {
		return nil
	}
	if err := w.append(entry{Changes: changes[w.written:]}); err != nil {
		return err
	}
	w.written = len(changes)
	return nil
}

func (w *journalWriter) append(e entry) error {
	if w.file == nil {
		if err := w.open(); err != nil {
			return err
		}
	}
	return appendLine(w.file, e)
}

// open starts with the task's own entry. In a journal that exists already that is a repeat, which does no harm.
func (w *journalWriter) open() error {
	f, err := os.OpenFile(w.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	if err := appendLine(f, entry{Task: w.task}); err != nil {
		f.Close()
		return err
	}
	w.file = f
	return nil
}

// close waits for the disk.
func (w *journalWriter) close() error {
	if w.file == nil {
		return nil
	}
	defer w.file.Close()
	return w.file.Sync()
}

// appendLine starts with the line break, so that a line torn by a kill or a full disk spoils no other.
func appendLine(f *os.File, v any) error {
	line, err := json.Marshal(v)
	if err != nil {
		return err
	}
	_, err = f.Write(append([]byte{'\n'}, line...))
	return err
}

// readLines decodes the lines of a file, and skips those that are torn.
func readLines[T any](path string) (lines []T, err error) {
	data, err := os.ReadFile(path)
	for line := range bytes.Lines(data) {
		var v T
		if json.Unmarshal(line, &v) == nil {
			lines = append(lines, v)
		}
	}
	return lines, err
}

// A journal is a stored task, with its entries summed up.
type journal struct {
	Task
	inEffect  []Change
	undone    []Change  // the task's changes that have been undone
	undoSteps []Change  // what undo did, or set out to do
	undoneAt  time.Time // zero unless the last thing done was a whole undo
}

func (j *journal) apply(e entry) {
	switch {
	case e.Task != nil:
		j.Task = *e.Task
	case !e.Undone.IsZero():
		j.undoneAt = e.Undone
		j.undone = append(j.undone, j.inEffect...)
		j.inEffect = nil
	case e.Redone:
		j.undoneAt = time.Time{}
		j.undoSteps = nil
		j.inEffect = append(j.undone, j.inEffect...)
		j.undone = nil
	}
	j.inEffect = append(j.inEffect, e.Changes...)
	j.undoSteps = append(j.undoSteps, e.Undoing...)
}

// readJournals reads the project's tasks, the newest first.
func (s *store) readJournals() (all []*journal, err error) {
	files, err := os.ReadDir(s.path("tasks"))
	if err != nil {
		return nil, err
	}
	for _, f := range files {
		file := state.File{Path: filepath.Join(s.path("tasks"), f.Name()), Version: journalVersion}
		entries, err := readLines[entry](file.Path)
		if err != nil {
			return nil, err
		}
		j := &journal{}
		for _, e := range entries {
			j.apply(e)
		}
		if err := file.CheckVersion(j.Version); err != nil {
			return nil, err
		}
		if j.Version > 0 { // or else not even its first line was written
			all = append(all, j)
		}
	}
	slices.SortFunc(all, func(a, b *journal) int { return b.Started.Compare(a.Started) })
	return all, nil
}
