// Package spare keeps a copy of a git repository while an agent works. Undo never writes to .git,
// and an agent that may commit may also delete, so without this, history that was never pushed could be lost.
//
// A store is a directory with one project's copies. Each is a directory, beside a lock file that is leased while
// the session that made the copy lives.
package spare

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/internal/state"
)

// maxCopied bounds the bytes that are copied where links cannot be made.
const maxCopied = 256 << 20

// A Copy is made of hard links, which cost no space.
// That is enough, because git replaces files and never rewrites them.
type Copy struct {
	Dir, GitDir string
	lease       *state.Lease
}

// Make copies gitDir to a new directory in store.
// It first removes the copies that earlier sessions left and that are not needed.
func Make(gitDir, store string) (*Copy, error) {
	if err := os.MkdirAll(store, 0o700); err != nil {
		return nil, err
	}
	for dir, lease := range abandoned(store) {
		earlier := &Copy{Dir: dir, GitDir: gitDir, lease: lease}
		earlier.Close()
	}

	dir := filepath.Join(store, strings.ToLower(rand.Text()[:8]))
	lease, err := state.Acquire(dir + ".lock")
	if err != nil {
		return nil, fmt.Errorf("cannot lock a file in %s: %w", store, err)
	}
	c := &Copy{Dir: dir, GitDir: gitDir, lease: lease}
	if err := c.fill(); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// abandoned yields the copies in a store whose sessions have ended, each with its lease, which the caller ends.
func abandoned(store string) iter.Seq2[string, *state.Lease] {
	return func(yield func(string, *state.Lease) bool) {
		entries, _ := os.ReadDir(store)
		for _, entry := range entries {
			if !entry.IsDir() {
				continue
			}
			dir := filepath.Join(store, entry.Name())
			lease, err := state.Acquire(dir + ".lock")
			if err == nil && !yield(dir, lease) {
				return
			}
		}
	}
}

// MoveCopies moves the copies in one store to another, and removes the first if that leaves it empty.
// The copy of a session that is still running stays until a later call.
func MoveCopies(from, to string) {
	if !state.Exists(from) {
		return
	}
	for dir, lease := range abandoned(from) {
		state.Migrate(dir, filepath.Join(to, filepath.Base(dir)))
		lease.Remove()
	}
	os.Remove(from)
}

// fill links the repository's history into the copy. It leaves out config and hooks:
// they are protected where they are, and a second name for one would look like tampering.
func (c *Copy) fill() error {
	room := int64(maxCopied)
	return filepath.WalkDir(c.GitDir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil {
			err = c.add(path, entry, &room)
		}
		if errors.Is(err, fs.ErrNotExist) { // git has just replaced it
			return nil
		}
		return err
	})
}

// add puts one entry of the repository in the copy, if it belongs there. What has to be copied is taken from room.
func (c *Copy) add(path string, entry fs.DirEntry, room *int64) error {
	rel, _ := filepath.Rel(c.GitDir, path)
	names := strings.Split(rel, string(filepath.Separator))
	target := filepath.Join(c.Dir, rel)
	if entry.IsDir() {
		if entry.Name() == "info" && !slices.Contains(names, "refs") {
			return fs.SkipDir
		}
		return os.Mkdir(target, 0o700)
	}
	if !entry.Type().IsRegular() || !slices.ContainsFunc(names, holdsHistory) || strings.HasSuffix(rel, ".lock") {
		return nil
	}
	if err := os.Link(path, target); err != nil {
		return copyFile(path, target, room)
	}
	return nil
}

// holdsHistory reports whether a file or directory of a repository holds commits, refs or the index.
func holdsHistory(name string) bool {
	switch name {
	case "objects", "refs", "packed-refs", "reftable", "HEAD", "logs", "index", "shallow":
		return true
	}
	return strings.HasPrefix(name, "sharedindex.")
}

func copyFile(from, to string, room *int64) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	if info, err := source.Stat(); err == nil {
		*room -= info.Size()
	}
	if *room < 0 {
		return errors.New("it is over 256 MiB, and on another file system than exarch's state")
	}
	target, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}

// Close removes the copy, unless it is needed.
func (c *Copy) Close() error {
	if c.Needed() {
		c.lease.Release()
		return nil
	}
	err := os.RemoveAll(c.Dir)
	return errors.Join(err, c.lease.Remove())
}
