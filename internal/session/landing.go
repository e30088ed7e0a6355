package session

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/checkpoint"
	"github.com/exarch-go/exarch/internal/landing"
	"github.com/exarch-go/exarch/internal/phrase"
	"github.com/exarch-go/exarch/internal/record"
	"github.com/exarch-go/exarch/internal/tasks"
	"github.com/exarch-go/exarch/internal/verdict"
)

// This file takes a background task's work through the steps of landing: merge, verify and ask (landingcheck.go),
// commit (landingcommit.go), and change the user's files (landingapply.go).

// LandOptions say how a task lands. exarch.LandOptions explains the fields.
type LandOptions struct {
	Force, Commit   bool
	Branch, Message string
	Confirm         func(context.Context, LandQuestion) bool
	Progress        func(text string)
	Watch           func(event.Event)
	// Env is the user's whole environment, for the program that signs a commit.
	Env []string

	isForPullRequest bool
}

// A LandQuestion asks whether a task is to land all the same. exarch.LandQuestion explains the fields.
type LandQuestion struct {
	Text, Diff string
	RunsLater  bool
}

// A LandError says why a task has not landed. Nothing of the user's has changed.
type LandError struct {
	// Reason is one of the outcomes of an event.Landing.
	Reason string
	// Files are those that conflict, or that run later.
	Files        []string
	Verification event.Verification
	// CanResolve says that the task's agent could be set to work on it.
	CanResolve bool

	text string
}

// Error gives the reason in words, which are redacted.
func (e *LandError) Error() string { return e.text }

// ErrLanded is for landing a task whose landing is still in effect.
var ErrLanded = errors.New("the task has landed already")

const (
	// verifiedAttempts is how often a landing starts again because any source has changed meanwhile. After that, a
	// change that merges counts as one that the user made just after the landing.
	verifiedAttempts = 3
	maxAttempts      = 8
)

// A lander is one call of Land.
type lander struct {
	*base
	options LandOptions
	folder  tasks.Folder
	status  tasks.Status
	judge   *verdict.Judge

	// started is nil if the task has landed before.
	started  *landing.Base
	work     *landing.Work
	ignored  ignoredWork
	leftover landing.Leftover
	outcome  event.Landing
	// verdict is that of the last merged result that was verified. It is nil if there are no commands.
	verdict *verdict.Result
	// unverified are the sources that the user has changed since that verdict.
	unverified []string
	// warnings say what the user has let land in spite of a doubt.
	warnings []string
	// identity has variables for git.
	identity []string
	// agreed has the questions that have had a yes.
	agreed map[string]bool
}

// Land brings a task's work into the project. The setup has the task's options, in the user's own tree.
// The caller has the project's turn to land, and the task's lease.
func (setup *Setup) Land(ctx context.Context, folder tasks.Folder, options LandOptions) (*event.Landing, error) {
	if setup.Place.Project != folder.Project {
		// The folder that the task was started in has become a repository of its own.
		setup.Place = Place{Dirs: setup.Place.Dirs, Dir: folder.Project, Project: folder.Project}
	}
	b := &base{ID: record.NewID(), Place: setup.Place, setup: setup, noUndo: true, isLanding: true}
	l := &lander{base: b, options: options, folder: folder, agreed: map[string]bool{}}
	l.outcome = event.Landing{Task: folder.ID, Record: l.ID, Verification: event.Verification{Status: event.Skipped}}
	var showing sync.WaitGroup
	defer showing.Wait()
	defer l.close()
	if err := l.open(ctx); err != nil {
		return nil, err
	}
	showing.Go(func() { follow(l.Log, options.Watch) })

	err := l.land(ctx)
	if refusal, ok := errors.AsType[*LandError](err); ok {
		l.outcome.Outcome = refusal.Reason
		l.outcome.Files = refusal.Files
		l.outcome.Notes = []string{refusal.text}
		err = errors.Join(err, setup.recordLanding(folder, l.redactedOutcome()))
		// A landing that has been undone can still be redone, so what is known of it stays.
		if l.status.State != tasks.Landed {
			err = errors.Join(err, l.saveOutcome(""))
		}
	}
	if l.outcome.Outcome == "" {
		l.outcome.Outcome = event.LandAbandoned
		l.outcome.Notes = []string{err.Error()}
	}
	l.reporter()(event.Root, l.redactedOutcome())
	if l.outcome.Outcome != event.Landed {
		return nil, err
	}
	return l.redactedOutcome(), err
}

func (l *lander) redactedOutcome() *event.Landing {
	return l.Log.Gate().Body(&l.outcome).(*event.Landing)
}

func (l *lander) open(ctx context.Context) (err error) {
	l.status, err = l.folder.Stored()
	if err != nil {
		return err
	}
	if l.status.State == tasks.Landed {
		err = l.openUndoneWork(ctx)
	} else {
		err = l.openWork(ctx)
	}
	if err != nil {
		return err
	}
	if len(l.work.Changes) == 0 && l.status.State != tasks.Done {
		return errors.New("the task has changed no file that could land; 'exarch send' has it go on")
	}
	l.judge, err = l.openJudge(ctx)
	if err != nil {
		return err
	}
	l.leaveOutHidden()
	return l.prepareCall(ctx)
}

func (l *lander) openWork(ctx context.Context) error {
	base, err := landing.Open(l.folder)
	if err != nil {
		return err
	}
	l.started = base
	l.work, err = base.KeepWork(ctx)
	if err != nil {
		return err
	}
	l.ignored, err = findIgnoredWork(l.folder, base, l.work)
	if err != nil {
		return err
	}
	l.leftover, err = base.KeepLeftover(l.ignored.edits)
	return err
}

// openUndoneWork lets a task land again, once its landing has been undone.
func (l *lander) openUndoneWork(ctx context.Context) (err error) {
	// A kill may have cut that short.
	if err := l.setup.clearLanded(l.folder); err != nil {
		return err
	}
	if l.setup.LandingStanding(ctx, l.folder) == checkpoint.InEffect {
		return ErrLanded
	}
	l.ignored.paths = readOutcome(l.folder).Landing.Ignored
	l.leftover, err = landing.KeptLeftover(l.folder)
	if err != nil {
		return err
	}
	l.work, err = landing.KeptWork(l.folder)
	if err == nil && len(l.work.Changes) == 0 {
		return ErrLanded
	}
	return err
}

func (b *base) inProject(rel string) string {
	return filepath.Join(b.Place.Project, filepath.FromSlash(rel))
}

func (b *base) mayRead(rel string) bool {
	return b.Authority.World.Stack().Verdict(grant.Read, b.inProject(rel)) == grant.Allow
}

func (b *base) mayWrite(rel string) bool {
	return b.mayRead(rel) && b.Authority.World.Stack().Verdict(grant.Write, b.inProject(rel)) != grant.Deny
}

// leaveOutHidden is for the files that the task's grant hides in the user's tree.
func (l *lander) leaveOutHidden() {
	l.work.Changes = slices.DeleteFunc(l.work.Changes, func(c landing.Change) bool {
		if !l.mayRead(c.Path) && !slices.Contains(l.ignored.paths, c.Path) {
			l.ignored.paths = append(l.ignored.paths, c.Path)
		}
		return !l.mayRead(c.Path)
	})
}

func (l *lander) land(ctx context.Context) (err error) {
	if unresolved := l.work.Unresolved(); len(unresolved) > 0 {
		return l.refuse(event.LandConflict, unresolved, "the task has not resolved its conflicts in:")
	}
	dir := landing.AttemptDir(l.Place.Dirs, l.folder.Project)
	defer func() {
		if !landing.HasJournal(dir) {
			os.RemoveAll(dir)
		}
	}()
	for attempt := 1; attempt <= maxAttempts; attempt++ {
		if err := landing.MakeEmpty(dir); err != nil {
			return err
		}
		err = l.attempt(ctx, dir, attempt <= verifiedAttempts)
		if !errors.Is(err, landing.ErrEdited) || landing.HasJournal(dir) {
			return err
		}
		l.options.Progress("your files have changed meanwhile; merging again")
	}
	return fmt.Errorf("the project kept changing, so nothing has landed: %w", err)
}

// attempt fails with landing.ErrEdited if another is needed.
func (l *lander) attempt(ctx context.Context, dir string, shouldVerify bool) error {
	began, err := landing.Now(ctx, l.Place.Dirs, l.folder.Project)
	if err != nil {
		return err
	}
	changes := l.work.Changes
	if l.started != nil {
		changes = l.started.FollowRenames(l.work, began, l.mayWrite)
	}
	plan, err := landing.Merge(l.folder.Project, changes, dir)
	if err != nil {
		return err
	}
	if len(plan.Conflicts) > 0 {
		return l.refuse(event.LandConflict, plan.Conflicts, "the task's changes conflict with yours in:")
	}
	if len(plan.Changes) == 0 && l.status.State == tasks.Landed {
		return ErrLanded
	}
	commit, err := l.prepareCommit(ctx, changes)
	if err != nil {
		return err
	}

	checked := &attempt{lander: l, began: began, plan: plan, shouldVerify: shouldVerify}
	if err := checked.check(ctx); err != nil {
		return err
	}
	advance, err := checked.commit(ctx, commit)
	if err != nil {
		return err
	}
	if err := checked.checkUnchanged(ctx); err != nil {
		return err
	}
	l.describe(plan, advance)
	return l.apply(ctx, landing.NewJournal(dir, l.folder.ID, l.folder.Project, plan.Changes, advance))
}

func (l *lander) refuse(reason string, files []string, text string) *LandError {
	if len(files) > 0 {
		text += "\n" + listPaths(files)
	}
	canResolve := reason == event.LandConflict || reason == event.LandFailed
	return &LandError{
		Reason:       reason,
		Files:        files,
		Verification: l.redactedOutcome().Verification,
		CanResolve:   canResolve && l.status.State != tasks.Landed,
		text:         l.Log.Gate().Text(text),
	}
}

// listPaths gives some names, each on a line, with no break after the last.
func listPaths(paths []string) string { return strings.TrimSuffix(phrase.Lines(paths), "\n") }
