package protect

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"

	"github.com/exarch-go/exarch/internal/gitfile"
	"github.com/exarch-go/exarch/internal/nolinks"
)

// Git saves its configuration by renaming a new file over the old one, which a mount does not allow. Taking the mount
// off would let a program write anything there until its command ends. So the watch reads the new file, and if the
// change is harmless, writes it under the mount.

// IsUsersConfig reports whether a real path is the configuration of one of the user's repositories.
func (w *Watch) IsUsersConfig(path string) bool {
	if gitFiles[filepath.Base(path)] != gitConfig {
		return false
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	it := w.items[path]
	return it != nil && it.Kind == gitConfig && it.Mount && it.exists()
}

// ReplaceConfig judges a rename to a path for which IsUsersConfig holds. It carries the rename out if a mount is in
// the way, and otherwise leaves that to the caller. The error says what is wrong with the change.
func (w *Watch) ReplaceConfig(from, path string) (done bool, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	it := w.items[path]
	if it.Mounted {
		w.checkItem(path, it, false) // the user may have changed it
	}
	content := nolinks.ReadStart(from, maxKept+1)
	if from != path+".lock" || content == nil || len(content) > maxKept {
		return false, errNotConfig
	}
	if err := w.admitConfig(path, it, content); err != nil || !it.Mounted {
		return false, err
	}
	if it.Files["."].Links > 1 {
		return false, errors.New("it has another name, which would change too")
	}
	if err := overwrite(path, content); err != nil {
		return false, err
	}
	w.accept(path, it, snapshot(path, nil), byProgram)
	w.saveJournalOrWarn()

	dir, err := nolinks.OpenDir(filepath.Dir(from))
	if err != nil {
		return false, err
	}
	defer dir.Close()
	return true, dir.Remove(filepath.Base(from))
}

// overwrite changes a configuration in place. Blank lines cover the old text's end, so that the file is whole after
// each step.
func overwrite(path string, content []byte) error {
	file, err := nolinks.Open(path, os.O_WRONLY|nolinks.NoWait, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	padding := bytes.Repeat([]byte("\n"), max(0, int(info.Size())-len(content)))
	if _, err := file.Write(append(bytes.Clone(content), padding...)); err != nil {
		return errors.Join(err, file.Truncate(info.Size())) // the disk is full, and git mostly appends
	}
	return file.Truncate(int64(len(content)))
}

// admitConfig returns an error unless a program may give a configuration some content.
// It notes the addresses that the program adds, since those are not the user's.
func (w *Watch) admitConfig(path string, it *item, content []byte) error {
	change := configChange{Watch: w, gitDir: filepath.Dir(path), isUsers: it.Mount && it.exists()}
	change.before, _ = gitfile.ParseConfig(string(it.Files["."].Content))
	var err error
	change.after, err = gitfile.ParseConfig(string(content))
	if err != nil || bytes.ContainsRune(content, 0) {
		return errNotConfig
	}
	if err := change.judge(); err != nil {
		return err
	}
	return w.Remotes.add(change.gitDir, change.addedURLs())
}
