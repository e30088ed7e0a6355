package exarch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/landing"
	"github.com/exarch-go/exarch/internal/pause"
	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/internal/tasks"
	"github.com/exarch-go/exarch/internal/verdict"
)

// This file tries one task in several ways, and has each attempt's host run it under the others' tests.

const maxAttempts = 20

// StartAttempts is Start for count tries at the same task, each in a copy of its own. They take the models in turn, or
// all have the setup's if there are none, and one limit on a task's spending covers them all. Once all have ended, each
// status has its Attempt's Rank. Either all start, or none.
func (t *Tasks) StartAttempts(ctx context.Context, request TaskRequest, count int, models ...string) ([]string, error) {
	if count < 1 || count > maxAttempts {
		return nil, fmt.Errorf("--attempts must be from 1 to %d", maxAttempts)
	}
	if len(models) > count {
		return nil, fmt.Errorf("%d models need as many attempts; give --attempts %[1]d", len(models))
	}
	letter, err := letterOf(request.Message)
	if err != nil {
		return nil, t.setup.redacted(err)
	}
	var all []newTask
	for i := range count {
		setup, err := t.setupWithModel(ctx, models, i)
		if err != nil {
			return nil, err
		}
		task, err := t.prepare(ctx, setup, request)
		if err != nil {
			return nil, setup.redacted(err)
		}
		all = append(all, task)
	}

	ids := groupAttempts(all)
	if err := t.start(ctx, all, letter); err != nil {
		return nil, t.setup.redacted(err)
	}
	return ids, nil
}

func (t *Tasks) setupWithModel(ctx context.Context, models []string, attempt int) (*Setup, error) {
	if len(models) == 0 {
		return t.setup, nil
	}
	options := t.setup.options
	options.Model = models[attempt%len(models)]
	return Resolve(ctx, options)
}

// groupAttempts tells each of several requests of the others, and returns the ids.
func groupAttempts(all []newTask) (ids []string) {
	for _, task := range all {
		ids = append(ids, task.First.ID)
	}
	if len(all) == 1 {
		return ids
	}
	for i := range all {
		first := &all[i].First
		first.Name += fmt.Sprintf("-%d", i+1)
		first.Attempt = &Attempt{Group: ids[0], IDs: ids, Number: i + 1, Of: len(all), Untried: true}
	}
	return ids
}

// spendingDir has the ledger that some attempts share.
func spendingDir(store tasks.Store, attempt *Attempt) string {
	return filepath.Join(store.Dir(), ".attempts", attempt.Group)
}

// shareSpending is called before each run. The attempts share a limit for the work that they were started with.
func (h *taskHost) shareSpending() {
	spending := h.session.inner.Spending
	if attempt := h.progress.keeper.Status().Attempt; attempt != nil && !attempt.HasEnded {
		spending.ShareTasks(spendingDir(h.setup.Tasks().store, attempt))
	} else {
		spending.StopSharing()
	}
}

// isWorthComparing reports whether the host should stay after some work, to try the other attempts' tests on it.
func (h *taskHost) isWorthComparing(end event.End) bool {
	isAttempt := h.progress.keeper.Status().Attempt != nil
	return isAttempt && h.openErr == nil && (end.Stop.IsFinished() || end.Stop == event.StopUnverified)
}

// compare waits for the other attempts to end, and runs their new tests. It stops once the task is active again.
func (h *taskHost) compare(ctx context.Context) {
	defer h.releaseHold()
	var passes, fails []string
	try := func(*Session) (err error) {
		passes, fails, err = h.tryRivals(ctx)
		return err
	}
	err := ErrBusy
	for errors.Is(err, ErrBusy) && pause.For(ctx, 2*taskPoll) == nil {
		if !h.hasActiveRival() {
			err = h.exclusively(ctx, try)
		}
	}
	if err != nil && ctx.Err() == nil {
		h.progress.warn("the other attempts' tests could not be tried: " + err.Error())
	}

	h.mu.Lock()
	defer h.mu.Unlock()
	if ctx.Err() != nil {
		return
	}
	h.progress.set(func(s *tasks.Status) {
		s.ChangeAttempt(func(a *Attempt) {
			a.Passes = passes
			a.Fails = fails
			a.Untried = err != nil
			a.Comparing = false
		})
	})
}

func (h *taskHost) rivals() (folders []tasks.Folder) {
	for _, id := range h.progress.keeper.Status().Attempt.IDs {
		if id != h.folder.ID {
			folders = append(folders, h.setup.Tasks().store.Folder(id))
		}
	}
	return folders
}

func (h *taskHost) hasActiveRival() bool {
	const longestStart = time.Minute
	mayBeStarting := time.Since(h.progress.keeper.Status().Started) < longestStart
	return slices.ContainsFunc(h.rivals(), func(folder tasks.Folder) bool {
		status, err := folder.Status()
		isStarting := errors.Is(err, fs.ErrNotExist) && state.Exists(folder.Private) && mayBeStarting
		return status.State.IsActive() || isStarting
	})
}

func (h *taskHost) tryRivals(ctx context.Context) (passes, fails []string, err error) {
	// The attempts take turns, since their tests may all want one port or database.
	ledger := spendingDir(h.setup.Tasks().store, h.progress.keeper.Status().Attempt)
	turn, err := state.File{Path: filepath.Join(ledger, "comparing")}.Lock(ctx)
	if err != nil {
		return nil, nil, err
	}
	defer turn.Release()

	for _, folder := range h.rivals() {
		rival, err := rivalIn(ctx, folder)
		if err != nil {
			continue // it has been dropped or landed
		}
		passed, failed, err := h.session.inner.Tasks.Agent().TryRival(ctx, rival)
		if err != nil {
			return nil, nil, err
		}
		for _, name := range passed {
			passes = append(passes, h.setup.Redact(name))
		}
		for _, name := range failed {
			fails = append(fails, h.setup.Redact(name))
		}
	}
	return passes, fails, nil
}

func rivalIn(ctx context.Context, folder tasks.Folder) (rival verdict.Rival, err error) {
	status, err := folder.Status()
	if err != nil || status.State == TaskLanded {
		return rival, err
	}
	work, err := workIn(ctx, folder)
	if err != nil {
		return rival, err
	}
	rival.Verification = status.Verification
	for _, change := range work.Changes {
		rival.Changes = append(rival.Changes, change.After.Edit(change.Path))
	}
	return rival, nil
}

// workIn returns what a task has changed so far.
func workIn(ctx context.Context, folder tasks.Folder) (*landing.Work, error) {
	base, err := landing.Open(folder)
	if err != nil {
		return nil, err
	}
	return base.Work(ctx)
}
