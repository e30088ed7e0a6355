package exarch

import (
	"context"
	"slices"
)

// AddDir adds a directory to the task's grant for good, as Authority.AddDirs would have at its start. Since a grant
// never widens in place, the task's process is ended and started again. That fails with ErrTaskActive during work.
func (a *Attachment) AddDir(ctx context.Context, dir string) error {
	if err := a.storeDir(ctx, dir); err != nil {
		return a.tasks.setup.redacted(err)
	}
	_, err := callLook.on(ctx, a, nothing{}, nil)
	return err
}

func (a *Attachment) storeDir(ctx context.Context, dir string) error {
	if a.State().IsReadOnly() {
		return ErrTaskLanded
	}
	dir = a.tasks.setup.Place().Abs(dir)

	// A task whose stored grant cannot be opened could never go on.
	trial, err := a.tasks.setupFor(ctx, a.folder)
	if err != nil {
		return err
	}
	trial.inner.Authority.AddDirs = append(slices.Clone(trial.inner.Authority.AddDirs), dir)
	_, checkRest, err := trial.inner.CheckTask(ctx)
	if err == nil {
		err = checkRest()
	}
	if err != nil {
		return err
	}

	lease, err := a.tasks.claim(ctx, a.folder)
	defer lease.Release()
	if err != nil {
		return err
	}
	var stored storedRequest
	if err := a.folder.Request().Read(&stored); err != nil {
		return err
	}
	stored.Options.Authority.AddDirs = append(stored.Options.Authority.AddDirs, dir)
	return a.folder.Request().Write(stored)
}
