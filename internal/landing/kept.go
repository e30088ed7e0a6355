package landing

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/internal/tasks"
)

// This file has what outlives a task's copy, until the task is dropped.

// KeptDir has what is kept of a task's landing.
func KeptDir(folder tasks.Folder) string { return filepath.Join(folder.Private, "landing") }

func workDir(folder tasks.Folder) string { return filepath.Join(KeptDir(folder), "work") }

// KeepWork is Work, with both sides of each change stored, so that it needs neither the task's tree nor its base.
func (b *Base) KeepWork(ctx context.Context) (*Work, error) {
	if err := b.recoverUpdate(); err != nil {
		return nil, err
	}
	work, err := b.Work(ctx)
	if err != nil {
		return nil, err
	}
	dir := workDir(b.folder)
	if err := MakeEmpty(dir); err != nil {
		return nil, err
	}
	pack := newPack(dir)
	defer pack.close()
	for i := range work.Changes {
		change := &work.Changes[i]
		for _, side := range []*File{&change.Before, &change.After} {
			*side, err = pack.put(*side)
			if err != nil {
				return nil, fmt.Errorf("cannot store %q: %w", change.Path, err)
			}
		}
	}
	if err := syncDir(dir); err != nil {
		return nil, err
	}
	return work, writeList(manifestPath(dir), work)
}

// KeptWork returns what KeepWork last stored.
func KeptWork(folder tasks.Folder) (*Work, error) {
	dir := workDir(folder)
	work := &Work{}
	err := readList(manifestPath(dir), work)
	for i := range work.Changes {
		work.Changes[i].Before.packDir = dir
		work.Changes[i].After.packDir = dir
	}
	return work, err
}

// WorkOf returns the work of a task in any state. It needs no lease.
func WorkOf(ctx context.Context, folder tasks.Folder) (work *Work, err error) {
	base, err := Open(folder)
	if err == nil {
		work, err = base.Work(ctx)
	}
	// The status comes last, since a copy that is being removed would seem to be full of changes.
	if status, _ := folder.Stored(); status.State == tasks.Landed {
		return KeptWork(folder)
	}
	return work, err
}

// MakeEmpty makes a private directory, or empties it.
func MakeEmpty(dir string) error {
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	return os.MkdirAll(dir, 0o700)
}

// Retire is for a task that has landed. It removes the bases of all such tasks, but for the project's newest base,
// with which the next task starts quickly.
func Retire(folder tasks.Folder) error {
	mark := func(private string) string { return filepath.Join(baseDir(private), "retired") }
	if err := os.WriteFile(mark(folder.Private), nil, 0o600); err != nil {
		return unlessAbsent(err)
	}
	newest := newestBase(folder)
	var err error
	for _, private := range siblings(folder) {
		if baseDir(private) != newest && state.Exists(mark(private)) {
			err = errors.Join(err, os.RemoveAll(baseDir(private)))
		}
	}
	return err
}
