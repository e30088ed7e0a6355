// Package journal keeps a note on disk of work that a session owes, so that another can do it if this one is killed.
// A journal is written around every command, but mostly only its first byte changes.
package journal

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/exarch-go/exarch/internal/state"
)

// A journal's first byte says whether work is owed. Both are white space, so the file is JSON all the same.
const (
	markDone = ' '
	markOwed = '\t'
)

// A Journal is one session's file. It does not exist until work is first owed.
type Journal struct {
	Dir     string
	Pattern string // of the file's name, with a "*"
	// Stale says that the file does not have the present content. Set it when that changes.
	Stale bool

	file  *os.File
	lease *state.Lease
	owed  bool // what the file's first byte says
}

// leasePath returns the file whose lease shows that a journal's session lives.
// That is the journal itself, except on Windows, where a locked file cannot be written.
func leasePath(journal string) string {
	if runtime.GOOS == "windows" {
		return journal + ".lock"
	}
	return journal
}

// Exists reports whether the journal has a file.
func (j *Journal) Exists() bool { return j.file != nil }

// create makes an empty file, and takes its lease.
func (j *Journal) create() error {
	if err := os.MkdirAll(j.Dir, 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(j.Dir, j.Pattern)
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
	j.file = file
	j.lease = lease
	j.Stale = true
	return nil
}

// Write brings the file up to date. After a failure, the next call writes all of it again.
func (j *Journal) Write(content any, owed bool) error {
	if !j.Exists() {
		if !owed {
			return nil
		}
		if err := j.create(); err != nil {
			return err
		}
	}
	if !j.Stale && owed == j.owed {
		return nil
	}
	text := []byte{markDone}
	if owed {
		text[0] = markOwed
	}
	whole := j.Stale
	if whole {
		encoded, err := json.Marshal(content)
		if err != nil {
			return err
		}
		text = append(text, encoded...)
	}

	j.Stale = true
	if _, err := j.file.WriteAt(text, 0); err != nil {
		return err
	}
	if whole {
		if err := j.file.Truncate(int64(len(text))); err != nil {
			return err
		}
	}
	j.Stale = false
	j.owed = owed
	return nil
}

// Abandon leaves the file for another session, as the death of the process would.
func (j *Journal) Abandon() {
	j.file.Close()
	j.lease.Release()
}

// Remove deletes the file, if there is one.
func (j *Journal) Remove() {
	if !j.Exists() {
		return
	}
	j.file.Close()
	os.Remove(j.file.Name())
	j.lease.Remove()
	j.file = nil
}

// An Entry is another session's journal, as it was read.
type Entry struct {
	Path    string
	Owed    bool
	Written time.Time
	Err     error // why it could not be read

	text []byte
}

// Decode reads the entry's content. It ignores the old bytes that follow if its session was killed in mid-write.
func (e Entry) Decode(content any) error {
	return json.NewDecoder(bytes.NewReader(e.text)).Decode(content)
}

func read(path string) Entry {
	e := Entry{Path: path}
	if info, err := os.Stat(path); err == nil {
		e.Written = info.ModTime()
	}
	e.text, e.Err = os.ReadFile(path)
	e.Owed = len(e.text) > 0 && e.text[0] == markOwed
	return e
}

// Others reads the journals like this one, whether or not their sessions live.
func (j *Journal) Others() (entries []Entry) {
	for _, path := range state.Glob(j.Dir, j.Pattern) {
		entries = append(entries, read(path))
	}
	return entries
}

// Recover calls finish with each journal like this one whose session was killed, and removes it if that returns true.
func (j *Journal) Recover(finish func(Entry) (done bool)) {
	state.Sweep(state.Glob(j.Dir, leasePath(j.Pattern)), func(lease *state.Lease) {
		entry := read(strings.TrimSuffix(lease.Path(), ".lock"))
		if entry.Err == nil && len(entry.text) == 0 {
			return // its session may be about to take the lease
		}
		if finish(entry) {
			os.Remove(entry.Path)
			lease.Remove()
		}
	})
}
