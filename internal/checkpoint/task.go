package checkpoint

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"os"
	"path/filepath"
	"time"

	"github.com/exarch-go/exarch/internal/state"
)

const journalVersion = 2

// A Task is the work on one request, as undo knows it.
type Task struct {
	Version int       `json:"version"`
	ID      string    `json:"id"`
	Title   string    `json:"title"`
	Started time.Time `json:"started"`
}

func newTask(title string) *Task {
	return &Task{Version: journalVersion, ID: rand.Text(), Title: title, Started: time.Now()}
}

func (s *store) journalPath(taskID string) string {
	return filepath.Join(s.path("tasks"), filepath.Base(taskID)+".jsonl")
}

func (s *store) journalFiles() []string { return state.Glob(s.path("tasks"), "*.jsonl") }

// A journalWriter appends to a task's journal. The file is made by the first flush that has something to write.
type journalWriter struct {
	task      Task
	path      string
	file      *os.File
	unwritten []byte
}

func (s *store) newJournal(task *Task) *journalWriter {
	w := &journalWriter{task: *task, path: s.journalPath(task.ID)}
	w.task.Version = journalVersion
	return w
}

func (w *journalWriter) add(e entry) { w.unwritten = append(w.unwritten, encodeLine(e)...) }

func (w *journalWriter) hasUnwritten() bool { return len(w.unwritten) > 0 }

// flush keeps what it could not write for the next time.
func (w *journalWriter) flush() error {
	if w.file == nil {
		if err := w.open(); err != nil {
			return err
		}
	}
	n, err := w.file.Write(w.unwritten)
	if err == nil {
		w.unwritten = w.unwritten[:0]
		return nil
	}
	tornLine := max(bytes.LastIndexByte(w.unwritten[:min(n+1, len(w.unwritten))], '\n'), 0)
	w.unwritten = w.unwritten[tornLine:]
	return err
}

// open starts with the task's own entry. In a journal that exists already that is a repeat, which gives its version.
func (w *journalWriter) open() error {
	f, err := os.OpenFile(w.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	if err := appendLine(f, entry{Task: &w.task}); err != nil {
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
	syncErr := w.file.Sync()
	closeErr := w.file.Close()
	w.file = nil
	return cmp.Or(syncErr, closeErr)
}

func (w *journalWriter) remove() {
	if w.file != nil {
		w.file.Close()
		os.Remove(w.path)
	}
}

// encodeLine starts with the line break, so that a line torn by a kill or a full disk spoils no other.
func encodeLine(v any) []byte {
	line, err := json.Marshal(v)
	if err != nil {
		panic(err) // every type that is stored can be encoded
	}
	return append([]byte{'\n'}, line...)
}

func appendLine(f *os.File, v any) error {
	_, err := f.Write(encodeLine(v))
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
