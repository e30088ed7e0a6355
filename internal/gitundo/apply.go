package gitundo

import (
	"context"
	"errors"
	"slices"

	"github.com/exarch-go/exarch/internal/gitundo/objects"
)

var (
	errGone    = errors.New("the git directory is gone")
	errObjects = errors.New("git no longer has the objects that it needs; fetch them, or copy them from a backup")
)

// An applier carries out the steps for one git directory, and notes in each what became of it.
type applier struct {
	repository
	steps []*Step
	// whole describes each object that the steps mention, if it is there with all that it refers to.
	whole map[string]objects.Object
	// split has the parts of steps that were left while the rest was carried out.
	split []Step
}

// Apply carries out steps, and returns them with Left set in those that it did not. It splits a step that it carried
// out in part. Objects that the steps let go of stay under hidden refs, named by keep, until Forget.
//
// After an error or a kill, calling it again with the same steps finishes the work.
func (g Git) Apply(ctx context.Context, steps []Step, keep string) ([]Step, error) {
	prefix, err := keepRefs(keep)
	if err != nil {
		return nil, err
	}
	steps = slices.Clone(steps)
	var appliers []*applier
	// Linked work trees sort after their common directory. They go first, since a branch stays while a HEAD names it.
	for _, dir := range slices.Backward(Dirs(steps)) {
		a := &applier{}
		for i := range steps {
			step := &steps[i]
			if string(step.GitDir) == dir && !step.Final {
				step.Left = ""
				step.Failed = false
				a.steps = append(a.steps, step)
			}
		}
		if len(a.steps) > 0 {
			a.repository = g.openFor(*a.steps[0])
			appliers = append(appliers, a)
		}
	}

	for _, a := range appliers {
		a.tidy()
		defer a.tidy()
		err := a.apply(ctx, prefix)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if err != nil {
			for _, step := range a.pending() {
				step.fail(err.Error())
			}
		}
	}
	var split []Step
	for _, a := range appliers {
		a.logHead()
		split = append(split, a.split...)
	}
	return append(steps, split...), nil
}

// tidy removes the locks and temporary files of this package, whichever process left them.
func (r repository) tidy() {
	r.dir.Tidy()
	if r.isLinked() {
		r.common.Tidy()
	}
}

// pending returns the steps that have not been left.
func (a *applier) pending() []*Step {
	return slices.DeleteFunc(slices.Clone(a.steps), func(step *Step) bool { return step.Left != "" })
}

// apply returns an error only if it has moved nothing.
func (a *applier) apply(ctx context.Context, keepPrefix string) error {
	if !a.exists() {
		return errGone
	}
	a.moveRefs(isRepair)
	if err := a.keepObjects(ctx, keepPrefix); err != nil {
		return err
	}
	a.moveRefs(isHead)
	a.moveRefs(func(step *Step) bool { return step.Index == nil && !isRepair(step) && !isHead(step) })
	a.dropStrayLogs()
	for _, step := range a.pending() {
		if step.Index == nil {
			continue
		}
		if err := a.moveEntries(step); err != nil {
			step.fail(err.Error())
		}
	}
	return nil
}
