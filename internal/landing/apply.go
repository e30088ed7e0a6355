package landing

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"sync"

	"github.com/exarch-go/exarch/internal/filestamp"
	"github.com/exarch-go/exarch/internal/gitundo"
	"github.com/exarch-go/exarch/internal/nolinks"
	"github.com/exarch-go/exarch/internal/walk"
	"github.com/exarch-go/exarch/internal/xattr"
)

// Apply makes the changes. After an error, IsApplied says whether the tree has all of them or none.
func (j *Journal) Apply() error {
	err := j.goForward()
	return errors.Join(err, j.Recover())
}

func (j *Journal) goForward() error {
	if err := j.storeVersions(); err != nil {
		return err
	}
	if err := j.enter(untouched); err != nil {
		return err
	}
	if err := j.writeSpares(); err != nil {
		return err
	}
	if err := j.checkAll(func(s step) string { return s.Path }); err != nil {
		return err
	}
	if err := j.enter(swapping); err != nil {
		return err
	}
	if err := j.swapAll(); err != nil {
		return err
	}
	if err := j.checkAll(func(s step) string { return s.Spare }); err != nil {
		return err
	}
	if j.Git != nil {
		if err := j.Git.Run(); errors.Is(err, gitundo.ErrMoved) {
			return errors.Join(ErrEdited, err)
		} else if err != nil {
			return err
		}
	}
	return j.enter(applied)
}

// storeVersions keeps the new ones too, for merging with an edit that is made at the wrong moment.
func (j *Journal) storeVersions() (err error) {
	pack := newPack(j.dir)
	defer pack.close()
	for i, s := range j.Steps {
		j.Steps[i].After, err = pack.put(s.After)
		if err != nil {
			return fmt.Errorf("cannot read the new %q: %w", s.Path, err)
		}
	}
	return nil
}

// writeSpares writes several files at once, since each waits for the disk.
func (j *Journal) writeSpares() error {
	const writers = 16
	errs := make([]error, writers)
	var writing sync.WaitGroup
	for writer := range writers {
		writing.Go(func() {
			for i := writer; i < len(j.Steps) && errs[writer] == nil; i += writers {
				if s := j.Steps[i]; s.After.Exists {
					errs[writer] = j.explain(s, j.write(s.Spare, s.After, s.Path))
				}
			}
		})
	}
	writing.Wait()
	return cmp.Or(errs...)
}

// write makes a new file or link. If it is to replace a file, it inherits from that, and no umask applies.
func (j *Journal) write(rel string, version File, replaced string) error {
	if version.IsLink() {
		target, err := version.Bytes()
		if err != nil {
			return err
		}
		return j.inParent(rel, func(dir *os.Root, name string) error { return dir.Symlink(string(target), name) })
	}
	old, err := nolinks.Lstat(j.real(replaced))
	isReplacement := err == nil && old.Mode().IsRegular()
	mode := withExecutable(0o666, version.IsExecutable())
	if isReplacement {
		mode = 0o600
	}
	file, err := nolinks.Open(j.real(rel), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	err = version.Copy(file)
	if err == nil && isReplacement {
		err = inherit(file, j.real(replaced), old)
		file.Chmod(version.Mode) // not every file system has permissions
	}
	return cmp.Or(err, file.Sync(), file.Close())
}

// inherit gives a new file the owner and the extended attributes of an old one. Those include its access list.
func inherit(file *os.File, real string, info fs.FileInfo) error {
	owner := filestamp.StatusOf(info)
	if file.Chown(owner.User, owner.Group) != nil {
		file.Chown(-1, owner.Group) // not every user may give a file away
	}
	old, err := openForReading(real)
	if err != nil {
		return err
	}
	defer old.Close()
	// As after any write, the new content does not get the old one's privileges.
	isPrivilege := func(a xattr.Attribute) bool { return string(a.Name) == "security.capability" }
	return xattr.Set(file, slices.DeleteFunc(xattr.Get(old), isPrivilege))
}

// checkAll fails unless each version that is to be replaced is the one that was merged.
func (j *Journal) checkAll(where func(step) string) error {
	for _, s := range j.Steps {
		if s.Before.Exists && !j.holds(where(s), s.Before) {
			return j.explain(s, ErrEdited)
		}
	}
	return nil
}

// swapAll takes files away first, since their names may be needed.
func (j *Journal) swapAll() error {
	for _, s := range j.Steps {
		if !s.After.Exists {
			if err := j.move(s.Path, s.Spare); err != nil {
				return j.explain(s, err)
			}
		}
	}
	for _, s := range j.Steps {
		if s.After.Exists {
			if err := j.putInPlace(s); err != nil {
				return j.explain(s, err)
			}
		}
	}
	return nil
}

func (j *Journal) putInPlace(s step) error {
	if s.Before.Exists {
		return j.exchange(s)
	}
	if s.ReplacesDir {
		if err := j.move(s.Path, s.spareDir()); err != nil {
			return err
		}
		if holdsMoreThan(j.Root, s.spareDir(), nil) {
			return ErrEdited
		}
	}
	if err := j.makeParents(s.Path); err != nil {
		return err
	}
	return j.move(s.Spare, s.Path)
}

func (j *Journal) explain(s step, err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, fs.ErrExist) || nolinks.IsAbsent(err) {
		err = ErrEdited
	}
	return fmt.Errorf("cannot change %q: %w", s.Path, err)
}

// move replaces nothing.
func (j *Journal) move(from, to string) error {
	err := nolinks.RenameToNew(j.real(from), j.real(to))
	if !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	if j.exists(to) {
		return fs.ErrExist
	}
	return nolinks.Rename(j.real(from), j.real(to))
}

// exchange never leaves the path empty. Where it takes several calls, finishExchange sees to one that was cut short.
func (j *Journal) exchange(s step) error {
	err := nolinks.Exchange(j.real(s.Spare), j.real(s.Path))
	if !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	if err := nolinks.Link(j.real(s.Path), j.real(s.spareLink())); err != nil {
		return err
	}
	if err := nolinks.Rename(j.real(s.Spare), j.real(s.Path)); err != nil {
		return err
	}
	return j.finishExchange(s)
}

func (j *Journal) finishExchange(s step) error {
	if j.exists(s.Spare) {
		return j.remove(s.spareLink())
	}
	return unlessAbsent(j.move(s.spareLink(), s.Spare))
}

func (j *Journal) makeParents(rel string) error {
	for _, parent := range walk.Parents(rel) {
		if j.isDir(parent) {
			continue
		}
		makeDir := func(dir *os.Root, name string) error { return dir.Mkdir(name, 0o777) }
		if err := j.inParent(parent, makeDir); err != nil {
			return err
		}
	}
	return nil
}

// remove takes away a file or an empty directory, if it is there.
func (j *Journal) remove(rel string) error { return unlessAbsent(j.inParent(rel, (*os.Root).Remove)) }

// removeEmpty takes away those of some directories that are empty, the last first.
func (j *Journal) removeEmpty(dirs []string) {
	for _, dir := range slices.Backward(dirs) {
		if j.isDir(dir) {
			j.remove(dir)
		}
	}
}

func (j *Journal) inParent(rel string, act func(dir *os.Root, name string) error) error {
	dir, err := nolinks.OpenDir(j.real(path.Dir(rel)))
	if err != nil {
		return err
	}
	defer dir.Close()
	return act(dir, path.Base(rel))
}
