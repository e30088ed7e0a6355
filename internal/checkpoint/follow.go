package checkpoint

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"

	"github.com/natefinch/atomic"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/gitundo"
	"github.com/exarch-go/exarch/internal/state"
)

// ErrTwoHistories says that a project which has moved has tasks to undo under both its paths.
var ErrTwoHistories = errors.New("tasks have already been run in the new place, and two histories cannot be joined")

// Follow moves the store of a project that has moved, and corrects the paths in it. If that is cut short, doing it
// again finishes it.
func Follow(project, stores state.Move) error {
	if !state.Exists(stores.From) {
		return nil
	}
	if inUse(stores.From) || inUse(stores.To) {
		return errors.New("a session is still using the project's checkpoints; end it first")
	}
	old := newStore(Options{Store: stores.From})
	if len(newStore(Options{Store: stores.To}).journalFiles()) > 0 {
		if len(old.journalFiles()) == 0 {
			return nil
		}
		return fmt.Errorf("%w; the earlier one stays in %s", ErrTwoHistories, stores.From)
	}

	lease, err := old.lock()
	if err != nil {
		return err
	}
	err = old.correctPaths(state.Moves{project, {From: old.dir, To: grant.RealPath(stores.To)}})
	lease.Release()
	if err != nil {
		return old.explain(err)
	}
	if err := replaceQuickly(old.path("project"), []byte(project.To)); err != nil {
		return err
	}
	if err := os.RemoveAll(stores.To); err != nil {
		return err
	}
	return os.Rename(stores.From, stores.To)
}

// correctPaths rewrites the journals, and what killed processes have left.
func (s *store) correctPaths(moves state.Moves) (err error) {
	for _, path := range s.journalFiles() {
		if _, err := s.readJournal(taskIDOf(path)); err != nil {
			return err // it may be in a newer format, of which a rewrite would lose some
		}
		err = errors.Join(err, correctLines[entry](path, moves))
	}
	for _, lock := range liveLocks(s.dir) {
		files := liveFilesOf(lock)
		err = errors.Join(err, correctLines[liveEntry](files.log(), moves), correctLines[door](files.doors(), moves))
	}
	return err
}

func taskIDOf(journal string) string {
	name := filepath.Base(journal)
	return name[:len(name)-len(filepath.Ext(name))]
}

// correctLines keeps the file's time, which says when its process was last alive.
func correctLines[T any](path string, moves state.Moves) error {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	lines, err := readLines[T](path)
	if err != nil {
		return err
	}
	var corrected bytes.Buffer
	for i := range lines {
		correct(reflect.ValueOf(&lines[i]), moves)
		corrected.Write(encodeLine(lines[i]))
	}
	if err := atomic.WriteFile(path, &corrected); err != nil {
		return err
	}
	return os.Chtimes(path, info.ModTime(), info.ModTime())
}

// correct changes each path in a value. It goes by type, so that a new field cannot be forgotten.
func correct(v reflect.Value, moves state.Moves) {
	switch {
	case v.Type() == reflect.TypeFor[Path]() && v.CanSet():
		v.SetString(string(pathOf(moves.Apply(Path(v.String()).native()))))
	case v.Type() == reflect.TypeFor[gitundo.Step]():
		gitDir := v.FieldByName("GitDir")
		gitDir.SetString(moves.Apply(gitDir.String()))
	case v.Kind() == reflect.Pointer && !v.IsNil():
		correct(v.Elem(), moves)
	case v.Kind() == reflect.Slice:
		for i := range v.Len() {
			correct(v.Index(i), moves)
		}
	case v.Kind() == reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() || field.Anonymous {
				correct(value, moves)
			}
		}
	}
}
