package session

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/checkpoint"
	"github.com/exarch-go/exarch/internal/gitundo"
	"github.com/exarch-go/exarch/internal/landing"
	"github.com/exarch-go/exarch/internal/nolinks"
	"github.com/exarch-go/exarch/internal/record"
	"github.com/exarch-go/exarch/internal/state"
	"github.com/exarch-go/exarch/internal/tasks"
	"github.com/exarch-go/exarch/internal/workspace"
	"github.com/exarch-go/exarch/sandbox"
	"github.com/exarch-go/exarch/sandbox/guard"
)

// This file changes the user's files for a landing, and notes that the task has landed.

// A storedOutcome is how a task's last landing ended, or is about to.
type storedOutcome struct {
	Version int           `json:"version"`
	Landing event.Landing `json:"landing"`
	// Checkpoint names what undo knows the landing by.
	Checkpoint string `json:"checkpoint,omitempty"`
	// IsForPullRequest says that the commit's branch was made to be pushed.
	IsForPullRequest bool `json:"for_pull_request,omitempty"`
}

func outcomeFile(folder tasks.Folder) state.File {
	return state.File{Path: filepath.Join(landing.KeptDir(folder), "outcome.json"), Version: tasks.Version}
}

// readOutcome returns the zero one if there is none.
func readOutcome(folder tasks.Folder) (stored storedOutcome) {
	outcomeFile(folder).Read(&stored)
	return stored
}

func (l *lander) saveOutcome(checkpoint string) error {
	stored := storedOutcome{Version: tasks.Version, Landing: *l.redactedOutcome(), Checkpoint: checkpoint}
	stored.IsForPullRequest = l.options.isForPullRequest
	return outcomeFile(l.folder).Write(stored)
}

// describe fills in the outcome, as it will be if a plan is applied.
func (l *lander) describe(plan *landing.Plan, advance *gitundo.Advance) {
	o := &l.outcome
	planned := &landing.Work{Changes: plan.Changes}
	o.Files = planned.Paths()
	o.Removed = planned.Removed()
	o.Merged = plan.Merged
	o.Ignored = l.ignored.paths
	o.Notes = slices.Concat(l.leftoverNotes(), l.ignored.notes(plan), l.warnings)
	if l.status.Stop == event.StopUnverified {
		o.Notes = append(o.Notes, "The task's own verification had failed.")
	} else if l.status.State == tasks.Failed || l.status.State == tasks.Stopped {
		o.Notes = append(o.Notes, "The task had not finished, so its work may be incomplete.")
	}
	if len(l.unverified) > 0 {
		o.Notes = append(o.Notes, fmt.Sprintf("You kept changing %s, so your last edits are not verified with it.",
			checkpoint.Some(l.unverified)))
	}
	if advance != nil {
		o.Commit = advance.Commit
		o.Branch, _ = strings.CutPrefix(strings.TrimPrefix(advance.Ref, "HEAD"), "refs/heads/")
	}
}

// apply is not interrupted once it has begun.
func (l *lander) apply(ctx context.Context, journal *landing.Journal) error {
	dismiss, err := startFinisher(l.Place.Dirs, l.folder)
	if err != nil {
		return fmt.Errorf("cannot start the process that would finish a landing which is killed: %w", err)
	}
	defer dismiss()
	held, err := landing.HoldFiles(ctx, l.Place.Dirs, l.folder.Project)
	if err != nil {
		return err
	}
	defer held.Release()

	err = l.setup.withOwnCheckpoints(func(checkpoints *checkpoint.Tracker) error {
		return l.applyForUndo(ctx, journal, checkpoints)
	})
	for _, kept := range journal.Kept {
		l.options.Progress(fmt.Sprintf("an edit that you made just then did not merge, and is in %q", kept))
	}
	if !journal.IsApplied() {
		return errors.Join(err, journal.Close())
	}
	l.outcome.Outcome = event.Landed
	if markErr := l.setup.markLanded(l.folder); markErr != nil {
		return errors.Join(err, markErr)
	}
	err = errors.Join(err, journal.Close())
	held.Release()
	return errors.Join(err, l.setup.clearLanded(l.folder))
}

// applyForUndo tells undo of each path before the journal changes any.
func (l *lander) applyForUndo(ctx context.Context, journal *landing.Journal, checkpoints *checkpoint.Tracker) error {
	id, err := checkpoints.BeginTask(landingTitle + l.status.Name)
	if err != nil {
		return err
	}
	if err := errors.Join(checkpoints.Wait(ctx), l.saveOutcome(id)); err != nil {
		return err
	}
	for _, real := range journal.Touched() {
		write := sandbox.Write{Kind: sandbox.Create, Path: real}
		if _, err := nolinks.Lstat(real); err == nil {
			write.Kind = sandbox.Remove
		}
		done, err := checkpoints.BeforeWrite(write)
		if err != nil {
			return err
		}
		if done != nil {
			defer done()
		}
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return l.Authority.World.Watch.Accept(l.folder.Project, journal.Apply)
}

// withOwnCheckpoints opens the project's checkpoints with the user's own authority.
func (s *Setup) withOwnCheckpoints(use func(*checkpoint.Tracker) error) error {
	own := guard.Own(nil)
	defer own.Close()
	options := s.Place.workspaceOptions(own)
	_, options.Session.GitDirs = grant.FindProject(s.Place.Project, s.Place.Home)
	ws := workspace.New(options)
	err := use(ws.Checkpoints)
	return errors.Join(err, ws.Close())
}

// LandingStanding says whether a task's landing has been undone.
func (s *Setup) LandingStanding(ctx context.Context, folder tasks.Folder) (standing checkpoint.Standing) {
	s.withCheckpoints(func(checkpoints *checkpoint.Tracker) (err error) {
		standing, err = checkpoints.StandingOf(ctx, readOutcome(folder).Checkpoint)
		return err
	})
	return standing
}

// markLanded is for whoever holds the lease of a task whose work the project has.
func (s *Setup) markLanded(folder tasks.Folder) error {
	status, err := folder.Stored()
	if err != nil {
		return err
	}
	outcome := readOutcome(folder).Landing
	outcome.Outcome = event.Landed
	if err := s.recordLanding(folder, &outcome); err != nil {
		return err
	}
	attempt := status.Attempt
	status.Begin(tasks.Landed, "")
	status.Attempt = attempt // it keeps its rank
	status.Stop = event.StopDone
	status.Verification = outcome.Verification
	status.Files = outcome.Files
	if !needsCopy(folder) {
		status.Disk = 0
	}
	describeStanding(&status, checkpoint.InEffect, outcome.Commit)
	return folder.Save(status)
}

// clearLanded removes what a task that has landed no longer needs.
func (s *Setup) clearLanded(folder tasks.Folder) error {
	if needsCopy(folder) {
		return landing.Retire(folder)
	}
	return errors.Join(s.RemoveTaskCopy(folder), landing.Retire(folder))
}

// needsCopy reports whether the copy of a task that has landed may have work which is nowhere else.
func needsCopy(folder tasks.Folder) bool {
	left, err := landing.KeptLeftover(folder)
	return left.NeedsCopy || err != nil
}

// recordLanding adds to the task's own record, unless the user has removed that.
func (s *Setup) recordLanding(folder tasks.Folder, outcome event.Body) error {
	log, _, err := record.Open(s.Place.Sessions().Dir(folder.ID), s.Gate)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	_, err = log.Append(event.Root, outcome)
	return errors.Join(err, log.Close())
}
