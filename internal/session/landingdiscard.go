package session

import (
	"context"
	"errors"
	"fmt"

	"github.com/exarch-go/exarch/internal/landing"
	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/internal/worktree"
)

// findDiscarded lists the files in which the plan would take away what the user has not committed.
func (a *attempt) findDiscarded(ctx context.Context) (paths []string, err error) {
	if !state.Exists(a.inProject(".git")) {
		return nil, nil
	}
	git := worktree.Git{World: a.Authority.World, Env: a.Authority.Env}
	listed, err := git.Since(ctx, a.folder.Project, "HEAD")
	// Where git cannot run under the task's grant, the task has discarded nothing with it.
	hasUsedGit := a.leftover.HasReset || a.leftover.HasStash()
	if errors.Is(err, worktree.ErrNoCommit) || (err != nil && !hasUsedGit) {
		return nil, context.Cause(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot tell whether the task discards your uncommitted changes: %w", err)
	}
	uncommitted := map[string]worktree.Older{}
	for _, older := range listed {
		uncommitted[older.Path] = older
	}
	// The task's own change is looked at, since the user may have edited the file further.
	byTask := map[string]landing.Change{}
	isRenamed := map[landing.Hash]bool{}
	for _, c := range a.work.Changes {
		byTask[c.Path] = c
		if !c.Before.Exists {
			isRenamed[c.After.Hash] = true
		}
	}

	for _, planned := range a.plan.Changes {
		older, isUncommitted := uncommitted[planned.Path]
		if !isUncommitted || older.Mode == worktree.SubmoduleMode {
			continue
		}
		changes := []landing.Change{planned}
		if c, found := byTask[planned.Path]; found && !c.Before.Same(planned.Before) {
			changes = append(changes, c)
		}
		var isDiscarded bool
		if older.Mode == 0 {
			isDiscarded = a.discardsNewFile(planned, older) && !isRenamed[planned.Before.Hash]
		} else {
			isDiscarded, err = a.discardsEdits(ctx, git, older, changes)
		}
		if err != nil {
			return nil, err
		}
		if isDiscarded {
			paths = append(paths, planned.Path)
		}
	}
	return paths, nil
}

// discardsNewFile is for a file that HEAD lacks. To remove one is ordinary work, unless git seems to have done it.
func (a *attempt) discardsNewFile(c landing.Change, older worktree.Older) bool {
	isStaged := older.Object != ""
	return !c.After.Exists && (a.leftover.HasStash() || (isStaged && a.leftover.HasReset))
}

// discardsEdits is for a file that HEAD has.
func (a *attempt) discardsEdits(
	ctx context.Context, git worktree.Git, older worktree.Older, changes []landing.Change,
) (bool, error) {
	content, err := git.Content(ctx, a.folder.Project, older)
	if err != nil {
		return false, fmt.Errorf("cannot read the committed version of %q: %w", older.Path, err)
	}
	committed := landing.Version(older.Mode, []byte(content))
	for _, c := range changes {
		if discards, err := a.leftover.Discards(c, committed); discards || err != nil {
			return discards, err
		}
	}
	return false, nil
}
