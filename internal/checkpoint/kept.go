package checkpoint

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"

	"github.com/exarch-go/exarch/internal/filestamp"
	"github.com/exarch-go/exarch/internal/state"
)

// A file that is removed is kept by a hard link, which costs the same whatever its size. Each task has a directory
// for them in the store, with a shelf for each order in which they are given up when room is short.
type shelf string

const (
	largeOutputs shelf = "large"
	smallOutputs shelf = "small"
	otherFiles   shelf = "files"
)

func shelfFor(class Class, file State) shelf {
	switch {
	case !class.isDisposable():
		return otherFiles
	case file.isLarge():
		return largeOutputs
	}
	return smallOutputs
}

func (s *store) keptPath(name string) string {
	return filepath.Join(s.path("kept"), filepath.FromSlash(path.Clean("/"+name)))
}

// keep has create make a file on one of a task's shelves, and returns its name.
func (s *store) keep(task *Task, on shelf, create func(path string) error) (name string, err error) {
	const nameLength = 12
	name = path.Join(task.ID, string(on), rand.Text()[:nameLength])
	err = create(s.keptPath(name))
	if !errors.Is(err, fs.ErrNotExist) {
		return name, err
	}
	if err := os.MkdirAll(filepath.Dir(s.keptPath(name)), 0o700); err != nil {
		return "", err
	}
	return name, create(s.keptPath(name))
}

// has reports whether a state's content is in the store.
func (s *store) has(file State) bool {
	return (file.hasBlob() && s.blobs.has(file.Hash)) || s.isKept(file)
}

func (s *store) isKept(file State) bool {
	return file.Kept != "" && state.Exists(s.keptPath(file.Kept))
}

// dropOutputs empties one shelf of every task's. It reports whether there was anything on them.
func (s *store) dropOutputs(on shelf) (dropped bool) {
	for _, dir := range state.Glob(s.path("kept"), "*/"+string(on)) {
		os.Remove(filepath.Join(filepath.Dir(dir), sizeNote))
		if os.RemoveAll(dir) == nil {
			dropped = true
		}
	}
	if dropped {
		s.notify("the disk is short of room, so the " + string(on) + " files of build output that tasks had " +
			"removed are gone for good; undo still restores everything else")
	}
	return dropped
}

// sizeNote is a file beside a task's shelves that says how much is on them, so that they need not be walked again.
const sizeNote = "size"

// keptBytes is for a task that no process is adding to.
func (s *store) keptBytes(taskID string) (size int64) {
	dir := s.keptPath(taskID)
	note := filepath.Join(dir, sizeNote)
	if text, err := os.ReadFile(note); err == nil {
		size, _ = strconv.ParseInt(string(text), 10, 64)
		return size
	}
	filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil
		}
		// A file that has another name takes no room of its own.
		if info, err := entry.Info(); err == nil && kindOf(info) == File && filestamp.StatusOf(info).Links == 1 {
			size += info.Size()
		}
		return nil
	})
	os.WriteFile(note, []byte(strconv.FormatInt(size, 10)), 0o600)
	return size
}
