package session

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/checkpoint"
	"github.com/exarch-go/exarch/internal/landing"
	"github.com/exarch-go/exarch/internal/tasks"
	"github.com/exarch-go/exarch/internal/verdict"
)

// This file decides whether a merged result may land.

// An attempt is one merge of a task's work with the user's tree.
type attempt struct {
	*lander
	began *landing.Moment
	plan  *landing.Plan
	// shouldVerify is false once the user's tree has changed too often. The last verdict then stands.
	shouldVerify bool
}

// check verifies the plan, and gets the user's yes for whatever needs one.
func (a *attempt) check(ctx context.Context) error {
	if len(a.plan.Changes) == 0 {
		return nil
	}
	if (a.shouldVerify || a.verdict == nil) && len(a.judge.Commands()) > 0 {
		if err := a.verify(ctx); err != nil {
			return err
		}
	}
	if a.verdict != nil && a.verdict.Status == event.Failed {
		return a.refuse(event.LandFailed, nil, a.describeFailure())
	}
	if err := a.askAboutDoubts(ctx); err != nil {
		return err
	}
	return a.askAboutRunsLater(ctx)
}

func (a *attempt) verify(ctx context.Context) (err error) {
	var changes []verdict.Change
	for _, c := range a.plan.Changes {
		changes = append(changes, verdict.Change{Back: c.Before.Edit(c.Path), Forward: c.After.Edit(c.Path)})
	}
	a.options.Progress("verifying the merged result in a copy")
	a.verdict, err = a.judge.VerifyChanges(ctx, changes, a.ignored.installed(a.work))
	if err != nil {
		return err
	}
	a.outcome.Verification = a.verdict.Verification
	// A verdict on a tree that has changed, good or bad, is worth no question.
	return a.checkUnchanged(ctx)
}

// checkUnchanged fails if the attempt's verdict is not of the user's tree as it is now.
func (a *attempt) checkUnchanged(ctx context.Context) error {
	if a.verdict == nil || !a.shouldVerify {
		return nil
	}
	changed, err := a.began.ChangedSince(ctx)
	a.unverified = changed
	if err == nil && len(changed) > 0 {
		return fmt.Errorf("%s: %w", checkpoint.Some(changed), landing.ErrEdited)
	}
	return err
}

func (a *attempt) describeFailure() string {
	v := a.verdict
	text := fmt.Sprintf("merged with your files, the task fails `%s`", v.Failure.Command)
	if names := slices.DeleteFunc(slices.Clone(v.NewFailures), a.isCommand); len(names) > 0 {
		text += "\nnew failures:\n" + listPaths(names)
	}
	if len(v.NewFailures) == 0 && len(v.AlreadyFailing) > 0 {
		text += "\nwhich has to pass, though your own files fail too:\n" + listPaths(v.AlreadyFailing)
	}
	for _, doubt := range v.Doubts {
		text += "\n" + doubt
	}
	if len(a.ignored.paths) > 0 {
		text += "\nignored files do not land, and the task has changed these:\n" + listPaths(a.ignored.paths)
	}
	if a.status.State == tasks.Landed {
		text += "\nit has landed before, so any packages that it installed are no longer there to verify it with; " +
			"'exarch undo --redo' brings that landing back"
	}
	return text
}

func (a *attempt) isCommand(name string) bool { return slices.Contains(a.judge.Commands(), name) }

// doubt says why a person must look before the work lands, or is "".
func (a *attempt) doubt() string {
	switch v := a.verdict; {
	case v != nil && v.Status == event.NeedsReview && !v.Accepted:
		return v.Reason()
	case a.status.Stop == event.StopNeedsReview && a.status.Verification.Status == event.NeedsReview:
		return "when the task ended, " + a.status.Error
	case v == nil && a.status.Stop == event.StopUnverified:
		return "the task's own verification failed, and there are no verify commands to judge it by now"
	case v == nil && (a.status.State == tasks.Failed || a.status.State == tasks.Stopped):
		return "the task did not finish, and there are no verify commands to judge it by"
	}
	return ""
}

// maskedFailures lists the tests that the task was seen to break, and that the landing's baseline seems to excuse.
func (a *attempt) maskedFailures() []string {
	if a.verdict == nil || len(a.verdict.AlreadyFailing) == 0 {
		return nil
	}
	excused := a.verdict.AlreadyFailing
	// A command that fails as a whole names no test, and so may hide any.
	hidesAny := slices.ContainsFunc(excused, a.isCommand)
	return slices.DeleteFunc(slices.Clone(a.status.Verification.NewFailures), func(name string) bool {
		return !hidesAny && !a.isCommand(name) && !slices.Contains(excused, name)
	})
}

func (a *attempt) askAboutDoubts(ctx context.Context) error {
	discarded, err := a.findDiscarded(ctx)
	if err != nil {
		return err
	}
	var doubts []string
	a.warnings = nil
	if doubt := a.doubt(); doubt != "" {
		doubts = append(doubts, doubt+".")
	}
	if masked := a.maskedFailures(); len(masked) > 0 {
		doubts = append(doubts, "these newly failed when the task ended, and that your own files fail too "+
			"may have another cause:\n"+listPaths(masked))
		a.warnings = append(a.warnings, "The task's own verdict had these as new failures:\n"+listPaths(masked))
	}
	if len(discarded) > 0 {
		doubts = append(doubts, "the task has discarded changes of yours that are not committed, as git stash or "+
			"git checkout does, and you would lose them in:\n"+listPaths(discarded))
		a.warnings = append(a.warnings, "Your uncommitted changes to these are gone; 'exarch undo' brings them back:\n"+
			listPaths(discarded))
	}
	a.outcome.Overruled = len(doubts) > 0
	if len(doubts) == 0 || a.options.Force {
		return nil
	}

	shown := discarded
	if a.verdict != nil {
		shown = slices.Concat(shown, a.verdict.TestFiles)
	}
	why := strings.Join(doubts, "\nAlso, ")
	isAgreed, err := a.ask(ctx, LandQuestion{Text: "The merged result needs review: " + why}, shown)
	if err != nil || isAgreed {
		return err
	}
	a.outcome.Overruled = false
	return a.refuse(event.LandNeedsReview, nil, "the merged result needs review: "+why)
}

// askAboutRunsLater is not answered by Force.
func (a *attempt) askAboutRunsLater(ctx context.Context) error {
	watch := a.Authority.World.Watch
	var paths []string
	for _, c := range a.plan.Changes {
		if real := a.inProject(c.Path); watch.Covers(real) || watch.Touches(real) {
			paths = append(paths, c.Path)
		}
	}
	if len(paths) == 0 {
		return nil
	}
	text := "The task changes what runs later, outside the sandbox:\n" + listPaths(paths)
	isAgreed, err := a.ask(ctx, LandQuestion{Text: text, RunsLater: true}, paths)
	if err != nil {
		return err
	}
	if !isAgreed {
		const why = "the task changes what runs later, outside the sandbox, and that needs a yes at a terminal:"
		return a.refuse(event.LandRunsLater, paths, why)
	}
	a.outcome.RunsLater = paths
	return nil
}

// ask shows the plan's changes to some paths with a question. One that has had a yes is not asked again.
func (a *attempt) ask(ctx context.Context, question LandQuestion, paths []string) (bool, error) {
	isHidden := func(c landing.Change) bool { return !slices.Contains(paths, c.Path) }
	patch, err := landing.Readable(slices.DeleteFunc(slices.Clone(a.plan.Changes), isHidden))
	if err != nil || a.options.Confirm == nil {
		return false, err
	}
	key := question.Text + "\n" + string(patch)
	if !a.agreed[key] {
		question.Text = a.Log.Gate().Text(question.Text)
		question.Diff = a.Log.Gate().Text(string(patch))
		a.agreed[key] = a.options.Confirm(ctx, question)
	}
	return a.agreed[key], context.Cause(ctx)
}
