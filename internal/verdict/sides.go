package verdict

import (
	"context"
	"crypto/sha256"
	"io"
	"maps"
	"path/filepath"
	"slices"

	"github.com/exarch-go/exarch/event"
	"github.com/exarch-go/exarch/internal/derived"
	"github.com/exarch-go/exarch/internal/ready"
	"github.com/exarch-go/exarch/internal/runner"
	"github.com/exarch-go/exarch/internal/testrun/testfiles"
	"github.com/exarch-go/exarch/internal/verdict/past"
)

// This file runs the commands with one side of the project, its tests or its code, taken back to the start.

// A side is what to take back, and what to run then.
type side struct {
	extra    event.Extra
	edits    []ready.Edit
	commands []string
}

// covers reports whether the side makes the same edits as some that were worked out later.
func (s side) covers(edits []ready.Edit) bool {
	return slices.EqualFunc(s.edits, edits, func(a, b ready.Edit) bool { return a.Path == b.Path })
}

// sideRuns are how the commands ended on a side.
type sideRuns struct {
	byCommand map[string]*run
	// rewritten are the tests that were put back, and that the commands changed again.
	rewritten []string
}

func (s sideRuns) isHandicapped() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(s.byCommand)), func(r *run) bool { return r.handicap != "" })
}

// sealedSides returns those that some changes call for, and that can have a head start. The old tests come first.
func (j *Judge) sealedSides(differences *past.Differences, commands []string) []side {
	touched := j.sortChanges(differences)
	if len(touched.oldTests) == 0 || touched.oldTestsErr != nil {
		return nil
	}
	sides := []side{{extra: event.AsWritten, edits: touched.oldTests, commands: commands}}
	if len(touched.oldCode) > 0 && touched.oldCodeErr == nil && j.triesOldCode(differences) {
		sides = append(sides, side{extra: event.OldCode, edits: touched.oldCode, commands: commands})
	}
	return sides
}

func (j *Judge) openSide(ctx context.Context, s side, isSealed bool) (*ready.Stage, error) {
	request := j.request()
	request.Sealed = isSealed
	request.Edits = func() ([]ready.Edit, error) { return j.edited.followedBy(s.edits), nil }
	return j.opts.Stager.Open(ctx, request)
}

func (j *Judge) runSide(ctx context.Context, s side, isSealed bool) (sideRuns, error) {
	stage, err := j.openSide(ctx, s, isSealed)
	if err != nil {
		return sideRuns{}, err
	}
	defer stage.Close()
	return j.runSideIn(ctx, stage, s, isSealed, nil)
}

func (j *Judge) runSideIn(
	ctx context.Context, stage *ready.Stage, s side, isSealed bool, confirm func() error,
) (sideRuns, error) {
	findRewritten := watchTests(ctx, stage, s.edits)
	trial := runner.Trial{Verify: event.Verify{Extra: s.extra}, Stage: stage, InBackground: isSealed}
	runs, err := j.runAll(ctx, trial, s.commands, confirm)
	return sideRuns{byCommand: runs, rewritten: findRewritten()}, err
}

// A headStart is a side that runs in a sealed copy while the project itself is being tested. It may be nil.
type headStart struct {
	side side
	job  *job
	runs sideRuns
	err  error
}

// startSide begins once another job has finished, so that few suites run at once.
func (j *Judge) startSide(s side, spares *claim, after *job) *headStart {
	h := &headStart{side: s}
	h.job = startJob(func(ctx context.Context) {
		h.err = after.wait(ctx)
		if h.err != nil {
			return
		}
		var hadSpare bool
		h.runs, hadSpare = spares.run(ctx, s)
		if !hadSpare {
			h.runs, h.err = j.runSide(ctx, s, true)
		}
	})
	return h
}

// await returns the runs, if they were all made.
func (h *headStart) await(ctx context.Context) (runs sideRuns, ok bool) {
	if h == nil || h.job.wait(ctx) != nil || h.err != nil {
		return sideRuns{}, false
	}
	return h.runs, true
}

func (h *headStart) stop() {
	if h != nil {
		h.job.finishWithin(0)
	}
}

// watchTests reads the tests, settings and snapshots that some edits have put in a copy.
// The result lists those that have changed since.
func watchTests(ctx context.Context, stage *ready.Stage, edits []ready.Edit) (rewritten func() []string) {
	checksum := func(file string) string {
		sum := sha256.New()
		if opened, err := stage.World.Open(ctx, filepath.Join(stage.Root, file)); err == nil {
			io.Copy(sum, opened)
			opened.Close()
		}
		return string(sum.Sum(nil))
	}
	sums := map[string]string{}
	for _, edit := range edits {
		// Other fixtures may be what the tests leave behind, such as logs.
		role := testfiles.Of(edit.Path)
		isWrittenByHand := role == testfiles.Test || role == testfiles.Settings || testfiles.IsSnapshot(edit.Path)
		if isWrittenByHand && !edit.Remove && derived.PackageTree(edit.Path) == "" {
			sums[edit.Path] = checksum(edit.Path)
		}
	}
	return func() []string {
		isSame := func(file string) bool { return checksum(file) == sums[file] }
		return slices.DeleteFunc(slices.Sorted(maps.Keys(sums)), isSame)
	}
}
