package landing

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"

	"github.com/exarch-go/exarch/internal/nolinks"
	"github.com/exarch-go/exarch/internal/walk"
)

// Recover brings the tree wholly to before the changes or after them, from wherever they stopped, and removes the
// spare files. It may be cut short and called again.
func (j *Journal) Recover() error {
	var gitErr error
	if j.Phase == swapping && j.Git != nil {
		j.Git.Tidy()
		if j.Git.HasBegun() {
			gitErr = j.Git.Run()
			if err := j.enter(applied); err != nil {
				return err
			}
		}
	}
	if j.Phase == swapping {
		if err := j.goBack(); err != nil {
			return fmt.Errorf("%s is left half changed, until the next command can put it back: %w", j.Root, err)
		}
	}
	return errors.Join(gitErr, j.clearUp())
}

// goBack takes the steps in the opposite order to swapAll.
func (j *Journal) goBack() (err error) {
	for _, s := range j.Steps {
		switch {
		case s.After.Exists && s.Before.Exists:
			err = errors.Join(err, j.takeBackEdit(s))
		case s.After.Exists:
			err = errors.Join(err, j.takeBackNew(s))
		}
	}
	j.removeEmpty(j.NewDirs)
	for _, s := range j.Steps {
		if !s.After.Exists && j.exists(s.Spare) {
			err = errors.Join(err, j.putBack(s.Spare, s.Path))
		}
	}
	if err != nil {
		return err
	}
	return j.enter(untouched)
}

func (j *Journal) takeBackEdit(s step) error {
	if err := j.finishExchange(s); err != nil {
		return err
	}
	if !j.exists(s.Spare) || j.holds(s.Spare, s.After) {
		return nil
	}
	if j.holds(s.Path, s.After) {
		if err := j.exchange(s); err != nil || j.holds(s.Spare, s.After) {
			return err
		}
	}
	return j.absorb(s, s.After)
}

// takeBackNew leaves a file that the user has edited since.
func (j *Journal) takeBackNew(s step) error {
	if !j.exists(s.Spare) && j.holds(s.Path, s.After) {
		if err := j.move(s.Path, s.Spare); err != nil {
			return err
		}
	}
	if j.exists(s.spareDir()) {
		return j.putBack(s.spareDir(), s.Path)
	}
	return nil
}

// putBack moves something of the user's to a path or, if that has been taken, beside it.
func (j *Journal) putBack(spare, rel string) error {
	err := j.makeParents(rel)
	if err == nil {
		err = j.move(spare, rel)
	}
	if errors.Is(err, fs.ErrExist) || nolinks.IsAbsent(err) {
		return j.keep(spare, rel)
	}
	return err
}

// keep gives a spare file a name that lasts, and that says what it was.
func (j *Journal) keep(spare, rel string) error {
	kept := path.Join(path.Dir(spare), fmt.Sprintf("%.50s.yours%s", path.Base(rel), path.Base(spare)))
	j.Kept = append(j.Kept, kept)
	return j.move(spare, kept)
}

// absorb is for when both the file and its spare have changed from some version. It merges the spare into the file.
func (j *Journal) absorb(s step, common File) error {
	now, nowErr := look(j.real(s.Path))
	spare, spareErr := look(j.real(s.Spare))
	merged, isClean, err := merge(merger, common, now, spare)
	if errors.Join(nowErr, spareErr, err) != nil || !isClean || !merged.Exists {
		return j.keep(s.Spare, s.Path)
	}
	if err := j.remove(s.spareDir()); err != nil {
		return err
	}
	if err := j.write(s.spareDir(), merged, s.Path); err != nil {
		return err
	}
	if err := nolinks.Rename(j.real(s.spareDir()), j.real(s.Path)); err != nil {
		return err
	}
	return j.remove(s.Spare)
}

// clearUp removes the spare files, and the directories that the changes have emptied.
func (j *Journal) clearUp() (err error) {
	for _, s := range j.Steps {
		// A program that had the old file open may have written to it since it was checked.
		if j.IsApplied() && s.Before.Exists && j.exists(s.Spare) && !j.holds(s.Spare, s.Before) {
			err = errors.Join(err, j.absorb(s, s.Before))
			continue
		}
		err = errors.Join(err, j.remove(s.Spare))
		if j.exists(s.spareDir()) {
			err = errors.Join(err, j.inParent(s.spareDir(), (*os.Root).RemoveAll))
		}
	}
	for _, s := range j.Steps {
		if j.IsApplied() && !s.After.Exists {
			j.removeEmpty(walk.Parents(s.Path))
		}
	}
	return err
}
