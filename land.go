package exarch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/checkpoint"
	"github.com/exarch-go/exarch/internal/landing"
	"github.com/exarch-go/exarch/internal/namelist"
	"github.com/exarch-go/exarch/internal/phrase"
	"github.com/exarch-go/exarch/internal/session"
	"github.com/exarch-go/exarch/internal/tasks"
)

// LandOptions say how a background task lands.
type LandOptions struct {
	// Force lands work that needs review. It overrules no failure, and answers for no file that runs later.
	Force bool
	// Commit commits the task's change, and none of the user's other work.
	Commit bool
	// Branch commits it on a new branch, which is then checked out. It may also name the one that is.
	Branch string
	// PullRequest commits it on a new branch, which is exarch/NAME unless Branch names it. It then pushes that, and has
	// the user's gh open a pull request with the task's report. If one of those two fails, landing again goes on.
	PullRequest bool
	// Message is the commit's. By default it is what the task was asked.
	Message string

	// Confirm is asked about work that needs review, and about changes to files that run later.
	// If it is nil, the answer is no.
	Confirm func(ctx context.Context, question LandQuestion) bool
	// Progress, which may be nil, is told of each step in a few words.
	Progress func(text string)
	// Watch, which may be nil, is called with each event of the verification, in order, on a goroutine of its own.
	Watch func(event.Event)
}

// A LandQuestion asks whether a task is to land all the same. It is redacted.
type LandQuestion struct {
	Text string
	// Diff is a patch of the files in question. It may be empty.
	Diff string
	// RunsLater says that the question is about files that run later, and not about work that needs review.
	RunsLater bool
}

// A Landing says what has come into the project.
type Landing struct {
	event.Landing
	// Description says all of it in words for the user.
	Description string
}

// A LandError says why a task has not landed. Nothing of the user's has changed.
//
//	Reason       string             // one of the four below
//	Files        []string           // those that conflict, or that run later
//	Verification event.Verification // of the merged result
//	CanResolve   bool               // [Tasks.Resolve] could help
type LandError = session.LandError

// The reasons of a LandError.
const (
	LandConflict    = event.LandConflict
	LandFailed      = event.LandFailed
	LandNeedsReview = event.LandNeedsReview
	LandRunsLater   = event.LandRunsLater
)

// Diff returns a task's changes to the files that it started from, as a patch that `git apply` takes. The task may be
// at work, or have landed. The patch is exact, so it is not redacted, and may hold any bytes.
func (t *Tasks) Diff(ctx context.Context, id string) ([]byte, error) {
	folder, err := t.find(id)
	if err != nil {
		return nil, t.setup.redacted(err)
	}
	const attempts = 10
	var patch []byte
	for range attempts {
		patch, err = patchOf(ctx, folder)
		if !errors.Is(err, landing.ErrChanged) {
			break
		}
	}
	return patch, t.setup.redacted(err)
}

func patchOf(ctx context.Context, folder tasks.Folder) (patch []byte, err error) {
	work, err := landing.WorkOf(ctx, folder)
	if err == nil {
		patch, err = landing.Patch(folder.Project, work.Changes)
	}
	return patch, err
}

// Ignored lists the outermost paths that a task has changed, and that are in no patch and never land.
func (t *Tasks) Ignored(ctx context.Context, id string) ([]string, error) {
	folder, err := t.find(id)
	if err != nil {
		return nil, t.setup.redacted(err)
	}
	paths, err := session.IgnoredPaths(ctx, folder)
	return paths, t.setup.redacted(err)
}

// Land merges a task's work with the project as it is now, verifies the result in a copy, and only then changes the
// project's files, all or none. [Setup.Undo] takes that back, after which the task can land again.
//
// It fails with a *LandError, ErrTaskActive or ErrTaskLanded, among others. If the files have changed and something
// went wrong after that, it returns both a landing and an error.
func (t *Tasks) Land(ctx context.Context, id string, o LandOptions) (*Landing, error) {
	options := session.LandOptions{
		Force:    o.Force,
		Commit:   o.Commit,
		Branch:   o.Branch,
		Message:  o.Message,
		Progress: func(string) {},
		Watch:    orIgnore(o.Watch),
		Env:      t.setup.options.Env,
	}
	if o.Progress != nil {
		options.Progress = o.Progress
	}
	if o.Confirm != nil {
		options.Confirm = func(ctx context.Context, question session.LandQuestion) bool {
			return o.Confirm(ctx, LandQuestion(question))
		}
	}

	var outcome *event.Landing
	onWait := func() { options.Progress("waiting for another landing") }
	err := t.inTurn(ctx, id, onWait, func(setup *session.Setup, folder tasks.Folder) (err error) {
		land := setup.Land
		if o.PullRequest {
			land = setup.LandAsPullRequest
		}
		outcome, err = land(ctx, folder, options)
		return err
	})
	if errors.Is(err, session.ErrLanded) {
		err = ErrTaskLanded
	}
	if outcome == nil {
		return nil, t.setup.redacted(err)
	}
	return &Landing{Landing: *outcome, Description: describeLanding(outcome)}, t.setup.redacted(err)
}

// Resolve is for a task that conflicts with the project, or fails once merged with it. It merges the project's files
// into the task's copy, and sets the task's agent to make the two agree. Wait for the task, and land it again.
func (t *Tasks) Resolve(ctx context.Context, id string) error {
	var message string
	err := t.inTurn(ctx, id, func() {}, func(setup *session.Setup, folder tasks.Folder) error {
		status, err := folder.Stored()
		if err != nil {
			return err
		}
		if status.State == TaskLanded {
			return ErrTaskLanded
		}
		id = folder.ID
		message, err = setup.UpdateTask(ctx, folder)
		return err
	})
	if err != nil {
		return t.setup.redacted(err)
	}
	letter := taskLetter{Version: tasks.Version, Text: message, Updated: true}
	return t.setup.redacted(t.post(ctx, t.store.Folder(id), letter))
}

// unlandedFiles lists the changed files of a task that has not landed, or whose landing has been undone.
func (t *Tasks) unlandedFiles(ctx context.Context, folder tasks.Folder) ([]string, error) {
	if status, err := folder.Stored(); err == nil && status.State == TaskLanded {
		standing := t.setup.inner.LandingStanding(ctx, folder)
		isForgotten := standing == checkpoint.Unknown && status.Undone
		if standing == checkpoint.Undone || standing == checkpoint.PartlyUndone || isForgotten {
			return status.Files, nil
		}
		return nil, nil
	}
	work, err := workIn(ctx, folder)
	if err != nil {
		return nil, err
	}
	return work.Paths(), nil
}

// finishLanding sees to one that was killed. A host may not, since the project's path means the task's copy to it.
func (t *Tasks) finishLanding() error {
	if os.Args[0] == hostProcessName {
		return nil
	}
	return t.setup.inner.FinishLanding(context.Background())
}

// inTurn calls use while it has the project's turn to land and a task's lease. The setup has the task's options.
func (t *Tasks) inTurn(
	ctx context.Context, id string, onWait func(), use func(*session.Setup, tasks.Folder) error,
) error {
	if !initWasCalled.Load() {
		return errNoInit
	}
	folder, err := t.find(id)
	if err != nil {
		return err
	}
	turn, err := t.setup.inner.TakeTurnToLand(ctx, onWait)
	if err != nil {
		return err
	}
	defer turn.Release()
	lease, err := t.claim(ctx, folder)
	defer lease.Release()
	if err != nil {
		return err
	}
	setup, err := t.setupFor(ctx, folder)
	if err != nil {
		return err
	}
	setup.inner.Asker = t.setup.inner.Asker
	return setup.redacted(use(setup.inner, folder))
}

func describeLanding(l *event.Landing) string {
	var text strings.Builder
	verified := map[string]string{
		event.Passed:        "verified with your files",
		event.NoNewFailures: "with no new failures",
		event.NeedsReview:   "though it needs review",
		event.Skipped:       "not verified, since there are no verify commands",
	}
	if len(l.Files) == 0 {
		text.WriteString("Landed, and no file had to change.\n")
	} else {
		fmt.Fprintf(&text, "Landed %s, %s:\n", phrase.Count(len(l.Files), "file"), verified[l.Verification.Status])
		text.WriteString(phrase.Lines(markRemoved(l.Files, l.Removed)))
	}
	if len(l.Merged) > 0 {
		text.WriteString("Merged with your own changes:\n" + phrase.Lines(l.Merged))
	}
	if failing := l.Verification.AlreadyFailing; len(failing) > 0 {
		text.WriteString("Failing, as before:\n" + phrase.Lines(failing))
	}
	if l.Commit != "" {
		fmt.Fprintf(&text, "Committed as %.7s on %s.\n", l.Commit, cmp.Or(l.Branch, "no branch"))
	}
	if l.PullRequest != "" {
		fmt.Fprintf(&text, "Pushed, and opened the pull request %s\n", l.PullRequest)
	}
	if len(l.Ignored) > 0 {
		text.WriteString("Ignored files do not land, and the task had changed these:\n" + phrase.Lines(l.Ignored))
	}
	for _, note := range l.Notes {
		text.WriteString(note + "\n")
	}
	return text.String()
}

// markRemoved puts the files that were removed first, so that a list which is cut short still has them.
func markRemoved(files, removed []string) (marked []string) {
	for _, file := range removed {
		marked = append(marked, file+" (removed)")
	}
	return append(marked, namelist.Without(files, removed)...)
}
