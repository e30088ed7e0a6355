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
	case v == nil && (a.status.State == tasks.Failed || a.status.State == tasks.Stopped):
		return "the task did not finish, and there are no verify commands to judge it by"
	}
	return ""
}

func (a *attempt) askAboutDoubts(ctx context.Context) error {
	doubt := a.doubt()
	a.outcome.Overruled = doubt != ""
	if doubt == "" || a.options.Force {
		return nil
	}
	var tests []string
	if a.verdict != nil {
		tests = a.verdict.TestFiles
	}
	text := "The merged result needs review: " + doubt + "."
	isAgreed, err := a.ask(ctx, text, func(path string) bool { return slices.Contains(tests, path) })
	if err != nil || isAgreed {
		return err
	}
	a.outcome.Overruled = false
	return a.refuse(event.LandNeedsReview, nil, "the merged result needs review: "+doubt)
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
	isAgreed, err := a.ask(ctx, text, func(path string) bool { return slices.Contains(paths, path) })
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

// ask shows some of the plan's changes with a question. One that has had a yes is not asked again.
func (a *attempt) ask(ctx context.Context, text string, isShown func(path string) bool) (bool, error) {
	shown := slices.DeleteFunc(slices.Clone(a.plan.Changes), func(c landing.Change) bool { return !isShown(c.Path) })
	patch, err := landing.Readable(shown)
	if err != nil || a.options.Confirm == nil {
		return false, err
	}
	question := strings.Join([]string{text, string(patch)}, "\n")
	if !a.agreed[question] {
		gate := a.Log.Gate()
		a.agreed[question] = a.options.Confirm(ctx, gate.Text(text), gate.Text(string(patch)))
	}
	return a.agreed[question], context.Cause(ctx)
}
