package checkpoint

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"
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

// An entry is a line of a task's journal. The first has Task, and each of the rest one other field.
type entry struct {
	Task    *Task    `json:"task,omitempty"`
	Changes []Change `json:"changes,omitempty"`
	// Undoing is written before an undo changes anything, and Undone once it has finished.
	Undoing []Change  `json:"undoing,omitempty"`
	Undone  time.Time `json:"undone,omitzero"`
	Redone  bool      `json:"redone,omitempty"`
}

// A task is a journal being written. Its file is made with the first change.
type task struct {
	Task
	store   string
	file    *os.File
	written int
	found   map[Path]State // how the task found each path that it has changed
}

func newTask(store, title string) *task {
	return &task{
		Task:  Task{Version: journalVersion, ID: rand.Text(), Title: title},
		store: store,
		found: map[Path]State{},
	}
}

func (t *Task) path(store string) string {
	return filepath.Join(store, "tasks", filepath.Base(t.ID)+".jsonl")
}

// catchUp writes those of the task's changes that it has not yet.
func (t *task) catchUp(changes []Change) (err error) {
	if len(changes) == t.written {
		return nil
	}
	if t.file == nil {
		t.file, err = t.open(t.store)
		if err != nil {
			return err
		}
	}
	err = appendLine(t.file, entry{Changes: changes[t.written:]})
	if err == nil {
		t.written = len(changes)
	}
	return err
}

// open opens the journal for appending. Its head is repeated, which does no harm.
func (t *Task) open(store string) (*os.File, error) {
	f, err := os.OpenFile(t.path(store), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	if err := appendLine(f, entry{Task: t}); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// note adds to the journal of a task that may be over, and waits for the disk.
func (t *Task) note(store string, e entry) error {
	f, err := t.open(store)
	if err != nil {
		return err
	}
	defer f.Close()
	if err := appendLine(f, e); err != nil {
		return err
	}
	return f.Sync()
}

// appendLine starts with the line break, so that a line torn by a kill or a full disk spoils no other.
func appendLine(f *os.File, v any) error {
	line, err := json.Marshal(v)
	if err == nil {
		_, err = f.Write(append([]byte{'\n'}, line...))
	}
	return err
}

// readLines decodes the whole lines of a file.
func readLines[T any](name string) (lines []T, err error) {
	data, err := os.ReadFile(name)
	for line := range bytes.Lines(data) {
		var v T
		if json.Unmarshal(line, &v) == nil {
			lines = append(lines, v)
		}
	}
	return lines, err
}

// A journal is a task as stored.
type journal struct {
	Task
	changes []Change  // that are in effect
	hidden  []Change  // that have been undone
	undoing []Change  // what undo did, or set out to do
	undone  time.Time // zero unless the last thing done was a whole undo
}

// journals reads the project's tasks, the newest first.
func (t *Tracker) journals() (all []*journal, err error) {
	files, err := os.ReadDir(filepath.Join(t.opts.Store, "tasks"))
	for _, file := range files {
		name := filepath.Join(t.opts.Store, "tasks", file.Name())
		entries, err := readLines[entry](name)
		if err != nil {
			return nil, err
		}
		j := &journal{}
		for _, e := range entries {
			switch {
			case e.Task != nil:
				j.Task = *e.Task
			case !e.Undone.IsZero():
				j.undone = e.Undone
				j.hidden = append(j.hidden, j.changes...)
				j.changes = nil
			case e.Redone:
				j.undone = time.Time{}
				j.undoing = nil
				j.changes = append(j.hidden, j.changes...)
				j.hidden = nil
			}
			j.changes = append(j.changes, e.Changes...)
			j.undoing = append(j.undoing, e.Undoing...)
		}
		if j.Version > journalVersion {
			return nil, fmt.Errorf("%s was written by a newer exarch; upgrade this one", name)
		}
		if j.Version > 0 {
			all = append(all, j)
		}
	}
	slices.SortFunc(all, func(a, b *journal) int { return b.Started.Compare(a.Started) })
	return all, err
}
